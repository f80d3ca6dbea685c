"""The expert, which is the search, and the apprentice, which is the network that imitates it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor

from selfplay.algorithms.common.neural import NeuralLearner, mean_metrics
from selfplay.algorithms.common.replay import Replay
from selfplay.algorithms.common.soap import Soap
from selfplay.algorithms.common.symmetries import Symmetries
from selfplay.algorithms.expert_iteration.agent import ExpertIteration
from selfplay.base.arrays import Array, Generator, distinct_rows
from selfplay.methods.agent import Setup
from selfplay.networks.fused import Fused, describe_path, fastest
from selfplay.networks.network import Network, log_policy
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import Decide, Decision, GameInfo, Player, View
from selfplay.players.searching import searching
from selfplay.players.simple import Exploring
from selfplay.rollouts.episodes import Columns, Experience
from selfplay.rules.task import Task
from selfplay.search.evaluators import NetworkEvaluator, Playouts
from selfplay.search.search import Evaluator


@dataclass(eq=False)
class Expert(Player):
    """The search as it plays in training."""

    agent: ExpertIteration
    network: Network | Fused
    game: GameInfo | None
    name: str = "expert"

    def begin(self, seats: Array, rng: Generator) -> Decide:
        return self.decider(self.evaluator(rng), rng)

    def evaluator(self, rng: Generator) -> Evaluator:
        """What gives the search's leaves their priors and values."""
        playouts = Playouts(rng, self.agent.playout_steps)
        if not self.agent.guided:
            return playouts
        network = NetworkEvaluator(self.network)
        if not self.agent.playout_steps:
            return network

        def priors_and_playouts(task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
            priors, _ = network(task, states, seats)
            _, values = playouts(task, states, seats)
            return priors, values

        return priors_and_playouts

    def decider(self, evaluate: Evaluator, rng: Generator) -> Decide:
        agent = self.agent
        sampling = searching(evaluate, agent.search, agent.temperature, rng)
        greedy = searching(evaluate, agent.search, 0, rng)

        def decide(view: View) -> Decision:
            if agent.greedy_after is not None and view.time >= agent.greedy_after:
                return greedy(view)
            return sampling(view)

        return decide


class Apprentice(NeuralLearner[ExpertIteration]):
    def __init__(self, agent: ExpertIteration, setup: Setup) -> None:
        spec = setup.task.spec
        super().__init__(
            agent,
            setup,
            head="bounded" if agent.bounded_values else "policy",
            values=1 if spec.duel else spec.seats,
            value_scale=spec.max_return,
            models_opponent=agent.use_agent_modelling,
        )
        self.replay = Replay(agent.memory)
        self.optimiser = Soap(self.network.parameters(), 0.9, agent.weight_decay)
        self.symmetries = Symmetries(spec, spec.symmetries if agent.symmetries else (), self.device)

    def loss(self, batch: Columns) -> tuple[Tensor, dict[str, Tensor]]:
        """Cross-entropy to the search's policy, plus squared error, under random symmetries."""
        cells, moves = self.symmetries.draw(len(batch["legal"]), self.rng)
        observations = self.tensor(batch["observations"]).float().gather(1, cells)
        legal = self.tensor(batch["legal"]).gather(1, moves)
        target_policy = self.tensor(batch["policy"]).float().gather(1, moves)

        logits, values = self.forward(observations)
        policy_loss = -(target_policy * log_policy(logits, legal)).sum(1).mean()
        errors = (values - self.tensor(batch["values"])) / self.spec.max_return
        value_loss = errors.square().mean()
        loss = policy_loss + self.agent.value_weight * value_loss
        return loss, {"policy_loss": policy_loss, "value_loss": value_loss}

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        samples = _merge_duplicates(self._samples(experience))
        fresh = len(samples["legal"])
        self.replay.add(**samples)
        self.replay.keep(self._window(fresh))

        updates = []
        for batch in self._batches(fresh):
            loss, metrics = self.loss(batch)
            # A batch that is smaller than usual has a noisier gradient, and takes a smaller step.
            share = len(batch["legal"]) / self.agent.batch_size
            self.descend(loss, self.rate(progress) * share**0.5)
            updates.append(metrics)
        return mean_metrics(updates) | {"window": len(self.replay)}

    def _samples(self, experience: Experience) -> Columns:
        """The search's policies, and TD(λ) targets over its values."""
        agent = self.agent
        values = experience.notes["values"]  # [rows, seats]
        # What follows a random move says nothing about the position before it.
        td_lambda = np.where(experience.notes["explored"], 0.0, agent.td_lambda)
        following, rewards = experience.links(experience.game)
        discount = agent.search.discount
        returns = experience.lambda_returns(values, following, rewards, discount, td_lambda)
        correction = td_lambda[:, None] * (returns - values)
        targets = values + (correction / 2 if agent.average_values else correction)

        # The network gives the mover's value first, and then those of the seats after it.
        seats = (experience.seat[:, None] + np.arange(self.network.layout.values)) % self.spec.seats
        rows = experience.played
        return {
            "observations": experience.observations[rows],
            "legal": experience.legal[rows],
            "policy": experience.notes["visits"][rows],
            "values": np.take_along_axis(targets, seats, 1)[rows],
        }

    def _window(self, fresh: int) -> int:
        """How many of the newest samples to train on, just after `fresh` ones were added."""
        replay = self.replay
        if self.agent.generations:
            iterations = self.agent.generations.kept(len(replay.starts))
            return replay.added - replay.starts[-iterations]
        return max(2 * fresh, int(self.agent.window * replay.added))

    def _batches(self, fresh: int) -> Iterator[Columns]:
        if self.agent.epochs:
            return self._passes_over_the_window(self.agent.epochs)
        return self._draws_from_the_window(fresh)

    def _draws_from_the_window(self, fresh: int) -> Iterator[Columns]:
        replay = self.replay
        size = min(self.agent.batch_size, max(32, fresh // 4))  # few games still get some updates
        for _ in range(math.ceil(self.agent.reuse * fresh / size)):
            yield replay.take(replay.newest(len(replay), size, self.rng))

    def _passes_over_the_window(self, epochs: int) -> Iterator[Columns]:
        samples = _merge_duplicates(self.replay.take(self.replay.rows()))
        count = len(samples["legal"])
        for _ in range(epochs):
            order = self.rng.permutation(count)
            for rows in np.array_split(order, math.ceil(count / self.agent.batch_size)):
                yield {name: column[rows] for name, column in samples.items()}

    def actor(self, progress: float) -> Player:
        agent = self.agent
        network = fastest(self.network, eight_bits=agent.precision == "auto")
        return Exploring(self.expert(network), agent.random_moves, (0, agent.opening_moves))

    def playing(self, network: Network) -> NetworkPlayer:
        return replace(super().playing(network), search=self.agent.play_search)

    def expert(self, network: Network | Fused) -> Expert:
        return Expert(self.agent, network, self.game)

    def inference_path(self) -> str | None:
        if not self.agent.guided:
            return None
        return describe_path(self.network, eight_bits=self.agent.precision == "auto")

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"replay": self.replay}


def _merge_duplicates(samples: Columns) -> Columns:
    """One sample for each distinct position, its targets averaged."""
    positions = np.hstack([samples["observations"], samples["legal"]], dtype=np.float32)
    first, group = distinct_rows(positions)
    counts = np.bincount(group)

    def mean(name: str) -> Array:
        return np.stack([np.bincount(group, column) / counts for column in samples[name].T], 1)

    return {
        "observations": samples["observations"][first].astype(np.float16),
        "legal": samples["legal"][first],
        "policy": mean("policy").astype(np.float16),
        "values": mean("values").astype(np.float32),
    }
