"""Regym's schemes: the rules of ours, over a menagerie that is a list of agents."""

import inspect
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.evaluation.results import Results
from selfplay.evaluation.solvers import solver
from selfplay.methods.legacy.implied import implied_by
from selfplay.players.player import Player
from selfplay.regym.agents import Agent
from selfplay.regym.own_agents import is_own
from selfplay.regym.tasks import Task
from selfplay.regym.trajectories import Trajectory
from selfplay.rules.outcomes import scores
from selfplay.schemes.delta import DeltaLimitUniform, DeltaUniform
from selfplay.schemes.psro import PSRO
from selfplay.store.loading import Source

#: The generator of the training in progress. Regym's ready schemes are shared, so they hold none.
_training_rng: ContextVar[Generator | None] = ContextVar("training_rng", default=None)


@contextmanager
def drawing_from(rng: Generator) -> Iterator[None]:
    """Within this, the schemes here draw their opponents from `rng`."""
    token = _training_rng.set(rng)
    try:
        yield
    finally:
        _training_rng.reset(token)


class _Scheme:
    name: str
    rng: Generator | None = None  # for draws outside `self_play_training`; by default numpy's own

    def __call__(self) -> Self:
        """Regym's ready schemes are objects, but are often called as if they were classes."""
        return self

    def _draw(self, weights: Any) -> int:
        rng = _training_rng.get() or self.rng
        if rng is None:
            rng = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002
        return int(rng.choice(len(weights), p=np.divide(weights, sum(weights))))


def _archive(menagerie: list[Agent], agent: Agent, path: Source | None) -> list[Agent]:
    frozen = agent.clone(training=False)
    if path is not None and not is_own(agent):  # which is code, and stays in memory
        frozen.save(path)
    return [*menagerie, frozen]


class _Naive(_Scheme):
    name = "NaiveSP"

    def opponent_sampling_distribution(
        self, menagerie: list[Agent], training_agent: Agent
    ) -> list[Agent]:
        return [training_agent.clone(training=False)]

    def curator(
        self, menagerie: list[Agent], training_agent: Agent, episode_trajectory: Trajectory,
        training_agent_index: int, candidate_save_path: Source | None,
    ) -> list[Agent]:  # fmt: skip
        return menagerie


class DeltaDistributionalSelfPlay(_Scheme):
    """A `distribution` like `numpy.random.choice` gets the survivors' indices, and weights as `p`.

    One that takes no `p` picks one from the list of the survivors themselves.
    """

    rule_type: type[DeltaUniform] = DeltaUniform

    def __init__(
        self,
        delta: float = 0.0,
        distribution: Callable[..., Any] | None = None,
        **saving: Any,  # save_after_policy_update, save_every_n_episodes
    ) -> None:
        rule = self.rule_type.parse({"delta": delta} | saving, "")
        self.rule = rule.with_defaults(**implied_by(self.rule_type, rule.given()))
        self.delta = delta
        self.distribution = distribution
        self.name = f"{self.rule_type.__name__}_{delta}"

    def opponent_sampling_distribution(
        self, menagerie: list[Agent], training_agent: Agent
    ) -> list[Agent]:
        odds = self.rule.odds(range(len(menagerie)), len(menagerie))
        agents = [*menagerie, training_agent]
        if self.distribution is None:
            chosen = agents[min(odds) + self._draw(list(odds.values()))]
        elif _takes_weights(self.distribution):
            chosen = agents[self.distribution(list(odds), p=list(odds.values()))]
        else:
            chosen = self.distribution(agents[min(odds) :])
        return [chosen.clone(training=False) if chosen is training_agent else chosen]

    def curator(
        self, menagerie: list[Agent], training_agent: Agent, episode_trajectory: Trajectory,
        training_agent_index: int, candidate_save_path: Source | None,
    ) -> list[Agent]:  # fmt: skip
        if not menagerie:
            due = True
        elif self.rule.save_after_policy_update:
            due = training_agent.updates != menagerie[-1].updates
        else:
            due = training_agent.finished_episodes % self.rule.save_every_n_episodes == 0
        return _archive(menagerie, training_agent, candidate_save_path) if due else menagerie


def _takes_weights(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind([], p=[])
    except (TypeError, ValueError):  # the second for a built-in function that has no signature
        return False
    return True


class DeltaLimitDistributionalSelfPlay(DeltaDistributionalSelfPlay):
    rule_type = DeltaLimitUniform


NaiveSelfPlay = _Naive()
FullHistorySelfPlay = DeltaDistributionalSelfPlay(0.0)
HalfHistorySelfPlay = DeltaDistributionalSelfPlay(0.5)
LastQuarterHistorySelfPlay = DeltaDistributionalSelfPlay(0.75)
FullHistoryLimitSelfPlay = DeltaLimitDistributionalSelfPlay(0.0)
HalfHistoryLimitSelfPlay = DeltaLimitDistributionalSelfPlay(0.5)
LastQuarterHistoryLimitSelfPlay = DeltaLimitDistributionalSelfPlay(0.75)


@dataclass
class IterationStatistics:
    iteration_number: int
    meta_game_solution: Array
    total_elapsed_episodes: int
    current_iteration_elapsed_episodes: int = 0
    menagerie_picks: Counter[int] = field(default_factory=Counter)
    time_elapsed_meta_game_update: float = 0.0
    time_elapsed_meta_game_solution: float = 0.0


class PSRONashResponse(_Scheme):
    def __init__(
        self,
        task: Task,
        meta_game_solver: Callable[[Array], Any] | None = None,
        threshold_best_response: float = 0.7,
        benchmarking_episodes: int = 10,
        match_outcome_rolling_window_size: int = 10,
    ) -> None:
        settings = {
            "meta_solver": meta_game_solver or "nash",
            "threshold_best_response": threshold_best_response,
            "benchmarking_episodes": benchmarking_episodes,
            "match_outcome_rolling_window_size": match_outcome_rolling_window_size,
        }
        self.task = task
        self.rule = PSRO.parse({**implied_by(PSRO, settings), **settings}, "").tuned(task.core)
        self.name = "PSRO"
        self.meta_game = np.array([[0.5]])
        self.meta_game_solution = np.array([1.0])
        self.menagerie: list[Agent] = []
        self.match_outcome_rolling_window: list[float] = []
        self.statistics = [IterationStatistics(0, self.meta_game_solution, 0)]
        seed = int(task.rng.integers(2**63))
        self._results = Results(task.core, self._player, seed)

    def opponent_sampling_distribution(
        self, menagerie: list[Agent], training_agent: Agent
    ) -> list[Agent]:
        self._adopt(menagerie, training_agent)
        pick = self._draw(self.meta_game_solution)
        self.statistics[-1].menagerie_picks[pick] += 1
        return [self.menagerie[pick]]

    def curator(
        self, menagerie: list[Agent], training_agent: Agent, episode_trajectory: Trajectory,
        training_agent_index: int, candidate_save_path: Source | None,
    ) -> list[Agent]:  # fmt: skip
        self._adopt(menagerie, training_agent)
        now = self.statistics[-1]
        now.total_elapsed_episodes += 1
        now.current_iteration_elapsed_episodes += 1
        score = scores(np.array([episode_trajectory.cumulative_reward]))[0, training_agent_index]
        if self.rule.reached(self.match_outcome_rolling_window, float(score)):
            self.menagerie = _archive(self.menagerie, training_agent, candidate_save_path)
            self._solve()
            solved = len(self.statistics), self.meta_game_solution, now.total_elapsed_episodes
            self.statistics.append(IterationStatistics(*solved))
        return list(self.menagerie)

    def _player(self, at: str) -> Player:
        return self.menagerie[int(at)]._seated(self.task).player()

    def _adopt(self, menagerie: list[Agent], training_agent: Agent) -> None:
        """Begin with the given menagerie, as when resuming; without one, with a frozen copy."""
        if not self.menagerie:
            self.menagerie = list(menagerie) or [training_agent.clone(training=False)]
            self._solve()

    def _solve(self) -> None:
        ids = [str(at) for at in range(len(self.menagerie))]
        began = time.perf_counter()
        self.meta_game = self._results.table(ids, ids, self.rule.payoff_games).winrates
        played_at = time.perf_counter()
        self.meta_game_solution = solver(self.rule.meta_solver, {})(self.meta_game)[0]
        self.statistics[-1].time_elapsed_meta_game_update = played_at - began
        self.statistics[-1].time_elapsed_meta_game_solution = time.perf_counter() - played_at
