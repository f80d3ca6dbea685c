"""Proximal Policy Optimisation (Schulman et al., 2017), with regularisers for self-play.

Where a game needs a mixed strategy, plain self-play circles round the equilibrium. A log barrier,
a pull towards a slow copy and averaged weights each damp that. Other variants are in `extensions/`.
"""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from selfplay.algorithms.common.distributions import Choice, Vector, distribution
from selfplay.algorithms.common.neural import NeuralAgent, NeuralLearner, SlowCopy, mean_metrics
from selfplay.algorithms.common.soap import Soap
from selfplay.algorithms.extensions.base import Extensions, check_together
from selfplay.algorithms.presets import ppo as presets
from selfplay.base.arrays import Array, distinct_rows
from selfplay.methods.agent import Learner, Setup
from selfplay.methods.legacy import spellings
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import Player
from selfplay.rollouts.episodes import Experience, concatenate
from selfplay.rules.task import Task


class PPO(NeuralAgent):
    """Policy gradient with clipped updates. Suits every game, and is the one for poker."""

    epochs: int = Field(1, ge=1)
    batch_size: int = Field(1024, ge=1)
    learning_rate: float = Field(3e-3, gt=0)
    optimiser: Literal["soap", "adam", "sgd"] = "soap"
    adam_beta1: float = Field(0.9, ge=0, lt=1)
    adam_eps: float = Field(1e-8, gt=0)
    discount: float = Field(1.0, ge=0, le=1)
    use_gae: bool = True
    gae_lambda: float = Field(0.6, ge=0, le=1)
    clip: float = Field(0.2, gt=0)
    reward_scale: float = Field(1.0, gt=0)
    normalise_advantages: bool = True
    value_weight: float = Field(0.5, ge=0)
    value_clip: float | None = Field(
        None, gt=0, description="a value gains nothing by moving further in one iteration"
    )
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
    horizon: int | None = Field(None, ge=1, description="wait for this many decisions to update")
    extensions: Extensions = Field((), description="names, or names with their settings")
    members: int = Field(1, ge=1, le=64, description="networks that share out the games")

    presets = presets.PRESETS
    spellings: ClassVar[Mapping[str, str]] = spellings.PPO

    def fit_preset(self, settings: Mapping[str, Any], task: Task) -> Mapping[str, Any]:
        return presets.fitted(settings, task, self)

    def tuned(self, task: Task) -> Self:
        body = self.standard.given().get("body") if self.standard else None
        agent = super().tuned(task).with_network(presets.network(task.spec, body))
        check_together(agent.extensions, agent.members, task)
        return agent

    def decisions_per_update(self) -> int | None:
        return self.horizon

    def learner(self, setup: Setup) -> Learner:
        if self.extensions or self.members > 1:
            from selfplay.algorithms.extensions.team import Team  # which builds on this file

            return Team(self, setup)
        return PPOLearner(self, setup)

    def new_optimiser(self, weights: Iterable[Tensor]) -> torch.optim.Optimizer:
        if self.optimiser == "soap":
            return Soap(weights, self.adam_beta1, 0.0, self.adam_eps)
        if self.optimiser == "sgd":
            return torch.optim.SGD(weights)
        betas = self.adam_beta1, 0.99
        return torch.optim.Adam(weights, betas=betas, eps=self.adam_eps, fused=True)


class Loss(NamedTuple):
    policy: Choice | Vector
    ratio: Tensor  # [n]: each action's probability now, over that when it was played
    terms: dict[str, tuple[float, Tensor]]  # by name: a weight and a value
    metrics: dict[str, Tensor]


def total(terms: Mapping[str, tuple[float, Tensor]]) -> Tensor:
    first, *rest = (value if weight == 1 else weight * value for weight, value in terms.values())
    return sum(rest, first)


class PPOLearner(NeuralLearner[PPO]):
    def __init__(self, agent: PPO, setup: Setup) -> None:
        super().__init__(agent, setup, value_scale=1 / agent.reward_scale)
        self.optimiser = agent.new_optimiser(self.network.parameters())
        self.waiting: dict[str, Array] = {}  # decisions that are short of the horizon
        self.restart_copies()

    def restart_copies(self) -> None:
        self.anchor = SlowCopy(self.network, self.agent.anchor_rate)
        self.average = SlowCopy(self.network, self.agent.averaging, warm_up=True)

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"anchor": self.anchor, "average": self.average}

    def state_dict(self) -> dict[str, Any]:
        waiting = {name: torch.from_numpy(column) for name, column in self.waiting.items()}
        return super().state_dict() | {"waiting": waiting}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.waiting = {name: column.numpy() for name, column in state["waiting"].items()}

    def actor(self, progress: float) -> Player:
        return NetworkPlayer(self.network, self.game)

    def player(self) -> Player:
        return self.playing(self.average.network.frozen())

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        agent, columns = self.agent, self._columns(experience)
        if self.waiting:
            columns["chain"] += self.waiting["chain"].max() + 1
            columns = concatenate([self.waiting, columns])
        self.waiting = columns if len(columns["chain"]) < (agent.horizon or 1) else {}
        if self.waiting:
            return {}
        for name, column in columns.items():
            if agent.normalise_advantages and name.endswith("advantages") and len(column) > 1:
                columns[name] = (column - column.mean()) / (column.std() + 1e-8)
        distinct, chain = self._distinct(columns), columns.pop("chain")
        updates = []
        for _ in range(agent.epochs):
            for rows in self._minibatches(chain):
                batch = {name: self.tensor(c.take(rows, axis=0)) for name, c in columns.items()}
                seen = batch["observations"] if distinct is None else distinct
                updates.append(self._update(batch, seen, chain[rows], progress))
        self.anchor.follow(self.network)
        self.average.follow(self.network)
        return mean_metrics(updates)

    def _columns(self, experience: Experience) -> dict[str, Array]:
        estimates = self._estimates(
            experience, experience.notes["value"], *experience.transitions()
        )
        columns, cut = self._decisions(experience) | estimates, experience.closing.any()
        return {
            name: column[experience.played] if cut else column for name, column in columns.items()
        }

    def _decisions(self, experience: Experience) -> dict[str, Array]:
        if controls := self.spec.controls:
            log_probs = controls.log_probability(experience.policy, experience.actions)
        else:
            rows = np.arange(len(experience.actions))
            log_probs = np.log(experience.policy[rows, experience.actions] + 1e-30)
        return {
            "chain": experience.chain.copy(),
            "observations": experience.observations,
            "legal": experience.legal,
            "actions": experience.actions,
            "log_probs": log_probs,
        }

    def _estimates(
        self, experience: Experience, values: Array, following: Array, rewards: Array
    ) -> dict[str, Array]:
        agent = self.agent
        trace = agent.gae_lambda if agent.use_gae else 1.0
        targets = experience.lambda_returns(values, following, rewards, agent.discount, trace)
        estimates = {"advantages": (targets - values) * agent.reward_scale, "targets": targets}
        return estimates | {"values": values} if agent.value_clip else estimates

    def _distinct(self, columns: dict[str, Array]) -> Tensor | None:
        """The distinct observations, if few: a small game repeats them, and once each will do.

        The column of observations then gives way to `which`, an index into them.
        """
        observations, few = columns["observations"], self.agent.batch_size // 2
        if self.network.memory or len(distinct_rows(observations[-2 * few :], few)[0]) > few:
            return None  # found without hashing them all
        first, which = distinct_rows(observations, few)
        if len(first) > few:
            return None
        columns["which"] = which
        return self.tensor(columns.pop("observations")[first])

    def _minibatches(self, chain: Array) -> list[Array]:
        rows = np.arange(len(chain))
        count = max(1, round(len(rows) / self.agent.batch_size))
        if self.agent.shrink:  # fewer games should not mean fewer updates
            count = max(count, min(4, len(rows) // 2048))
        if not self.network.memory:
            return np.array_split(self.rng.permutation(rows), count)
        # A recurrent body needs each seat's game whole and in order.
        chains, chain = np.unique(chain, return_inverse=True)
        batch = (self.rng.permutation(len(chains)) % count)[chain]
        return [rows[batch == index] for index in np.unique(batch)]

    def _update(
        self, batch: dict[str, Tensor], seen: Tensor, chain: Array, progress: float
    ) -> dict[str, Tensor]:
        loss = self._loss(batch, seen, chain, progress)
        self.descend(total(loss.terms), self.rate(progress))
        return loss.metrics

    def _loss(self, batch: dict[str, Tensor], seen: Tensor, chain: Array, progress: float) -> Loss:
        agent, legal, advantages = self.agent, batch["legal"], batch["advantages"]

        def by_row(outputs: Tensor) -> Tensor:
            return outputs.index_select(0, batch["which"]) if "which" in batch else outputs

        logits, values = map(by_row, self.forward(seen, chain))
        policy = distribution(logits, legal, self.spec.controls)

        change = policy.log_prob(batch["actions"]) - batch["log_probs"]
        ratio = change.exp()
        clipped = ratio.clamp(1 - agent.clip, 1 + agent.clip)
        policy_loss = -torch.min(ratio * advantages, clipped * advantages).mean()
        value_loss = self.value_loss(values[:, 0], batch)
        entropy = policy.entropy().mean()

        decay = agent.final_regularisation**progress
        terms = {
            "policy": (1.0, policy_loss),
            "value": (agent.value_weight, value_loss),
            "entropy": (-decay * agent.entropy_weight, entropy),
        }
        if agent.barrier:
            terms["barrier"] = decay * agent.barrier, policy.barrier().mean()
        if agent.anchor_weight:
            anchored = by_row(self.anchor.network(seen, chain)[0])
            anchor: Any = distribution(anchored, legal, self.spec.controls)
            terms["anchor"] = agent.anchor_weight, policy.divergence(anchor).mean()

        with torch.no_grad():
            moved = {
                "kl": (ratio - 1 - change).mean(),
                "clipped": (ratio != clipped).float().mean(),
            }
        losses = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        return Loss(policy, ratio, terms, losses | moved)

    def value_loss(self, values: Tensor, batch: dict[str, Tensor], prefix: str = "") -> Tensor:
        """`prefix` picks the columns of another critic."""
        targets, scale = batch[f"{prefix}targets"], self.agent.reward_scale
        errors = ((values - targets) * scale).square()
        if clip := self.agent.value_clip:
            before = batch[f"{prefix}values"]
            held = values.clamp(before - clip, before + clip)
            errors = torch.max(errors, ((held - targets) * scale).square())
        return errors.mean()
