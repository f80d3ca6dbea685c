"""Diversity by a loss: each member of a team is paid for standing apart from the others."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.extensions.base import Extension
from selfplay.algorithms.extensions.contexts import Build, Iteration, Update
from selfplay.base.errors import SelfplayError


class ExtraLoss(Extension):
    """Each member minimises (1 - alpha) x PPO's loss, less alpha x its distance to the others."""

    alpha: float = Field(0.5, ge=0, le=1)
    observations: int = Field(200, ge=1, description="that each member adds to the shared set")
    over_peers: Literal["mean", "min", "max"] = "mean"

    needs_team = True
    stage = 1  # it scales the terms that others have added

    def build(self, context: Build) -> None:
        if context.network.memory:
            raise SelfplayError("extra-loss compares single observations: no recurrent body, then")

    def loss(self, context: Update) -> None:
        if not self.state:  # nothing is shared until the first iteration is over
            return
        own = context.member.policy(self.state["observations"], self.state["legal"], None).table()
        apart = self.distance(own, self.state["peers"])
        context.metrics["distance"] = apart
        share = 1 - self.alpha
        context.terms = {name: (share * w, value) for name, (w, value) in context.terms.items()}
        context.terms["distance"] = -self.alpha, apart
        if context.rival is not None:
            context.rival = share * context.rival

    def distance(self, own: Tensor, peers: Tensor) -> Tensor:
        """From policies [n, actions] and [peers, n, actions]; scaled so that n does not matter."""
        each: Tensor = torch.linalg.vector_norm(own - peers, dim=(1, 2)) / len(own) ** 0.5
        return {"mean": each.mean(), "min": each.amin(), "max": each.amax()}[self.over_peers]

    @torch.no_grad()
    def after(self, context: Iteration) -> None:
        member = context.member
        # Evenly spaced, not drawn, so that every member arrives at the same set.
        picks = [
            (own, own.played[np.arange(self.observations) * len(own.played) // self.observations])
            for own in context.experiences
            if len(own.played)
        ]
        if not picks:
            return
        seen = member.tensor(np.concatenate([own.observations[rows] for own, rows in picks]))
        legal = member.tensor(np.concatenate([own.legal[rows] for own, rows in picks]))
        peers = [peer.policy(seen, legal, None).table() for peer in member.team if peer != member]
        self.state.update(observations=seen, legal=legal, peers=torch.stack(peers))
