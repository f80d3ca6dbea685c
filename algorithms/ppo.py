"""Proximal Policy Optimisation (Schulman et al., 2017), with regularisers for self-play.

Where a game needs a mixed strategy, plain self-play circles round the equilibrium. A log barrier,
a pull towards a slow copy and averaged weights each damp that.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from selfplay.agent import Learner, Setup
from selfplay.algorithms.neural import NeuralAgent, NeuralLearner, SlowCopy, mean_metrics
from selfplay.arrays import Array, distinct_rows
from selfplay.episodes import Experience
from selfplay.networks import log_policy
from selfplay.player import Player
from selfplay.players.network import NetworkPlayer
from selfplay.task import Task

REGYM_BODIES = {"MLP": "mlp", "RNN": "recurrent", "CNN": "conv"}
#: Defaults for games with hidden information or simultaneous moves.
MIXED_STRATEGIES = {
    "games_per_iteration": 2048,
    "batch_size": 2048,
    "learning_rate": 8e-3,
    "final_learning_rate": 0.03,
    "adam_beta1": 0.0,
    "gae_lambda": 0.8,
    "normalise_advantages": False,
    "entropy_weight": 0.0,
    "barrier": 0.025,
    "final_regularisation": 0.16,
    "anchor_weight": 0.15,
    "averaging": 0.002,
}


class PPO(NeuralAgent):
    """Policy gradient with clipped updates. Suits every game, and is the one for poker."""

    epochs: int = Field(1, ge=1)
    batch_size: int = Field(1024, ge=1)
    learning_rate: float = Field(3e-3, gt=0)
    adam_beta1: float = Field(0.9, ge=0, lt=1)
    adam_eps: float = Field(1e-8, gt=0)
    discount: float = Field(1.0, ge=0, le=1)
    use_gae: bool = True
    gae_lambda: float = Field(0.6, ge=0, le=1)
    clip: float = Field(0.2, gt=0)
    reward_scale: float = Field(1.0, gt=0)
    normalise_advantages: bool = True
    value_weight: float = Field(0.5, ge=0)
    entropy_weight: float = Field(0.35, ge=0)
    barrier: float = Field(0.0, ge=0, description="weight of -sum(log p), which keeps rare lines")
    final_regularisation: float = Field(
        1.0, gt=0, description="entropy and barrier weights fall geometrically to this share"
    )
    anchor_weight: float = Field(0.0, ge=0, description="weight of the KL pull to a slow copy")
    anchor_rate: float = Field(0.01, gt=0, le=1)
    averaging: float = Field(
        1.0, gt=0, le=1, description="the player is a moving average of the weights at this rate"
    )
    horizon: int | None = Field(None, ge=1, description="about this many decisions an iteration")
    phi_arch: Literal["MLP", "RNN", "CNN"] | None = Field(None, description="a body of width 64")
    actor_arch: Literal["None"] | None = None
    critic_arch: Literal["None"] | None = None

    spellings: ClassVar[Mapping[str, str]] = {
        "mini_batch_size": "batch_size",
        "optimization_epochs": "epochs",
        "gae_tau": "gae_lambda",
        "ppo_ratio_clip": "clip",
    }

    def tuned(self, task: Task) -> Self:
        spec = task.spec
        defaults: dict[str, Any] = {"reward_scale": spec.max_return**-0.5}
        body: dict[str, Any] = {}
        if not spec.perfect_information:
            body, defaults = {"width": 64}, defaults | MIXED_STRATEGIES
        elif spec.large_board and "body" not in self.network.model_fields_set:
            body = {"body": "conv", "width": 64, "depth": 1, "channels": 32}
        if self.phi_arch:
            body = {"body": REGYM_BODIES[self.phi_arch], "width": 64}
        if self.horizon:  # taking a game to last half as long as it can
            games = math.ceil(2 * self.horizon / spec.max_steps)
            defaults |= {"games_per_iteration": games, "shrink": False}
        return self.with_defaults(**defaults, network=body)

    def responding(self, task: Task) -> Self:
        if task.spec.perfect_information:
            return self
        # A best response is pure: explore at first, then let go.
        sharp = {
            "barrier": 0.0,
            "anchor_weight": 0.0,
            "averaging": 1.0,
            "final_regularisation": 0.05,
        }
        quick = {"batch_size": 1024, "adam_beta1": 0.9, "final_learning_rate": 0.3}
        return self.with_defaults(entropy_weight=0.15, **sharp, **quick)

    def learner(self, setup: Setup) -> Learner:
        return PPOLearner(self, setup)


class PPOLearner(NeuralLearner[PPO]):
    def __init__(self, agent: PPO, setup: Setup) -> None:
        super().__init__(agent, setup, value_scale=1 / agent.reward_scale)
        betas = (agent.adam_beta1, 0.99)
        self.optimiser = torch.optim.Adam(
            self.network.parameters(), betas=betas, eps=agent.adam_eps, fused=True
        )
        self.anchor = SlowCopy(self.network, agent.anchor_rate)
        self.average = SlowCopy(self.network, agent.averaging, warm_up=True)

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"anchor": self.anchor, "average": self.average}

    def actor(self, progress: float) -> Player:
        return NetworkPlayer(self.network, self.game)

    def player(self) -> Player:
        return self.playing(self.average.network.frozen())

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        agent = self.agent
        columns = self._columns(experience)
        distinct = self._distinct(columns)
        updates = []
        for _ in range(agent.epochs):
            for rows in self._minibatches(experience):
                batch = {name: self.tensor(c.take(rows, axis=0)) for name, c in columns.items()}
                seen = batch["observations"] if distinct is None else distinct
                loss, metrics = self._loss(batch, seen, experience.chain[rows], progress)
                self.descend(loss, self.rate(progress))
                updates.append(metrics)
        self.anchor.follow(self.network)
        self.average.follow(self.network)
        return mean_metrics(updates)

    def _columns(self, experience: Experience) -> dict[str, Array]:
        agent, values = self.agent, experience.notes["value"]
        trace = agent.gae_lambda if agent.use_gae else 1.0
        targets = experience.lambda_returns(
            values, *experience.transitions(), agent.discount, trace
        )
        advantages = (targets - values) * agent.reward_scale
        if agent.normalise_advantages and len(experience.played) > 1:
            played = advantages[experience.played]
            advantages = (advantages - played.mean()) / (played.std() + 1e-8)
        taken = experience.policy[np.arange(len(values)), experience.actions]
        return {
            "observations": experience.observations,
            "legal": experience.legal,
            "actions": experience.actions[:, None],
            "log_probs": np.log(taken + 1e-30),
            "advantages": advantages,
            "targets": targets,
        }

    def _distinct(self, columns: dict[str, Array]) -> Tensor | None:
        """The distinct observations, if few: a small game repeats them, and once each will do.

        The column of observations then gives way to `which`, an index into them.
        """
        observations, few = columns["observations"], self.agent.batch_size // 2
        first, which = distinct_rows(observations, few)
        if self.network.cell is not None or len(first) > few:
            return None
        columns["which"] = which
        return self.tensor(columns.pop("observations")[first])

    def _minibatches(self, experience: Experience) -> list[Array]:
        rows = experience.played
        count = max(1, round(len(rows) / self.agent.batch_size))
        if self.network.cell is None:
            return np.array_split(self.rng.permutation(rows), count)
        # A recurrent body needs each seat's game whole and in order.
        chains, chain = np.unique(experience.chain[rows], return_inverse=True)
        batch = (self.rng.permutation(len(chains)) % count)[chain]
        return [rows[batch == index] for index in np.unique(batch)]

    def _loss(
        self, batch: dict[str, Tensor], seen: Tensor, chain: Array, progress: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        agent, legal, advantages = self.agent, batch["legal"], batch["advantages"]

        def by_row(outputs: Tensor) -> Tensor:
            return outputs.index_select(0, batch["which"]) if "which" in batch else outputs

        logits, values = map(by_row, self.forward(seen, chain))
        log_probs = log_policy(logits, legal)
        probs = log_probs.exp()

        change = log_probs.gather(1, batch["actions"])[:, 0] - batch["log_probs"]
        ratio = change.exp()
        clipped = ratio.clamp(1 - agent.clip, 1 + agent.clip)
        policy_loss = -torch.min(ratio * advantages, clipped * advantages).mean()
        value_loss = ((values[:, 0] - batch["targets"]) * agent.reward_scale).square().mean()
        entropy = -(probs * log_probs).sum() / len(legal)

        decay = agent.final_regularisation**progress
        loss = (
            policy_loss + agent.value_weight * value_loss - decay * agent.entropy_weight * entropy
        )
        if agent.barrier:
            loss = loss - decay * agent.barrier * (log_probs * legal).sum() / len(legal)
        if agent.anchor_weight:
            anchored = log_policy(by_row(self.anchor.network(seen, chain)[0]), legal)
            loss = loss + agent.anchor_weight * (probs * (log_probs - anchored)).sum() / len(legal)

        with torch.no_grad():
            moved = {
                "kl": (ratio - 1 - change).mean(),
                "clipped": (ratio != clipped).float().mean(),
            }
        return loss, {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
        } | moved
