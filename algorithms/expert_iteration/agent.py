"""Expert Iteration (Anthony et al., 2017): search plays, and the network learns to imitate it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from torch import Tensor

from selfplay.algorithms.common.neural import NeuralAgent, NeuralLearner, mean_metrics
from selfplay.algorithms.common.replay import Replay
from selfplay.algorithms.common.soap import Soap
from selfplay.algorithms.presets import expert_iteration as presets
from selfplay.base.arrays import Array, Generator, distinct_rows
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.methods.agent import Learner, Setup
from selfplay.methods.legacy import spellings
from selfplay.networks.fused import Fused, fastest
from selfplay.networks.network import Network, log_policy
from selfplay.players.player import Decide, GameInfo, Player
from selfplay.players.searching import searching
from selfplay.players.simple import Exploring
from selfplay.rollouts.episodes import Experience
from selfplay.rules.task import Task
from selfplay.search.evaluators import NetworkEvaluator, Playouts
from selfplay.search.search import Evaluator, Search, check_searchable

Switch = Annotated[bool, BeforeValidator(spellings.function_as_switch)]


class Generations(Settings):
    """A window of whole iterations' samples, which grows by `step` after `every` iterations."""

    first: int = Field(1, ge=1)
    step: int = Field(1, ge=0)
    every: int = Field(1, ge=1)
    last: int = Field(20, ge=1)

    def kept(self, iterations: int) -> int:
        return min(iterations, self.last, self.first + iterations // self.every * self.step)


class ExpertIteration(NeuralAgent):
    """Search guided by a network that learns from the search, as in AlphaZero."""

    search: Search = Search()
    guided: bool = Field(True, description="off, the search is UCB1 and never asks the network")
    playout_steps: int = Field(0, ge=0, description="value leaves by so many random moves instead")
    temperature: float = Field(1.0, ge=0, description="at which moves are drawn from the visits")
    greedy_after: int | None = Field(None, ge=0, description="moves, after which it is 0")
    opening_moves: int = Field(8, ge=0, description="a game starts with up to this many at random")
    random_moves: float = Field(0.03, ge=0, le=1, description="the share of later ones")
    td_lambda: float = Field(0.8, ge=0, le=1, description="1 learns outcomes; 0, search values")
    average_values: bool = Field(False, description="average that target with the search's value")
    bounded_values: Switch = Field(True, description="through tanh")
    value_weight: float = Field(1.0, ge=0)
    symmetries: Switch = True
    batch_size: int = Field(512, ge=1)
    reuse: float = Field(2.0, gt=0, description="how often a sample is trained on, on average")
    epochs: int | None = Field(None, ge=1, description="instead, passes over the window each time")
    window: float = Field(0.25, gt=0, le=1, description="the share of all samples kept in play")
    generations: Generations | None = Field(None, description="instead, a window of iterations")
    memory: int = Field(1_500_000, ge=1, description="the most samples kept")
    learning_rate: float = Field(2e-2, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    use_agent_modelling: bool = Field(False, description="BRExIt: learn the opponent's policy too")
    use_learnt_opponent_models_in_mcts: bool = False
    use_true_agent_models_in_mcts: bool = False
    request_observed_action: bool = Field(False, description="model its moves, not its policy")

    presets = presets.PRESETS
    spellings: ClassVar[Mapping[str, str]] = spellings.EXPERT_ITERATION

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.use_true_agent_models_in_mcts and self.use_learnt_opponent_models_in_mcts:
            raise ValueError("the search can use true or learnt opponent models, but not both")
        if self.use_learnt_opponent_models_in_mcts and not self.use_agent_modelling:
            raise ValueError("use_learnt_opponent_models_in_mcts needs use_agent_modelling")
        if not self.guided and (
            self.use_true_agent_models_in_mcts or self.use_learnt_opponent_models_in_mcts
        ):
            raise ValueError("opponent models give priors, which only a guided search uses")
        return self

    @property
    def models_opponents(self) -> bool:
        return self.use_agent_modelling or self.use_true_agent_models_in_mcts

    def fit_preset(self, settings: Mapping[str, Any], task: Task) -> Mapping[str, Any]:
        return presets.fitted(settings, task, self)

    def tuned(self, task: Task) -> Self:
        check_searchable(task)
        self.refuse_memory("search needs a network without memory, not a recurrent one")
        spec = task.spec
        if self.models_opponents and spec.seats != 2:
            raise SelfplayError(f"opponent models need two seats, and {task.name} has {spec.seats}")
        return super().tuned(task).with_network(presets.network(spec))

    def learner(self, setup: Setup) -> Learner:
        from selfplay.algorithms.expert_iteration.brexit import ModellingApprentice

        return (ModellingApprentice if self.models_opponents else Apprentice)(self, setup)

    def threads(self, games: int, available: int) -> int:
        return max(1, min(available, games // 256))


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
        playouts = Playouts(rng, self.agent.playout_steps)
        if not self.agent.guided:
            return playouts
        network = NetworkEvaluator(self.network)
        if not self.agent.playout_steps:
            return network
        return lambda *leaves: (network(*leaves)[0], playouts(*leaves)[1])

    def decider(self, evaluate: Evaluator, rng: Generator) -> Decide:
        agent = self.agent
        early, late = (searching(evaluate, agent.search, t, rng) for t in (agent.temperature, 0))
        drop = math.inf if agent.greedy_after is None else agent.greedy_after
        return lambda view: (early if view.time < drop else late)(view)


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
        views = spec.symmetries if agent.symmetries else ()
        self.cells = self.tensor(np.stack([np.arange(spec.inputs), *(s.cells for s in views)]))
        self.moves = self.tensor(np.stack([np.arange(spec.actions), *(s.actions for s in views)]))

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"replay": self.replay}

    def actor(self, progress: float) -> Player:
        agent = self.agent
        network = fastest(self.network, eight_bits=agent.precision == "auto")
        return Exploring(self.expert(network), agent.random_moves, (0, agent.opening_moves))

    def expert(self, network: Network | Fused) -> Expert:
        return Expert(self.agent, network, self.game)

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        agent, replay = self.agent, self.replay
        replay.add(**_merged(self._samples(experience)))
        fresh = replay.added - replay.starts[-1]
        if agent.generations:
            replay.keep(replay.added - replay.starts[-agent.generations.kept(len(replay.starts))])
        else:
            replay.keep(max(2 * fresh, int(agent.window * replay.added)))
        updates = []
        for batch in self._batches(fresh):
            loss, metrics = self.loss(batch)
            self.descend(
                loss, self.rate(progress) * (len(batch["legal"]) / agent.batch_size) ** 0.5
            )
            updates.append(metrics)
        return mean_metrics(updates) | {"window": len(replay)}

    def _batches(self, fresh: int) -> Iterator[dict[str, Array]]:
        agent, replay = self.agent, self.replay
        if agent.epochs:
            samples = _merged(replay.take(replay.rows()))
            count = len(samples["legal"])
            for _ in range(agent.epochs):
                order = self.rng.permutation(count)
                for rows in np.array_split(order, math.ceil(count / agent.batch_size)):
                    yield {name: column[rows] for name, column in samples.items()}
            return
        size = min(agent.batch_size, max(32, fresh // 4))  # few games still get several updates
        for _ in range(math.ceil(agent.reuse * fresh / size)):
            yield replay.take(replay.newest(len(replay), size, self.rng))

    def _samples(self, experience: Experience) -> dict[str, Array]:
        agent, values, rows = self.agent, experience.notes["values"], experience.played
        # What follows a random move says nothing about the position before it.
        trace = np.where(experience.notes["explored"], 0.0, agent.td_lambda)
        following, rewards = experience.links(experience.game)
        later = experience.lambda_returns(values, following, rewards, agent.search.discount, trace)
        targets = values + trace[:, None] * (later - values) / (1 + agent.average_values)
        seats = (experience.seat[:, None] + np.arange(self.network.layout.values)) % self.spec.seats
        return {
            "observations": experience.observations[rows],
            "legal": experience.legal[rows],
            "policy": experience.notes["visits"][rows],
            "values": np.take_along_axis(targets, seats, 1)[rows],  # from the mover's view
        }

    def loss(self, batch: dict[str, Array]) -> tuple[Tensor, dict[str, Tensor]]:
        views = self.tensor(self.rng.integers(len(self.cells), size=len(batch["legal"])))
        cells, moves = self.cells.index_select(0, views), self.moves.index_select(0, views)
        logits, values = self.forward(self.tensor(batch["observations"]).float().gather(1, cells))
        log_probs = log_policy(logits, self.tensor(batch["legal"]).gather(1, moves))
        policy = -(self.tensor(batch["policy"]).float().gather(1, moves) * log_probs).sum(1).mean()
        value = ((values - self.tensor(batch["values"])) / self.spec.max_return).square().mean()
        return policy + self.agent.value_weight * value, {
            "policy_loss": policy,
            "value_loss": value,
        }


def _merged(samples: dict[str, Array]) -> dict[str, Array]:
    """One sample for each distinct position, its targets averaged."""
    first, group = distinct_rows(
        np.hstack([samples["observations"], samples["legal"]], dtype=np.float32)
    )
    counts = np.bincount(group)

    def mean(name: str) -> Array:
        return np.stack([np.bincount(group, column) / counts for column in samples[name].T], 1)

    return {
        "observations": samples["observations"][first].astype(np.float16),
        "legal": samples["legal"][first],
        "policy": mean("policy").astype(np.float16),
        "values": mean("values").astype(np.float32),
    }
