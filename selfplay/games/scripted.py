"""What the scripted players of the built-in games have in common."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from selfplay.base.arrays import Array, Generator, normalise, sample
from selfplay.base.errors import SelfplayError
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rules.frames import without_frames
from selfplay.rules.task import Task


class Scripted(Player):
    """A fixed rule for one game. It has nothing to store."""

    plays: ClassVar[str]  # the game's name

    @abstractmethod
    def weights(self, view: View) -> Array:
        """[n, actions], in proportion to which it plays."""

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            if self.seats is not None and not np.isin(view.seats, self.seats).all():
                raise SelfplayError(f"{self.name} plays only in seat {self.seats[0]}")
            policy = normalise(self.weights(view))
            return Decision(sample(policy, rng), policy)

        return decide

    def states(self, view: View) -> Array:
        """The game's own states, for a rule that has to suit any form of observation."""
        if view.task is None or view.states is None:
            raise SelfplayError(f"{self.name} needs positions: call its `act`, not `start`")
        return without_frames(view.task, view.states)[1]

    def check(self, task: Task) -> None:
        if task.name != self.plays:
            raise SelfplayError(f"{self.name} plays {self.plays}, not {task.name}")

    def state_dict(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> Self:
        return cls()
