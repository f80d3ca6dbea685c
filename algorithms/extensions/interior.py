"""Interior policy differentiation (Sun et al., 2020): an episode that is not novel ends early."""

import numpy as np
from pydantic import Field

from selfplay.algorithms.extensions.contexts import Step, Trajectories
from selfplay.algorithms.extensions.novelty import AgainstPool


class InteriorDifferentiation(AgainstPool):
    """Cuts short the episodes that stay close to an earlier policy. Needs rewards to lose."""

    start: int = Field(20, ge=1, description="the seat's first decision that counts, from 1")
    tolerance: float = Field(0.1, ge=0, description="the shortfall in novelty that ends an episode")

    def step(self, context: Step) -> None:
        novelty = self.novelty(context)
        if novelty is None:
            return
        slots = context.view.slots
        memory = context.memory
        totals = memory.setdefault("totals", np.zeros(context.slots))
        counts = memory["steps"][slots] >= self.start
        totals[slots] += np.where(counts, novelty, 0)
        context.ends |= counts & (totals[slots] <= -self.tolerance)

    def transform(self, context: Trajectories) -> None:
        context.metrics["share_cut"] = 1 - context.kept.sum() / len(context.experience.played)
