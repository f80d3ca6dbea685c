"""A welfare replaces the rewards that an agent learns from. Reported returns stay the game's."""

from dataclasses import replace
from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, field_validator, model_validator

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.settings import Settings
from selfplay.rollouts.episodes import Episodes

Kind = Literal["selfish", "utilitarian", "inequity-aversion"]
DECAY = 0.96 * 0.96  # the paper's discount times its trace


class Welfare(Settings):
    """`utilitarian` sums all rewards; `inequity-aversion` (Hughes et al., 2018) resents gaps."""

    kind: Kind = "selfish"
    alpha: float = Field(0.0, ge=0, description="the cost of being behind")
    beta: float | None = Field(None, ge=0, description="of being ahead; 1, or on a board 0.5")
    decay: float = Field(DECAY, ge=0, le=1, description="of the smoothed rewards, each step")

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given

    @field_validator("kind", mode="before")
    @classmethod
    def _known(cls, given: Any) -> str:
        kind = str(given).strip().lower().replace("_", "-")
        if kind not in get_args(Kind):
            raise SelfplayError(unknown("welfare", given, get_args(Kind)))
        return kind

    @model_validator(mode="after")
    def _all_used(self) -> Self:
        changed = (self.alpha, self.beta, self.decay) != (0, None, DECAY)
        if changed and self.kind != "inequity-aversion":
            raise ValueError("alpha, beta and decay need welfare.kind=inequity-aversion")
        return self

    def of(self, episodes: Episodes) -> Episodes:
        """The same games, paying each seat its welfare."""
        if self.kind == "selfish":
            return episodes
        rewards = episodes.rewards
        if self.kind == "utilitarian":
            welfare = np.broadcast_to(rewards.sum(2, keepdims=True), rewards.shape)
        else:
            # On a board the seats are paid in turns, so gaps open even between fair players.
            usual = 0.5 if episodes.spec and len(episodes.spec.observation) == 3 else 1.0
            beta = usual if self.beta is None else self.beta
            welfare = inequity_averse(rewards, self.alpha, beta, self.decay)
        live = np.arange(len(rewards))[:, None, None] < episodes.lengths[:, None]
        return replace(episodes, rewards=np.asarray(np.where(live, welfare, 0), np.float32))


def inequity_averse(rewards: Array, alpha: float, beta: float, decay: float) -> Array:
    """`rewards` [steps, games, seats], less the cost of each seat's mean gap to the others."""
    smoothed = rewards.copy()
    for step in range(1, len(rewards)):
        smoothed[step] += decay * smoothed[step - 1]
    ahead = smoothed[..., :, None] - smoothed[..., None, :]  # [steps, games, own, other]
    costs = alpha * np.maximum(-ahead, 0) + beta * np.maximum(ahead, 0)
    return np.asarray(rewards - costs.sum(3) / max(1, rewards.shape[2] - 1))
