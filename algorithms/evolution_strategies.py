"""Evolution strategies (Salimans et al., 2017): a gradient from whole returns of noisy weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from selfplay.algorithms.common.neural import NeuralAgent, NeuralLearner
from selfplay.algorithms.common.ranks import ranks
from selfplay.algorithms.presets import policy_gradient as presets
from selfplay.base.arrays import Array, Generator
from selfplay.methods.agent import Learner, Setup
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import Decide, Decision, Player, View, in_groups
from selfplay.rollouts.episodes import Experience
from selfplay.rules.task import Task


class EvolutionStrategies(NeuralAgent):
    """Plays noisy copies of its weights, and moves towards those that earn more. A baseline."""

    pairs: int = Field(16, ge=1, le=1024, description="of copies, whose noises are opposite")
    noise: float = Field(0.4, gt=0, description="its standard deviation, on each weight")
    learning_rate: float = Field(0.02, gt=0)
    final_learning_rate: float = Field(0.2, ge=0, le=1, description="as a share of the first")
    weight_decay: float = Field(0.005, ge=0)

    def tuned(self, task: Task) -> Self:
        return super().tuned(task).with_network(presets.network(task.spec))

    def learner(self, setup: Setup) -> Learner:
        return EvolutionLearner(self, setup)


class EvolutionLearner(NeuralLearner[EvolutionStrategies]):
    def __init__(self, agent: EvolutionStrategies, setup: Setup) -> None:
        super().__init__(agent, setup)
        weights = self.network.parameters()
        self.optimiser = torch.optim.Adam(weights, weight_decay=agent.weight_decay)
        self.noises = torch.zeros(0)  # [copies, weights], from `actor` for the `learn` after it

    @torch.no_grad()
    def actor(self, progress: float) -> Player:
        centre = parameters_to_vector(self.network.parameters())
        drawn = self.rng.standard_normal((self.agent.pairs, len(centre)), np.float32)
        self.noises = self.tensor(np.concatenate([drawn, -drawn]))
        copies: list[Player] = []
        for noise in self.noises:
            network = self.network.frozen()
            vector_to_parameters(centre + self.agent.noise * noise, network.parameters())
            copies.append(NetworkPlayer(network, self.game))
        return _Copies(copies)

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        fitness = self.fitness(experience)
        utilities = self.tensor(ranks(fitness).astype(np.float32))
        ascent = utilities @ self.noises / (len(fitness) * self.agent.noise)
        weights = list(self.network.parameters())
        pieces = torch.split(ascent, [weight.numel() for weight in weights])
        for weight, piece in zip(weights, pieces, strict=True):
            weight.grad = -piece.view_as(weight)
        self.step(self.rate(progress))
        return {"fitness": float(fitness.mean()), "fitness_spread": float(fitness.std())}

    def fitness(self, experience: Experience) -> Array:
        """[copies]: each one's mean return, less what is usual in the seats that it filled."""
        _, firsts = np.unique(experience.chain, return_index=True)
        seats = experience.seat[firsts]
        returns = experience.episodes.returns[experience.game[firsts], seats]
        usual = np.bincount(seats, returns)[seats] / np.bincount(seats)[seats]
        copies = experience.notes["copy"][firsts]
        totals = np.bincount(copies, returns - usual, len(self.noises))
        counts = np.bincount(copies, minlength=len(self.noises))
        return np.asarray(returns.mean() + totals / np.maximum(counts, 1))


@dataclass(eq=False)
class _Copies(Player):
    """Each seat of each game has a copy of its own: one that played itself would always draw."""

    copies: list[Player]

    def begin(self, seats: Array, rng: Generator) -> Decide:
        chosen = rng.permutation(len(seats)) % len(self.copies)
        deciders = [copy.begin(seats, rng) for copy in self.copies]

        def decide(view: View) -> Decision:
            decision = in_groups(view, chosen[view.slots], lambda at, part: deciders[at](part))
            return replace(decision, notes={"copy": chosen[view.slots]})

        return decide
