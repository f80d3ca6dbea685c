"""A centralised critic that attends to the other seats, so that its size does not follow theirs."""

from typing import Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from selfplay.algorithms.extensions.central_critic import CentralCritic, action_width
from selfplay.base.errors import SelfplayError
from selfplay.rules.task import Spec, Task


class TransformerCritic(CentralCritic):
    """Values a position by attention over the other seats' observations and actions."""

    embedding: int = Field(128, ge=1, le=4096)
    heads: int = Field(8, ge=1)
    width: int = Field(256, ge=1, le=4096, description="of all the heads together, and of the MLP")
    max_agents: int = Field(32, ge=2, description="a game with more seats is refused")

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self

    def check(self, task: Task) -> None:
        super().check(task)
        if task.spec.seats > self.max_agents:
            raise SelfplayError(
                f"{task.name} has {task.spec.seats} seats, but transformer-critic's max_agents is "
                f"{self.max_agents}; raise it"
            )

    def critic(self, spec: Spec) -> nn.Module:
        return Attending(spec, self.embedding, self.heads, self.width)


class Attending(nn.Module):
    def __init__(self, spec: Spec, embedding: int, heads: int, width: int) -> None:
        super().__init__()
        self.heads = heads
        self.own = nn.Sequential(nn.Linear(spec.inputs, embedding), nn.ReLU())
        self.other = nn.Sequential(
            nn.Linear(spec.inputs + action_width(spec), embedding), nn.ReLU()
        )
        self.query, self.key, self.value = (nn.Linear(embedding, width) for _ in range(3))
        self.judge = nn.Sequential(
            nn.Linear(embedding + width, width), nn.ReLU(), nn.Linear(width, 1), nn.Flatten(0)
        )

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        own = self.own(batch["observations"])
        theirs = self.other(batch["others"][:, :, 1:])
        parts = self.query(own), self.key(theirs), self.value(theirs)
        query, keys, values = (part.unflatten(-1, (self.heads, -1)) for part in parts)
        attended = attend(query, keys, values, present=batch["others"][:, :, 0] > 0)
        judged: Tensor = self.judge(torch.cat([own, attended.flatten(1)], 1))
        return judged


def attend(query: Tensor, keys: Tensor, values: Tensor, present: Tensor) -> Tensor:
    """`query` and the result are [n, heads, size]; the rest have the other seats as axis 1."""
    scores = (query[:, None] * keys).sum(3) / query.shape[2] ** 0.5
    mask = present[:, :, None]
    shares = torch.where(mask, scores, -1e30).softmax(1) * mask  # all zero if nobody is present
    return (shares[..., None] * values).sum(1)
