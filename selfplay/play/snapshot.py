"""All that the person may know of a session, as plain values. Nothing else reaches a page."""

from dataclasses import asdict
from typing import Any

import numpy as np

from selfplay.pictures import showing
from selfplay.pictures.scenes import Cards
from selfplay.play.analysis import Analysis
from selfplay.play.session import MOST_SIMULATIONS, Session
from selfplay.rules.task import Position

LOGGED = 200  # the latest moves


def snapshot(session: Session) -> dict[str, Any]:
    task = session.task
    position = session.position
    side = session.side
    scene = showing.scene(position, side)
    # The agent's probabilities and value would tell what it holds, and so might its moves.
    secret = task.spec.hidden_information and not session.over
    advice = session.advice() if session.insight and session.can_advise else None
    return {
        "game": task.name,
        "max_return": task.spec.max_return,
        "sides": task.sides,
        "open_sides": session.open_sides,
        "side": side,
        "opponent": session.opponent,
        "simulations": session.simulations,
        "most_simulations": MOST_SIMULATIONS if session.can_search else 0,
        "insight": session.insight,
        "status": _status(session),
        "over": session.over,
        "yours": session.yours,
        "can_undo": session.can_undo,
        "can_advise": session.can_advise,
        "scene": asdict(scene) if scene else None,
        "text": showing.text(position, side),
        "actions": _actions(session),
        "controls": _controls(session),
        "advice": _analysis(position, side, advice) if advice else None,
        "thought": _last_analysis(session) if session.insight and not secret else None,
        "withheld": session.insight and secret,
        "log": _log(session, everyone=not secret or isinstance(scene, Cards)),
    }


def _log(session: Session, everyone: bool) -> list[dict[str, Any]]:
    made = [(turn.before, *move) for turn in session.turns for move in turn.actions.items()]
    known = [move for move in made if everyone or move[1] == session.side]
    return [
        {"seat": seat, "action": action, "name": showing.action_name(before, seat, action)}
        for before, seat, action in known[-LOGGED:]
    ]


def _status(session: Session) -> str:
    names = session.task.sides
    if session.resigned is not None:
        return "You resign" if session.resigned == session.side else "The agent resigns. You win"
    if session.over:
        names = ["The agent"] * 2 if len(names) == 2 else names
        names[session.side] = "You"
        return showing.result(session.position, names)
    earned = session.position.returns[session.side]
    so_far = f" ({earned:+.4g} so far)" if earned else ""
    return f"Your move{so_far}" if session.yours else "The agent is thinking"


def _actions(session: Session) -> list[dict[str, Any]]:
    position = session.position
    side = session.side
    legal = position.legal_for(side) if session.yours and not session.task.spec.controls else []
    return [{"action": a, "name": showing.action_name(position, side, a)} for a in legal]


def _controls(session: Session) -> dict[str, Any] | None:
    controls = session.task.spec.controls
    if not (session.yours and controls):
        return None
    choices = [np.flatnonzero(session.legal()[part]).tolist() for part in controls.options]
    return {"choices": choices, "reals": controls.reals}


def _last_analysis(session: Session) -> dict[str, Any] | None:
    turn = next((turn for turn in reversed(session.turns) if turn.analyses), None)
    return _analysis(turn.before, *max(turn.analyses.items())) if turn else None


def _analysis(position: Position, seat: int, analysis: Analysis) -> dict[str, Any]:
    moves = [
        {"action": action, "name": showing.action_name(position, seat, action), "probability": p}
        for action, p in sorted(analysis.policy.items(), key=lambda pair: -pair[1])
    ]
    return {"seat": seat, "action": analysis.action, "moves": moves, "value": analysis.value}
