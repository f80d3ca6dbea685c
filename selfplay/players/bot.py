"""A user's plain function as a player."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError, their_trace
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rules.coding import Coding


@dataclass(eq=False)
class Bot(Player):
    """`function(observation, legal)` gives an action; all three are in the game's own form.

    `legal` is a list of actions, or None where they are vectors.
    """

    function: Callable[[Any, Any], Any]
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
        first = int(coding.native(seat, 0)) if coding else 0  # a space need not count from 0
        legal = (np.flatnonzero(mask) + first).tolist()
        action = self._call(seen, legal, time)
        with suppress(TypeError):
            if operator.index(action) in legal:
                return operator.index(action) - first
        raise SelfplayError(
            f"{self.name} chose {action!r} at step {time}, but only {legal} are legal"
        )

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
            return self.function(seen, legal)
        except Exception as error:
            trace = their_trace(error)
            raise SelfplayError(f"{self.name} raised {error!r} at step {time}:\n{trace}") from error
