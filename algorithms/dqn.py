"""Deep Q-learning (Mnih et al., 2015): double, dueling, with prioritised replay."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor
from torch.nn import functional

from selfplay.agent import Learner, Setup
from selfplay.algorithms.neural import (
    MEMORY_BYTES,
    NeuralAgent,
    NeuralLearner,
    SlowCopy,
    mean_metrics,
)
from selfplay.algorithms.replay import Replay
from selfplay.arrays import Array
from selfplay.episodes import Experience
from selfplay.errors import SelfplayError
from selfplay.player import Player
from selfplay.players.simple import Exploring
from selfplay.task import Task


class DQN(NeuralAgent):
    """Learns action values from replayed games. Its player is greedy, so it cannot bluff."""

    games_per_iteration: int = Field(512, ge=1, le=1_000_000)
    batch_size: int = Field(256, ge=1)
    reuse: float = Field(2.0, gt=0, description="how often a sample is trained on, on average")
    updates_per_decision: float | None = Field(None, gt=0, description="instead of reuse")
    memory: int = Field(200_000, ge=1)
    min_memory: int = Field(256, ge=1, description="learning starts with this many samples")
    discount: float = Field(0.99, ge=0, le=1)
    tau: float = Field(0.02, gt=0, le=1, description="how fast the target network follows")
    double: bool = True
    dueling: bool = True
    prioritised: bool = True
    priority_exponent: float = Field(0.6, ge=0, le=1)
    epsilon_start: float = Field(0.8, ge=0, le=1)
    epsilon_end: float = Field(0.2, ge=0, le=1)
    epsilon_decay: float | None = Field(
        None, gt=0, description="in decisions; by default a fifth of the budget"
    )

    spellings: ClassVar[Mapping[str, str]] = {
        **NeuralAgent.spellings,
        "nbrTrainIteration": "updates_per_decision",
        "gamma": "discount",
        "memoryCapacity": "memory",
        "use_PER": "prioritised",
        "PER_alpha": "priority_exponent",
        "epsstart": "epsilon_start",
        "epsend": "epsilon_end",
        "epsdecay": "epsilon_decay",
    }

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.min_memory > self.memory:
            raise ValueError(f"min_memory ({self.min_memory}) exceeds memory ({self.memory})")
        return self

    def tuned(self, task: Task) -> Self:
        spec = task.spec
        self.refuse_memory("dqn replays single steps, so it has no recurrent body; use ppo")
        if spec.controls:
            raise SelfplayError(
                f"dqn needs one discrete action, and {task.name} has vectors; use ppo"
            )
        memory = min(200_000, MEMORY_BYTES // (8 * spec.inputs + spec.actions))
        defaults: dict[str, Any] = {"memory": max(memory, self.min_memory)}
        if spec.slow:  # samples cost more than updates
            defaults |= {"games_per_iteration": 16, "batch_size": 128, "reuse": 16}
        if not spec.zero_sum:  # no opponent's lines need covering
            defaults["epsilon_end"] = 0.05
        return self.with_defaults(**defaults).with_network({"body": "cnn"} if spec.image else {})

    def learner(self, setup: Setup) -> Learner:
        return DQNLearner(self, setup)


class DQNLearner(NeuralLearner[DQN]):
    def __init__(self, agent: DQN, setup: Setup) -> None:
        self.scale = setup.task.spec.max_return**0.5
        head = "dueling" if agent.dueling else "q"
        super().__init__(agent, setup, head=head, value_scale=self.scale)
        self.optimiser = torch.optim.Adam(self.network.parameters(), fused=True)
        self.target = SlowCopy(self.network, agent.tau)
        self.replay = Replay(agent.memory)

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"target": self.target, "replay": self.replay}

    def epsilon(self, progress: float) -> float:
        agent = self.agent
        elapsed = self.replay.added / agent.epsilon_decay if agent.epsilon_decay else 5 * progress
        return agent.epsilon_end + (agent.epsilon_start - agent.epsilon_end) * math.exp(-elapsed)

    def actor(self, progress: float) -> Player:
        return Exploring(self.playing(self.network), self.epsilon(progress))

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        agent = self.agent
        self._remember(experience)
        if len(self.replay) < agent.min_memory:
            return {}
        count = math.ceil(
            (agent.updates_per_decision or agent.reuse / agent.batch_size) * len(experience.played)
        )
        updates = []
        for rows, weights in zip(*self._draw(count, progress), strict=True):
            batch = {name: self.tensor(column) for name, column in self.replay.take(rows).items()}
            chosen = self.forward(batch["observations"])[0].gather(1, batch["actions"])[:, 0]
            errors = (chosen - self.targets(batch)) / self.scale
            losses = functional.huber_loss(errors, torch.zeros_like(errors), reduction="none")
            loss = (losses * self.tensor(weights)).mean()
            self.descend(loss, self.rate(progress))
            self.target.follow(self.network)
            self.replay.columns["errors"][rows] = errors.detach().abs().cpu().numpy()
            updates.append({"loss": loss, "q": chosen.mean()})
        return mean_metrics(updates) | {"epsilon": self.epsilon(progress)}

    @torch.no_grad()
    def targets(self, batch: dict[str, Tensor]) -> Tensor:
        after = batch["next_observations"]
        values: Tensor = self.target.network(after)[0]
        ranking = self.forward(after)[0] if self.agent.double else values
        best = ranking.masked_fill(~batch["next_legal"], -torch.inf).argmax(1, keepdim=True)
        return (
            batch["rewards"] + self.agent.discount * batch["goes_on"] * values.gather(1, best)[:, 0]
        )

    def _remember(self, experience: Experience) -> None:
        rows = experience.played
        following, rewards = (column[rows] for column in experience.transitions())
        self.replay.add(
            observations=experience.observations[rows],
            actions=experience.actions[rows, None],
            rewards=rewards,
            goes_on=following >= 0,
            next_observations=experience.observations[following],
            next_legal=experience.legal[following],
            errors=np.ones(len(rows), np.float32),  # high, so that new samples are seen soon
        )

    def _draw(self, count: int, progress: float) -> tuple[Array, Array]:
        """Rows and importance weights, each [count, batch]. Priorities hold for one iteration."""
        shape, size = (count, self.agent.batch_size), len(self.replay)
        if not self.agent.prioritised:
            return self.rng.integers(size, size=shape), np.ones(shape, np.float32)
        odds = (self.replay.columns["errors"][:size] + 0.01) ** self.agent.priority_exponent
        odds = odds.astype(np.float64)
        rows = self.rng.choice(size, shape, p=odds / odds.sum())
        weights = odds[rows] ** -(0.4 + 0.6 * progress)  # the bias is gone by the end
        return rows, (weights / weights.mean()).astype(np.float32)
