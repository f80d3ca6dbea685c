"""What the diversity methods share: distances between actions, and the bisector."""

from typing import Literal

import numpy as np
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.extensions.base import Extension
from selfplay.algorithms.extensions.central_critic import action_width, coded
from selfplay.algorithms.extensions.contexts import Step
from selfplay.base.arrays import Array


class AgainstPool(Extension):
    """An extension that measures novelty against the frozen players of the menagerie."""

    # Probabilities are the same whichever action is drawn, so they give no credit to the choice.
    compare: Literal["action", "policy"] = Field(
        "action", description="the chosen action as a one-hot, or the probabilities behind it"
    )
    threshold: float = Field(0.5, ge=0, description="the distance that counts as novel")
    pool: int = Field(16, ge=1, description="the most archived players to use, newest first")

    def novelty(self, context: Step) -> Array | None:
        """[n]: the episode's mean distance so far to the nearest of the pool, less `threshold`.

        It is None while the pool is empty. `context.memory["steps"]` counts each slot's decisions.
        """
        memory = context.memory
        slots = context.view.slots
        spec = context.member.spec
        if "pool" not in memory:
            newest = context.member.archived()[-self.pool :]
            members = {
                id(member): member  # once each, though it may play several seats
                for player in newest
                for seat in range(spec.seats)
                for _, member in player.members(seat)
            }
            # As they trained: a stored player may sharpen its policy for matches.
            memory["pool"] = [member.using(0, 1.0) for member in members.values()]
            memory["sums"] = np.zeros((context.slots, len(memory["pool"])), np.float32)
            memory["steps"] = np.zeros(context.slots, np.float32)
        if not memory["pool"]:
            return None
        decision = context.decision
        width = action_width(spec)
        own = coded(decision.actions, spec) if self.compare == "action" else decision.policy
        for at, player in enumerate(memory["pool"]):
            gaps = own[:, :width] - context.ask(player).policy[:, :width]
            memory["sums"][slots, at] += np.linalg.norm(gaps, axis=1)
        memory["steps"][slots] += 1
        return np.asarray(memory["sums"][slots].min(1) / memory["steps"][slots] - self.threshold)


def unit(vector: Tensor) -> Tensor:
    length: Tensor = vector.norm()
    return vector / length.clamp(min=1e-20)


def bisector(first: Tensor, second: Tensor) -> Tensor:
    return unit(unit(first) + unit(second))
