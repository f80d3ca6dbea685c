"""Expert Iteration (Anthony et al., 2017): search plays, and the network learns to imitate it."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field
from torch import Tensor

from selfplay.agent import Learner, Setup
from selfplay.algorithms.neural import NeuralAgent, NeuralLearner, mean_metrics
from selfplay.algorithms.replay import Replay
from selfplay.algorithms.soap import Soap
from selfplay.arrays import Array, distinct_rows
from selfplay.episodes import Experience
from selfplay.errors import SelfplayError
from selfplay.int8 import fastest
from selfplay.networks import log_policy
from selfplay.player import Player
from selfplay.players.network import NetworkPlayer
from selfplay.players.simple import Exploring
from selfplay.search.search import Search, check_searchable
from selfplay.task import Task


class ExpertIteration(NeuralAgent):
    """Search guided by a network that learns from the search, as in AlphaZero."""

    search: Search = Search()
    opening_moves: int = Field(8, ge=0, description="a game starts with up to this many at random")
    random_moves: float = Field(0.03, ge=0, le=1, description="the share of later ones")
    td_lambda: float = Field(0.8, ge=0, le=1, description="1 learns outcomes; 0, search values")
    value_weight: float = Field(1.0, ge=0)
    symmetries: bool = True
    batch_size: int = Field(512, ge=1)
    reuse: float = Field(2.0, gt=0, description="how often a sample is trained on, on average")
    window: float = Field(0.25, gt=0, le=1, description="the share of all samples kept in play")
    memory: int = Field(1_500_000, ge=1, description="the most samples kept")
    learning_rate: float = Field(2e-2, gt=0)
    weight_decay: float = Field(0.05, ge=0)

    def tuned(self, task: Task) -> Self:
        check_searchable(task)
        if self.network.body == "recurrent":
            raise SelfplayError("search needs a network without memory, not a recurrent one")
        spec = task.spec
        body = "conv" if spec.large_board else "residual"
        # Gumbel's sharper policies vary less, so its games need more random moves.
        opening = 20 if self.search.selection == "gumbel" else 8
        return self.with_defaults(
            network={"body": body, "width": 128, "depth": 2},
            search={"simulations": 32, "noise": True},
            opening_moves=min(opening, spec.max_steps // 2),
        )

    def learner(self, setup: Setup) -> Learner:
        return Apprentice(self, setup)

    def threads(self, games: int, available: int) -> int:
        return max(1, min(available, games // 256))


class Apprentice(NeuralLearner[ExpertIteration]):
    def __init__(self, agent: ExpertIteration, setup: Setup) -> None:
        spec = setup.task.spec
        values = 1 if spec.duel else spec.seats
        super().__init__(agent, setup, head="bounded", values=values, value_scale=spec.max_return)
        self.replay = Replay(agent.memory)
        self.optimiser = Soap(self.network.parameters(), 0.9, agent.weight_decay)
        views = spec.symmetries if agent.symmetries else ()
        self.cells = self.tensor(np.stack([np.arange(spec.inputs), *(s.cells for s in views)]))
        self.moves = self.tensor(np.stack([np.arange(spec.actions), *(s.actions for s in views)]))

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"replay": self.replay}

    def actor(self, progress: float) -> Player:
        agent, search = self.agent, self.agent.search
        network = fastest(self.network) if agent.precision == "auto" else self.network
        # Gumbel's noise already makes its choice a sample; visit counts have to be sampled.
        temperature = float(search.selection != "gumbel")
        expert = NetworkPlayer(network, self.game, search.simulations, temperature, search)
        return Exploring(expert, agent.random_moves, (0, agent.opening_moves))

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        agent, before = self.agent, self.replay.added
        self.replay.add(**self._samples(experience))
        fresh = self.replay.added - before
        window = max(2 * fresh, int(agent.window * self.replay.added))
        # Small batches of games still get several updates.
        size = min(agent.batch_size, max(32, fresh // 4))
        updates = []
        for _ in range(math.ceil(agent.reuse * fresh / size)):
            losses = self._losses(self.replay.take(self.replay.newest(window, size, self.rng)))
            loss = losses["policy_loss"] + agent.value_weight * losses["value_loss"]
            self.descend(loss, self.rate(progress) * (size / agent.batch_size) ** 0.5)
            updates.append(losses)
        return mean_metrics(updates) | {"window": min(window, len(self.replay))}

    def _samples(self, experience: Experience) -> dict[str, Array]:
        """One sample for each distinct position, its targets averaged."""
        agent, values = self.agent, experience.notes["values"]
        # What follows a random move says nothing about the position before it.
        trace = np.where(experience.notes["explored"], 0.0, agent.td_lambda)
        following, rewards = experience.links(experience.game)
        later = experience.lambda_returns(values, following, rewards, agent.search.discount, trace)
        targets = values + trace[:, None] * (later - values)
        seats = (experience.seat[:, None] + np.arange(self.network.layout.values)) % self.spec.seats
        targets = np.take_along_axis(targets, seats, 1)  # from the mover's view

        rows = experience.played
        first, group = distinct_rows(experience.observations[rows])
        counts = np.bincount(group)
        both = np.hstack([experience.policy, targets])[rows]
        means = np.stack([np.bincount(group, column) / counts for column in both.T], 1)
        return {
            "observations": experience.observations[rows[first]].astype(np.float16),
            "legal": experience.legal[rows[first]],
            "policy": means[:, : self.spec.actions].astype(np.float16),
            "values": means[:, self.spec.actions :].astype(np.float32),
        }

    def _losses(self, batch: dict[str, Array]) -> dict[str, Tensor]:
        views = self.tensor(self.rng.integers(len(self.cells), size=len(batch["legal"])))
        cells, moves = self.cells.index_select(0, views), self.moves.index_select(0, views)
        logits, values = self.forward(self.tensor(batch["observations"]).float().gather(1, cells))
        log_probs = log_policy(logits, self.tensor(batch["legal"]).gather(1, moves))
        target = self.tensor(batch["policy"]).float().gather(1, moves)
        error = (values - self.tensor(batch["values"])) / self.spec.max_return
        return {
            "policy_loss": -(target * log_probs).sum(1).mean(),
            "value_loss": error.square().mean(),
        }
