"""All that the person may know of a sitting, as plain values. Nothing else reaches a page."""

from dataclasses import asdict
from typing import Any

import numpy as np

from selfplay.pictures import showing
from selfplay.pictures.scenes import Cards
from selfplay.play.mind import Thought
from selfplay.play.sitting import MOST_SIMULATIONS, Sitting
from selfplay.rules.task import Position

LOGGED = 200  # the latest moves


def snapshot(sitting: Sitting) -> dict[str, Any]:
    task, position, side = sitting.task, sitting.position, sitting.side
    scene = showing.scene(position, side)
    # The agent's probabilities and value would tell what it holds, and so might its moves.
    secret = task.spec.hidden_information and not sitting.over
    advice = sitting.advice() if sitting.insight and sitting.can_advise else None
    return {
        "game": task.name,
        "max_return": task.spec.max_return,
        "sides": task.sides,
        "open_sides": sitting.open_sides,
        "side": side,
        "opponent": sitting.opponent,
        "simulations": sitting.simulations,
        "most_simulations": MOST_SIMULATIONS if sitting.can_search else 0,
        "insight": sitting.insight,
        "status": _status(sitting),
        "over": sitting.over,
        "yours": sitting.yours,
        "can_undo": sitting.can_undo,
        "can_advise": sitting.can_advise,
        "scene": scene and asdict(scene),
        "text": showing.text(position, side),
        "actions": _actions(sitting),
        "controls": _controls(sitting),
        "advice": advice and _thought(position, side, advice),
        "thought": _last_thought(sitting) if sitting.insight and not secret else None,
        "withheld": sitting.insight and secret,
        "log": _log(sitting, everyone=not secret or isinstance(scene, Cards)),
    }


def _log(sitting: Sitting, everyone: bool) -> list[dict[str, Any]]:
    made = [(turn.before, *move) for turn in sitting.turns for move in turn.actions.items()]
    known = [move for move in made if everyone or move[1] == sitting.side]
    return [
        {"seat": seat, "action": action, "name": showing.action_name(before, seat, action)}
        for before, seat, action in known[-LOGGED:]
    ]


def _status(sitting: Sitting) -> str:
    names = sitting.task.sides
    if sitting.over:
        names = ["The agent"] * 2 if len(names) == 2 else names
        names[sitting.side] = "You"
        return showing.result(sitting.position, names)
    earned = sitting.position.returns[sitting.side]
    so_far = f" ({earned:+.4g} so far)" if earned else ""
    return f"Your move{so_far}" if sitting.yours else "The agent is thinking"


def _actions(sitting: Sitting) -> list[dict[str, Any]]:
    position, side = sitting.position, sitting.side
    legal = position.legal_for(side) if sitting.yours and not sitting.task.spec.controls else []
    return [{"action": a, "name": showing.action_name(position, side, a)} for a in legal]


def _controls(sitting: Sitting) -> dict[str, Any] | None:
    if not (sitting.yours and (controls := sitting.task.spec.controls)):
        return None
    choices = [np.flatnonzero(sitting.legal()[part]).tolist() for part in controls.options]
    return {"choices": choices, "reals": controls.reals}


def _last_thought(sitting: Sitting) -> dict[str, Any] | None:
    turn = next((turn for turn in reversed(sitting.turns) if turn.thoughts), None)
    return _thought(turn.before, *max(turn.thoughts.items())) if turn else None


def _thought(position: Position, seat: int, thought: Thought) -> dict[str, Any]:
    moves = [
        {"action": action, "name": showing.action_name(position, seat, action), "probability": p}
        for action, p in sorted(thought.policy.items(), key=lambda pair: -pair[1])
    ]
    return {"seat": seat, "action": thought.action, "moves": moves, "value": thought.value}
