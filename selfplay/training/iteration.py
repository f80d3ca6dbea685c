"""An iteration's games and learning. Learners that never meet are separate jobs."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np
import torch

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.base.pools import Broadcast, Pool
from selfplay.methods.agent import Agent, Learner, Setup
from selfplay.methods.scheme import Block, Played
from selfplay.networks import tensor_files
from selfplay.players.player import Player
from selfplay.rollouts.episodes import Episodes
from selfplay.rollouts.rollout import Stop, rollout_in_threads
from selfplay.rules.task import Task
from selfplay.training.context import Context
from selfplay.training.plan import Plan


@dataclass(frozen=True)
class Job:
    """The games of some learners, which meet no other learner in this iteration."""

    blocks: Sequence[Block]
    progress: dict[str, float]  # by learner: how far it is through its schedules
    frozen: Mapping[str, Callable[[], Player]]  # everyone else, by id

    @property
    def learners(self) -> Collection[str]:
        return self.progress.keys()


@dataclass(frozen=True)
class Result:
    """What came of one job, or of all of an iteration's."""

    episodes: Episodes
    metrics: dict[str, dict[str, float]]  # by learner, of those that made a decision
    decisions: dict[str, int]  # likewise
    playing_seconds: float
    learning_seconds: float

    @staticmethod
    def join(results: Sequence["Result"]) -> "Result":
        if len(results) == 1:
            return results[0]
        return Result(
            Episodes.join([result.episodes for result in results]),
            {name: metrics for result in results for name, metrics in result.metrics.items()},
            {name: count for result in results for name, count in result.decisions.items()},
            sum(result.playing_seconds for result in results),
            sum(result.learning_seconds for result in results),
        )

    def without_observations(self) -> "Result":
        """They are most of its size, and are not needed once the learners have learnt."""
        return replace(self, episodes=replace(self.episodes, decisions={}))


class JobRunner:
    """Turns a scheme's line-ups into jobs, and runs them here or on the pool's workers."""

    def __init__(self, plan: Plan, context: Context, pool: Pool) -> None:
        self.plan = plan
        self.context = context
        self.pool = pool
        self._for_workers = Broadcast(lambda: (plan.task, plan.agents, plan.device))

    def run(self, blocks: Sequence[Block], stop: Stop) -> tuple[Played, Result]:
        """Games in this process ask `stop` at each step whether they are to be cut short."""
        groups = _independent_groups(blocks, self.context.learners)
        jobs = [self._job(group) for group in groups]
        if len(jobs) == 1:
            results = [self._run_here(jobs[0], stop)]
        else:
            # Each job draws from a seed of its own, so it does not matter where it runs.
            seeds = self.context.rng.integers(2**63, size=len(jobs)).tolist()
            if self.pool.remote:
                results = self._run_on_workers(jobs, seeds)
            else:
                results = self._run_in_turn(jobs, seeds, stop)
        result = Result.join(results)
        names, lineups = _seating([block for job in jobs for block in job.blocks])
        return Played(names, lineups, result.episodes, result.decisions), result

    def _job(self, blocks: Sequence[Block]) -> Job:
        context = self.context
        progress = {}
        frozen = {}
        for name in _names(blocks):
            if name in context.learners:
                progress[name] = self.plan.scheme.progress(context, name)
            elif name in context.menagerie:
                frozen[name] = context.menagerie.broadcast(name)
            else:
                raise SelfplayError(f"the scheme seated {name!r}, no learner or menagerie id")
        return Job(blocks, progress, frozen)

    def _run_here(self, job: Job, stop: Stop) -> Result:
        context = self.context
        agents = self.plan.agents
        return _play_and_learn(context.task, agents, context.learners, job, context.rng, stop)

    def _run_in_turn(self, jobs: list[Job], seeds: list[int], stop: Stop) -> list[Result]:
        rng = self.context.rng
        state_before = rng.bit_generator.state
        results = []
        for job, seed in zip(jobs, seeds, strict=True):
            _reseed(rng, seed)
            results.append(self._run_here(job, stop).without_observations())
        rng.bit_generator.state = state_before
        return results

    def _run_on_workers(self, jobs: list[Job], seeds: list[int]) -> list[Result]:
        learners = self.context.learners
        calls = [
            partial(_run_on_a_worker, self._for_workers, _dump_states(learners, job), job, seed)
            for job, seed in zip(jobs, seeds, strict=True)
        ]
        results = []
        for result, states in self.pool.run(calls):
            _load_states(learners, states)
            results.append(result)
        return results


def _play_and_learn(
    task: Task,
    agents: Mapping[str, Agent],
    learners: Mapping[str, Learner],
    job: Job,
    rng: Generator,
    stop: Stop | None = None,
) -> Result:
    began = time.perf_counter()
    names, lineups = _seating(job.blocks)
    players = [
        learners[name].actor(job.progress[name]) if name in job.learners else job.frozen[name]()
        for name in names
    ]
    first_agent = next(iter(agents.values()))
    threads = first_agent.threads(len(lineups), torch.get_num_threads())
    record_everyone = any(learners[name].watches for name in job.learners)
    record = [index for index, name in enumerate(names) if record_everyone or name in job.learners]
    episodes = rollout_in_threads(task, players, lineups, rng, threads, record, stop)
    played_at = time.perf_counter()

    metrics = {}
    decisions = {}
    for index, name in enumerate(names):
        if name in job.learners and index in episodes.decisions:
            experience = agents[name].experience(episodes, index)
            metrics[name] = learners[name].learn(experience, job.progress[name])
            decisions[name] = len(experience.played)
    return Result(episodes, metrics, decisions, played_at - began, time.perf_counter() - played_at)


def _run_on_a_worker(
    shared: Callable[[], tuple[Task, dict[str, Agent], torch.device]],
    states: bytes,
    job: Job,
    seed: int,
) -> tuple[Result, bytes]:
    """A worker keeps nothing between jobs, so the learners' states travel there and back."""
    task, agents, device = shared()
    rng = np.random.default_rng(0)
    setup = Setup(task, rng, device, archived=_no_menagerie)
    learners = {name: agents[name].learner(setup) for name in job.learners}
    _load_states(learners, states)
    _reseed(rng, seed)  # only now, since building a learner draws from it
    result = _play_and_learn(task, agents, learners, job, rng)
    return result.without_observations(), _dump_states(learners, job)


def _no_menagerie() -> NoReturn:
    raise SelfplayError("this agent reads the menagerie, so several of it cannot learn on workers")


def _reseed(rng: Generator, seed: int) -> None:
    """In place, since the learners hold this generator."""
    rng.bit_generator.state = np.random.PCG64(seed).state


def _dump_states(learners: Mapping[str, Learner], job: Job) -> bytes:
    states = {name: learners[name].state_dict() for name in job.learners}
    return tensor_files.to_bytes("learners", {"states": states})


def _load_states(learners: Mapping[str, Learner], states: bytes) -> None:
    for name, state in tensor_files.from_bytes(states)["states"].items():
        learners[name].load_state_dict(state)


def _names(blocks: Sequence[Block]) -> list[str]:
    """Everyone who plays, in the order in which they first appear."""
    return list(dict.fromkeys(name for lineup, _ in blocks for name in lineup))


def _seating(blocks: Sequence[Block]) -> tuple[list[str], Array]:
    """Everyone who plays, and each game's line-up [games, seats] as indices into them."""
    names = _names(blocks)
    lineups = [[names.index(name) for name in lineup] for lineup, _ in blocks]
    return names, np.repeat(lineups, [games for _, games in blocks], axis=0)


def _independent_groups(blocks: Sequence[Block], learners: Collection[str]) -> list[list[Block]]:
    """The blocks, split as finely as leaves each learner in one group."""
    seated = [[name for name in lineup if name in learners] for lineup, _ in blocks]
    # Each learner starts in a group of its own, and groups merge when their learners meet.
    group_of = {name: name for name in learners}
    for names in seated:
        met = {group_of[name] for name in names}
        for name, group in group_of.items():
            if group in met:
                group_of[name] = min(met)
    groups: dict[str | None, list[Block]] = {}  # under None, the games without a learner
    for block, names in zip(blocks, seated, strict=True):
        groups.setdefault(group_of[names[0]] if names else None, []).append(block)
    return list(groups.values())
