"""One of OpenSpiel's policies or bots as a player."""

from typing import Any

import numpy as np

from selfplay.adapters import openspiel
from selfplay.adapters.counterparts import OPENSPIEL_NAMES
from selfplay.adapters.maker import Maker
from selfplay.adapters.task import AdaptedTask
from selfplay.base.arrays import Array, Generator, sample
from selfplay.base.errors import SelfplayError
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rules.frames import without_frames
from selfplay.rules.task import Move, Task


class OpenSpielPlayer(Player):
    """It is asked about each state afresh, so a bot must not rely on being told of moves."""

    def __init__(self, theirs: Any, name: str | None = None) -> None:
        self.theirs = theirs
        self.name = name or type(theirs).__name__
        self.exact_policy = hasattr(theirs, "action_probabilities")
        if hasattr(theirs, "game"):
            self.usual_game = f"openspiel:{theirs.game}", {}

    def check(self, task: Task) -> None:
        game = self._game(task)
        own = getattr(self.theirs, "game", game)
        if _identity(own) != _identity(game):
            raise SelfplayError(f"{self.name} plays {own}, not {game}")

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            if view.task is None or view.histories is None:
                raise SelfplayError(f"{self.name} needs a game's moves from its start")
            game = self._game(view.task)
            policy = np.zeros(view.legal.shape, np.float32)
            for row, moves in enumerate(view.histories(view.slots)):
                for action, odds in self._answer(_state(game, moves), int(view.seats[row])).items():
                    policy[row, action] = odds
            return Decision(sample(policy, rng), policy)

        return decide

    def _answer(self, state: Any, seat: int) -> dict[int, float]:
        if not self.exact_policy:
            return {int(self.theirs.step(state)): 1.0}
        if state.is_simultaneous_node():
            return dict(self.theirs.action_probabilities(state, seat))
        return dict(self.theirs.action_probabilities(state))

    def _game(self, task: Task) -> Any:
        """OpenSpiel's game in which moves have the numbers that they have in `task`."""
        task, _ = without_frames(task, task.start(0))
        theirs = {ours: name for name, ours in OPENSPIEL_NAMES.items()}
        if task.name in theirs:
            return openspiel.load(theirs[task.name])
        is_adapted = str(task.family).startswith("openspiel:") and not task.spec.seeded
        if is_adapted and isinstance(task, AdaptedTask) and isinstance(task.host.make, Maker):
            return task.host.make.made()
        raise SelfplayError(
            f"{self.name} is OpenSpiel's, and cannot follow the moves of {task.name}"
        )


def _identity(game: Any) -> tuple[str, dict[str, Any]]:
    return game.get_type().short_name, game.get_parameters()


def _state(game: Any, moves: list[Move]) -> Any:
    state = game.new_initial_state()
    for move in moves:
        if isinstance(move, tuple):
            state.apply_actions(list(move))
        else:
            state.apply_action(move)
    return state
