"""What the diversity methods share: distances between actions, and the bisector."""

from typing import Literal

import numpy as np
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.extensions.base import Extension
from selfplay.algorithms.extensions.central_critic import action_width, coded
from selfplay.algorithms.extensions.contexts import Step
from selfplay.base.arrays import Array

ROUNDING = 1e-3  # between policies that are closer than this, the line has no direction


class AgainstPool(Extension):
    """An extension that measures novelty against the frozen players of the menagerie."""

    # Probabilities are the same whichever action is drawn, so they give no credit to the choice.
    compare: Literal["action", "policy"] = Field(
        "action", description="credit the distance to the chosen action, or to all alike"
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
        own = decision.policy[:, :width]
        chosen = coded(decision.actions, spec)[:, :width] if self.compare == "action" else own
        for at, player in enumerate(memory["pool"]):
            theirs = context.ask(player).policy[:, :width]
            memory["sums"][slots, at] += credited_distance(chosen, own, theirs)
        memory["steps"][slots] += 1
        return np.asarray(memory["sums"][slots].min(1) / memory["steps"][slots] - self.threshold)


def credited_distance(chosen: Array, own: Array, theirs: Array) -> Array:
    """[n]: how far `chosen` lies from `theirs`, along the line from there to the policy `own`.

    Each is [n, width]. A chosen action is `own` on average, so this is on average the distance
    between the policies: nothing for a copy, whatever it draws.
    """
    gaps = own - theirs
    lengths = np.maximum(np.linalg.norm(gaps, axis=1), ROUNDING)
    return np.asarray(((chosen - theirs) * gaps).sum(1) / lengths)


def unit(vector: Tensor) -> Tensor:
    length: Tensor = vector.norm()
    return vector / length.clamp(min=1e-20)


def bisector(first: Tensor, second: Tensor) -> Tensor:
    return unit(unit(first) + unit(second))
