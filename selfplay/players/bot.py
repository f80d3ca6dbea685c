"""A user's plain function as a player."""

import inspect
import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError, their_trace
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rules.coding import Coding
from selfplay.rules.python_game import Rules


@dataclass(eq=False)
class Bot(Player):
    """`function(observation, legal)` gives an action; all three are in the game's own form.

    `legal` is a list of actions, or None where they are vectors. In a `Rules` game the observation
    is a copy of the game, actions are its moves, and the function may leave `legal` out.
    """

    function: Callable[..., Any]
    name: str = "bot"

    exact_policy = False  # it may draw lots of its own
    fits_unlike_seats = False

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            coding = view.task.coding if view.task else None
            asked = zip(view.seats.tolist(), view.native(), view.legal, strict=True)
            policy = np.zeros(view.legal.shape, np.float32)
            if coding and coding.controls:
                vectors = [self._vector(coding, seat, seen, view.time) for seat, seen, _ in asked]
                return Decision(np.array(vectors), policy)
            actions = np.array([self._choice(coding, *each, view.time) for each in asked])
            policy[np.arange(len(actions)), actions] = 1
            return Decision(actions, policy)

        return decide

    def _choice(self, coding: Coding | None, seat: int, seen: Any, mask: Array, time: int) -> int:
        if seen is None:  # the seat is out of the game, so its action goes unused
            return 0
        if isinstance(seen, Rules):
            return self._move(seen, mask, time)
        first = int(coding.native(seat, 0)) if coding else 0  # a space need not count from 0
        legal = (np.flatnonzero(mask) + first).tolist()
        action = self._call(seen, legal, time)
        with suppress(TypeError):
            if operator.index(action) in legal:
                return operator.index(action) - first
        raise SelfplayError(
            f"{self.name} chose {action!r} at step {time}, but only {legal} are legal"
        )

    def _move(self, game: Rules, mask: Array, time: int) -> int:
        actions = np.flatnonzero(mask).tolist()
        moves = list(game.moves)
        legal = [moves[action] for action in actions]
        move = self._call(game, list(legal), time)
        if move not in legal:
            raise SelfplayError(
                f"{self.name} chose {move!r:.60} at step {time}, but only {legal} are legal"
            )
        return int(actions[legal.index(move)])

    @cached_property
    def _takes_legal(self) -> bool:
        parameters = inspect.signature(self.function).parameters.values()
        required = [each for each in parameters if each.default is each.empty]
        return len(required) > 1 or any(each.kind is each.VAR_POSITIONAL for each in required)

    def _vector(self, coding: Coding, seat: int, seen: Any, time: int) -> Any:
        assert coding.controls
        if seen is None:
            return np.zeros(coding.controls.width)
        action = self._call(seen, None, time)
        with suppress(TypeError, ValueError, LookupError):
            return coding.coded(seat, action)
        raise SelfplayError(
            f"{self.name} chose {action!r} at step {time}, which is not in its action space"
        )

    def _call(self, seen: Any, legal: list[int] | None, time: int) -> Any:
        try:
            if isinstance(seen, Rules) and not self._takes_legal:
                return self.function(seen)
            return self.function(seen, legal)
        except Exception as error:
            trace = their_trace(error)
            raise SelfplayError(f"{self.name} raised {error!r} at step {time}:\n{trace}") from error
