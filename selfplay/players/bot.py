"""A user's plain function as a player."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError, their_trace
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rules.spaces import Coding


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
            actions = np.array([self._ask(coding, view.time, *each) for each in asked])
            if actions.ndim > 1:
                return Decision(actions, np.zeros(view.legal.shape, np.float32))
            return Decision(
                actions, np.float32(1) * (actions[:, None] == range(view.legal.shape[1]))
            )

        return decide

    def _ask(self, coding: Coding | None, time: int, seat: int, seen: Any, mask: Array) -> Any:
        vectors = coding and coding.controls
        if seen is None:  # the seat is out of the game, so its action goes unused
            return np.zeros(vectors.width) if vectors else 0
        first = coding.native(seat, 0) if coding and not vectors else 0
        legal = None if vectors else (np.flatnonzero(mask) + first).tolist()
        try:
            action = self.function(seen, legal)
        except Exception as error:
            trace = their_trace(error)
            raise SelfplayError(f"{self.name} raised {error!r} at step {time}:\n{trace}") from error
        try:
            if coding and legal is None:
                return coding.coded(seat, action)
            if legal and operator.index(action) in legal:
                return operator.index(action) - first
        except (TypeError, ValueError, LookupError):
            pass
        allowed = "which is not in its action space" if vectors else f"but only {legal} are legal"
        raise SelfplayError(f"{self.name} chose {action!r} at step {time}, {allowed}")
