"""The KL penalty of Schulman et al. (2017), which adapts; and PPO with no regulariser."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.common.distributions import from_table
from selfplay.algorithms.extensions.base import Extension
from selfplay.algorithms.extensions.contexts import Build, Iteration, Update
from selfplay.rules.controls import Controls

LEAST, MOST = 1e-8, 1e8  # a weight that reached 0 or infinity could never come back


class AdaptiveKL(Extension):
    """Penalises KL(old || new), with a weight that steers it towards a target."""

    weight: float = Field(0.2, gt=0, description="at the start")
    target: float = Field(0.01, gt=0, description="the mean KL of one iteration")

    takes = ("the KL term",)

    def build(self, context: Build) -> None:
        self.state["weight"] = self.weight

    def loss(self, context: Update) -> None:
        moved = _divergence(context.batch, context.policy, context.member.spec.controls)
        context.terms["kl"] = self.state["weight"], moved

    @torch.no_grad()
    def after(self, context: Iteration) -> None:
        if "kl" not in context.terms:  # there was no update, or it was by imitation
            return
        member = context.member
        columns = context.columns
        batch = {name: member.tensor(columns[name]) for name in ("observations", "legal", "policy")}
        now = member.policy(batch["observations"], batch["legal"], columns["chain"])
        moved = float(_divergence(batch, now, member.spec.controls))
        self.state["weight"] = self.adapted(self.state["weight"], moved)
        context.metrics |= {"kl_of_iteration": moved, "kl_weight": self.state["weight"]}

    def adapted(self, weight: float, moved: float) -> float:
        if moved > 2 * self.target:
            weight *= 1.5
        elif moved < self.target / 2:
            weight *= 0.5
        return min(MOST, max(LEAST, weight))


class NoKL(Extension):
    """Leaves clipping alone to restrain the policy: no KL term, barrier or entropy bonus."""

    takes = ("the KL term",)

    def loss(self, context: Update) -> None:
        # The barrier is a KL term too: that from even odds to the policy.
        for name in ("anchor", "barrier", "entropy"):
            context.terms.pop(name, None)


def _divergence(batch: dict[str, Tensor], now: Any, controls: Controls | None) -> Tensor:
    return from_table(batch["policy"], batch["legal"], controls).divergence(now).mean()
