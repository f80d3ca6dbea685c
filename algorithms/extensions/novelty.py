"""What the diversity methods share: distances between actions, and the bisector."""

from typing import Literal

import numpy as np
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.extensions.base import Extension
from selfplay.algorithms.extensions.central_critic import action_width, coded
from selfplay.algorithms.extensions.contexts import Step
from selfplay.arrays import Array
from selfplay.task import Spec


class Comparing(Extension):
    """An extension that compares what a member does with what other policies would."""

    compare: Literal["policy", "action"] = Field(
        "policy", description="the member's probabilities, or its chosen action as a one-hot"
    )

    def gaps(self, policy: Array, actions: Array, other: Array, spec: Spec) -> Array:
        """[n, k]: the differences in each option's probability, and in each real's mean."""
        own = coded(actions, spec) if self.compare == "action" else policy[:, : action_width(spec)]
        return np.asarray(own - other[:, : action_width(spec)])


class AgainstPool(Comparing):
    """One that measures novelty against the frozen players of the menagerie."""

    threshold: float = Field(0.5, ge=0, description="the distance that counts as novel")
    pool: int = Field(16, ge=1, description="the most archived players to use, newest first")

    def novelty(self, context: Step) -> Array | None:
        """[n]: the episode's mean distance so far to the nearest of the pool, less `threshold`.

        It is None while the pool is empty. `context.memory["steps"]` counts each slot's decisions.
        """
        memory, slots, spec = context.memory, context.view.slots, context.member.spec
        if "pool" not in memory:
            newest = context.member.archived()[-self.pool :]
            members = [m for p in newest for seat in range(spec.seats) for _, m in p.members(seat)]
            # As they trained: a stored player may sharpen its policy for matches.
            memory["pool"] = [member.using(0, 1.0) for member in dict.fromkeys(members)]
            memory["sums"] = np.zeros((context.slots, len(memory["pool"])), np.float32)
            memory["steps"] = np.zeros(context.slots, np.float32)
        if not memory["pool"]:
            return None
        own = context.decision
        for at, player in enumerate(memory["pool"]):
            gaps = self.gaps(own.policy, own.actions, context.ask(player).policy, spec)
            memory["sums"][slots, at] += np.linalg.norm(gaps, axis=1)
        memory["steps"][slots] += 1
        return np.asarray(memory["sums"][slots].min(1) / memory["steps"][slots] - self.threshold)


def unit(vector: Tensor) -> Tensor:
    length: Tensor = vector.norm()
    return vector / length.clamp(min=1e-20)


def bisector(first: Tensor, second: Tensor) -> Tensor:
    return unit(unit(first) + unit(second))
