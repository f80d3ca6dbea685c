"""Diversity-regularised collaborative exploration (Peng, Sun and Zhou, 2020).

It has nothing to do with DiCE, the gradient estimator.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.common.distributions import distribution
from selfplay.algorithms.extensions.base import Extension
from selfplay.algorithms.extensions.central_critic import action_width
from selfplay.algorithms.extensions.contexts import (
    Build,
    Gradients,
    Iteration,
    Trajectories,
    Update,
)
from selfplay.algorithms.extensions.novelty import bisector, unit
from selfplay.base.arrays import Array


class DiCEDiversity(Extension):
    """A team shares all its samples, and each member is rewarded for differing from the team."""

    delay: float = Field(0.005, gt=0, le=1, description="the rate at which slow copies follow")

    takes = ("the combining of gradients",)
    needs_team = True
    shares_samples = True

    def build(self, context: Build) -> None:
        self.state["delayed"] = context.network.frozen()

    @torch.no_grad()
    def transform(self, context: Trajectories) -> None:
        member = context.member
        experience = context.experience
        spec = member.spec
        seen = member.tensor(experience.observations)
        legal = member.tensor(experience.legal)

        def table(logits: Tensor) -> Array:
            return distribution(logits, legal, spec.controls).table().cpu().numpy()

        # The rows are the whole team's, so values and policy have to be this member's own.
        # `log_probs` stay those of whoever played, which makes the ratio an importance weight.
        logits, values = member.forward(seen, experience.chain)
        context.values = values[:, 0].cpu().numpy()
        own = table(logits)
        context.columns["policy"] = own
        delayed = [
            table(extension.state["delayed"](seen, experience.chain)[0])
            for peer in member.team
            for extension in peer.extensions
            if isinstance(extension, DiCEDiversity)
        ]
        gaps = (own - np.stack(delayed))[:, :, : action_width(spec)]
        rewards = np.square(gaps).mean((0, 2))
        context.rewards["diversity"] = rewards
        context.metrics["diversity"] = float(rewards.mean())

    def loss(self, context: Update) -> None:
        capped = context.ratio.clamp(max=1 + context.member.agent.clip)
        error = -(capped * context.batch["advantages"]).mean()
        context.metrics["policy_loss"] = error
        context.terms["policy"] = 1.0, error
        context.rival = -(capped * context.batch["diversity_advantages"]).mean()

    def combine(self, context: Gradients) -> None:
        context.combined = combined(context.task, context.rival)
        context.metrics["gradient_cosine"] = unit(context.task) @ unit(context.rival)

    @torch.no_grad()
    def after(self, context: Iteration) -> None:
        if context.terms:
            delayed = self.state["delayed"].parameters()
            for slow, fast in zip(delayed, context.member.network.parameters(), strict=True):
                slow.lerp_(fast, self.delay)


def combined(task: Tensor, diversity: Tensor) -> Tensor:
    """Along the bisector, by the mean of both projections, of which diversity's is capped."""
    between = bisector(task, diversity)
    along = task @ between
    return between * (along + torch.min(diversity @ between, along)) / 2
