"""An iteration's games and learning. Learners that never meet are separate jobs."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
import torch

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.base.pools import Parcel, Pool
from selfplay.evaluation.results import Lineup
from selfplay.methods.agent import Agent, Learner, Setup
from selfplay.methods.scheme import Played
from selfplay.networks import tensor_files
from selfplay.players.player import Player
from selfplay.rollouts.episodes import Episodes
from selfplay.rollouts.rollout import rollout_in_threads
from selfplay.rules.task import Task
from selfplay.training.context import Context
from selfplay.training.plan import Plan

Blocks = Sequence[tuple[Lineup, int]]


@dataclass(frozen=True)
class Shift:
    """The games of some learners, which meet no others in this iteration."""

    blocks: Blocks
    progress: dict[str, float]  # by learner
    frozen: Mapping[str, Callable[[], Player]]  # everyone else, by id


@dataclass(frozen=True)
class Lesson:
    episodes: Episodes
    metrics: dict[str, dict[str, float]]  # by learner, of those that made a decision
    decisions: dict[str, int]
    playing: float  # seconds
    learning: float


class Work:
    def __init__(self, plan: Plan, context: Context, pool: Pool) -> None:
        self.plan, self.context, self.pool = plan, context, pool
        self._setting = Parcel(lambda: (plan.task, plan.agents, plan.device))

    def do(self, blocks: Blocks) -> tuple[Played, Lesson]:
        shifts = [self._shift(group) for group in _groups(blocks, set(self.context.learners))]
        lessons = [self._here(shifts[0])] if len(shifts) == 1 else self._apart(shifts)
        ordered = [block for shift in shifts for block in shift.blocks]
        whole = Lesson(
            lessons[0].episodes
            if len(lessons) == 1
            else Episodes.join([a.episodes for a in lessons]),
            {name: each for lesson in lessons for name, each in lesson.metrics.items()},
            {name: each for lesson in lessons for name, each in lesson.decisions.items()},
            sum(lesson.playing for lesson in lessons),
            sum(lesson.learning for lesson in lessons),
        )
        return Played(*_seating(ordered), whole.episodes, whole.decisions), whole

    def _shift(self, blocks: Blocks) -> Shift:
        context, names = self.context, _seating(blocks)[0]
        progress = {
            k: self.plan.scheme.progress(context, k) for k in names if k in context.learners
        }
        frozen = [name for name in names if name not in progress]
        if strangers := [name for name in frozen if name not in context.menagerie]:
            raise SelfplayError(f"the scheme seated {strangers[0]!r}, no learner or menagerie id")
        return Shift(blocks, progress, {id: context.menagerie.parcel(id) for id in frozen})

    def _here(self, shift: Shift) -> Lesson:
        plan, context = self.plan, self.context
        return _play_and_learn(plan.task, plan.agents, context.learners, shift, context.rng)

    def _apart(self, shifts: list[Shift]) -> list[Lesson]:
        """Each shift draws from a seed of its own, so it does not matter where it runs."""
        context, pool, lessons = self.context, self.pool, []
        seeded = list(
            zip(shifts, context.rng.integers(2**63, size=len(shifts)).tolist(), strict=True)
        )
        if pool.remote:
            jobs = [
                partial(_elsewhere, self._setting, _states(context.learners, shift), shift, seed)
                for shift, seed in seeded
            ]
            for lesson, states in pool.run(jobs):
                _load(context.learners, states)
                lessons.append(lesson)
            return lessons
        generator, own = context.rng.bit_generator, context.rng.bit_generator.state
        for shift, seed in seeded:
            generator.state = np.random.PCG64(seed).state  # in place, since the learners hold it
            lessons.append(_light(self._here(shift)))
        generator.state = own
        return lessons


def _play_and_learn(
    task: Task,
    agents: Mapping[str, Agent],
    learners: Mapping[str, Learner],
    shift: Shift,
    rng: Generator,
) -> Lesson:
    (names, lineups), progress, began = _seating(shift.blocks), shift.progress, time.perf_counter()
    players = [
        learners[name].actor(progress[name]) if name in progress else shift.frozen[name]()
        for name in names
    ]
    threads = next(iter(agents.values())).threads(len(lineups), torch.get_num_threads())
    watched = any(learners[name].watches for name in progress)
    record = [index for index, name in enumerate(names) if watched or name in progress]
    episodes = rollout_in_threads(task, players, lineups, rng, threads, record)
    played, metrics, decisions = time.perf_counter(), {}, {}
    for index, name in enumerate(names):
        if name in progress and index in episodes.decisions:
            experience = agents[name].experience(episodes, index)
            metrics[name] = learners[name].learn(experience, progress[name])
            decisions[name] = len(experience.played)
    return Lesson(episodes, metrics, decisions, played - began, time.perf_counter() - played)


def _elsewhere(
    setting: Callable[[], tuple[Task, dict[str, Agent], torch.device]],
    states: bytes,
    shift: Shift,
    seed: int,
) -> tuple[Lesson, bytes]:
    (task, agents, device), rng = setting(), np.random.default_rng(0)
    setup = Setup(task, rng, device, archived=_no_menagerie)
    _load(learners := {name: agents[name].learner(setup) for name in shift.progress}, states)
    rng.bit_generator.state = np.random.PCG64(seed).state
    return _light(_play_and_learn(task, agents, learners, shift, rng)), _states(learners, shift)


def _no_menagerie() -> NoReturn:
    raise SelfplayError("this agent reads the menagerie, so several of it cannot learn on workers")


def _light(lesson: Lesson) -> Lesson:
    """Without the observations, which are most of its size."""
    return replace(lesson, episodes=replace(lesson.episodes, decisions={}))


def _states(learners: Mapping[str, Learner], shift: Shift) -> bytes:
    states: dict[str, Any] = {name: learners[name].state_dict() for name in shift.progress}
    return tensor_files.to_bytes("learners", {"states": states})


def _load(learners: Mapping[str, Learner], states: bytes) -> None:
    for name, state in tensor_files.from_bytes(states)["states"].items():
        learners[name].load_state_dict(state)


def _seating(blocks: Blocks) -> tuple[list[str], Array]:
    """Everyone who plays, and each game's line-up [games, seats] as indices into them."""
    names = list({name: None for lineup, _ in blocks for name in lineup})
    seating = [[names.index(name) for name in lineup] for lineup, _ in blocks]
    return names, np.repeat(seating, [count for _, count in blocks], axis=0)


def _groups(blocks: Blocks, learners: set[str]) -> list[Blocks]:
    """The blocks, split as finely as leaves each learner in one group."""
    leader = {name: name for name in learners}
    seated = [[name for name in lineup if name in learners] for lineup, _ in blocks]
    for names in seated:
        met = {leader[name] for name in names}
        leader = {name: min(met) if first in met else first for name, first in leader.items()}
    groups: dict[str, list[tuple[Lineup, int]]] = {}
    for block, names in zip(blocks, seated, strict=True):
        groups.setdefault(leader[names[0]] if names else "", []).append(block)
    return list(groups.values())
