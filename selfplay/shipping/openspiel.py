"""A player as an OpenSpiel policy."""

from itertools import islice
from typing import Any

import numpy as np

from selfplay.adapters import openspiel
from selfplay.adapters.counterparts import OPENSPIEL_NAMES
from selfplay.adapters.make import make_task
from selfplay.base.errors import SelfplayError, required
from selfplay.players.player import Player
from selfplay.rules.task import EVERYONE, Position, Task
from selfplay.store.loading import PlayerLike, load

REMEMBERED = 100_000  # answers; a best response asks about each information state many times


def openspiel_policy(player: PlayerLike, game: Any) -> Any:
    """An `open_spiel.python.policy.Policy` for every seat of `game`, a pyspiel game or its name."""
    base = required("open_spiel.python.policy", "openspiel").Policy
    game = openspiel.load(game.removeprefix("openspiel:")) if isinstance(game, str) else game
    agent = load(player)
    task = _task(agent, game)
    agent.check(task)
    recalls = game.get_type().provides_information_state_string
    answers: dict[tuple[int, str], dict[int, float]] = {}

    class PlayerPolicy(base):  # type: ignore[misc,valid-type]
        def action_probabilities(
            self, state: Any, player_id: int | None = None
        ) -> dict[int, float]:
            seat = int(state.current_player()) if player_id is None else player_id
            if seat < 0:
                raise SelfplayError("no one seat is to move; where all move, give player_id")
            key = seat, state.information_state_string(seat) if recalls else state.history_str()
            if key not in answers:
                if len(answers) == REMEMBERED:
                    answers.clear()
                answers[key] = _probabilities(agent, _position(task, state.history()), seat)
            return dict(answers[key])

    return PlayerPolicy(game, list(agent.seats or range(task.spec.seats)))


def _task(player: Player, game: Any) -> Task:
    """Our own game if the player was trained on that, and otherwise `game` adapted."""
    kind = game.get_type()
    trained = player.game
    frames = trained.settings.get("frame_stack", 1) if trained else 1
    if kind.chance_mode.name == "SAMPLED_STOCHASTIC":
        raise SelfplayError(f"{game} keeps its luck out of a state's history, which a player needs")
    if not (trained and trained.coding is None and kind.short_name in OPENSPIEL_NAMES):
        return make_task(game, frames, workers=0)
    if game.get_parameters() != openspiel.load(kind.short_name).get_parameters():
        raise SelfplayError(
            f"{player.name} plays {trained.name}, and only {kind.short_name} with its default "
            f"parameters is a game of ours, not {game}"
        )
    return make_task(OPENSPIEL_NAMES[kind.short_name], frames)


def _position(task: Task, history: list[int]) -> Position:
    """OpenSpiel lists a joint move as one action for each seat."""
    position = task.replay()
    actions = iter(history)
    for action in actions:
        if position.player == EVERYONE:
            position = position.play((action, *islice(actions, task.spec.seats - 1)))
        else:
            position = position.play(action)
    return position


def _probabilities(player: Player, position: Position, seat: int) -> dict[int, float]:
    legal = position.legal_for(seat)
    if player.searches and player.deterministic:  # it reports its visits, but plays its best move
        odds = np.equal(legal, player.act([position], seat=seat)).astype(float)
    else:
        odds = player.policy([position], seat=seat)[0, legal].astype(float)
    return dict(zip(legal, (odds / odds.sum()).tolist(), strict=True))
