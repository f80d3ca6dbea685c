"""A network's outputs as a differentiable policy. Every method answers for each row."""

import math
from typing import Self

import torch
from torch import Tensor

from selfplay.networks.network import log_policy
from selfplay.rules.controls import LOG_SPREAD, Controls


class Choice:
    """One choice among the legal actions."""

    def __init__(self, logits: Tensor, legal: Tensor) -> None:
        # [actions, n]: torch is several times slower along rows as short as most games' are.
        self.legal = legal.T.contiguous()
        self.log_probs = log_policy(logits.T.contiguous(), self.legal, 0)
        self.probs = self.log_probs.exp()

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probs.gather(0, actions.long()[None])[0]

    def entropy(self) -> Tensor:
        return -(self.probs * self.log_probs).sum(0)

    def barrier(self) -> Tensor:
        """Grows without bound as any legal action becomes rare."""
        return -(self.log_probs * self.legal).sum(0)

    def divergence(self, other: Self) -> Tensor:
        return (self.probs * (self.log_probs - other.log_probs)).sum(0)

    def table(self) -> Tensor:
        """[n, actions], as a `Decision` has its policy."""
        return self.probs.T


class Vector:
    """Independent choices and normally distributed reals, as `Controls` lays them out."""

    def __init__(self, outputs: Tensor, legal: Tensor, controls: Controls) -> None:
        shift, least, most = LOG_SPREAD
        self.choices = [Choice(outputs[:, part], legal[:, part]) for part in controls.options]
        self.means = outputs[:, controls.means]
        self.used = legal[:, controls.means]  # a seat may have fewer reals than another
        self.log_spreads = (outputs[:, controls.spreads] + shift).clamp(least, most)

    def log_prob(self, actions: Tensor) -> Tensor:
        gaps = (actions[:, len(self.choices) :].float() - self.means) / self.log_spreads.exp()
        reals = -gaps.square() / 2 - self.log_spreads - math.log(2 * math.pi) / 2
        return self._total(reals, [c.log_prob(actions[:, at]) for at, c in enumerate(self.choices)])

    def entropy(self) -> Tensor:
        reals = self.log_spreads + math.log(2 * math.pi * math.e) / 2
        return self._total(reals, [choice.entropy() for choice in self.choices])

    def barrier(self) -> Tensor:
        return self._total(-self.log_spreads, [choice.barrier() for choice in self.choices])

    def divergence(self, other: Self) -> Tensor:
        narrowing = other.log_spreads - self.log_spreads
        gaps = (self.means - other.means) / other.log_spreads.exp()
        reals = narrowing + (torch.exp(-2 * narrowing) + gaps.square() - 1) / 2
        pairs = zip(self.choices, other.choices, strict=True)
        return self._total(reals, [own.divergence(theirs) for own, theirs in pairs])

    def table(self) -> Tensor:
        reals = self.means * self.used, self.log_spreads.exp() * self.used
        return torch.cat([*(choice.table() for choice in self.choices), *reals], 1)

    def _total(self, reals: Tensor, choices: list[Tensor]) -> Tensor:
        return sum(choices, (reals * self.used).sum(1))


def distribution(outputs: Tensor, legal: Tensor, controls: Controls | None) -> Choice | Vector:
    return Vector(outputs, legal, controls) if controls else Choice(outputs, legal)


def from_table(table: Tensor, legal: Tensor, controls: Controls | None) -> Choice | Vector:
    """The policy that a `Decision` recorded."""
    outputs = table.clamp(min=1e-30).log()
    if controls:
        outputs[:, controls.means] = table[:, controls.means]
        outputs[:, controls.spreads] -= LOG_SPREAD[0]
    return distribution(outputs, legal, controls)
