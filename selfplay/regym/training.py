"""Regym's training call. Its agent and scheme become plug-ins of the one training loop."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import PrivateAttr

from selfplay.algorithms.mcts import Unchanging
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.results import Lineup
from selfplay.methods import agent as core
from selfplay.methods.context import SchemeContext
from selfplay.methods.scheme import MAIN, Played, Scheme
from selfplay.players.player import Player
from selfplay.players.simple import RandomPlayer
from selfplay.regym.agents import Agent
from selfplay.regym.own_agents import is_own
from selfplay.regym.schemes import drawing_from
from selfplay.regym.tasks import Task
from selfplay.regym.trajectories import Trajectory
from selfplay.rollouts.episodes import Experience
from selfplay.store.loading import Source
from selfplay.training.loop import run_plan
from selfplay.training.plan import file_name, make_plan


def self_play_training(
    task: Task,
    training_agent: Agent,
    self_play_scheme: Any,
    target_episodes: int = 10,
    opci: int = 1,
    menagerie: list[Agent] | None = None,
    menagerie_path: Source = ".",
    initial_episode: int = 0,
    shuffle_agent_positions: bool = True,
    agent_position: int | None = None,
    show_progress: bool = False,
) -> tuple[list[Agent], Agent, list[Trajectory]]:
    """One game at a time: pick a seat, play, curate. The opponent changes every `opci` games."""
    if opci < 1 or task.num_agents < 2 or agent_position not in (None, *range(task.num_agents)):
        raise SelfplayError("self-play needs several seats, opci from 1, and a seat that exists")
    folder = Path(menagerie_path, file_name(f"{self_play_scheme.name}-{training_agent.name}"))
    folder.mkdir(parents=True, exist_ok=True)
    # A loaded agent that trains on is often one of the menagerie too, and that one stays as it is.
    past = [
        each.clone(training=False) if each is training_agent else each for each in menagerie or ()
    ]
    learner = _as_learner(training_agent, task)
    fixed = agent_position if agent_position is not None or shuffle_agent_positions else 0
    session = _Session(
        task, training_agent, learner, self_play_scheme, past, opci, fixed,
        lambda episode: str(folder / f"checkpoint_episode_{initial_episode + episode}.pt"),
    )  # fmt: skip
    options = {"episodes": target_episodes, "checkpoints": 1, "baselines": [], "benchmark_games": 1}
    options |= {"seed": int(task.rng.integers(2**31)), "threads": 1}
    # The caller's objects hold everything that lasts.
    with TemporaryDirectory() as scratch, drawing_from(task.rng):
        agent = _CallersAgent(games_per_iteration=1)
        scheme = _CallersScheme()
        plan = make_plan(task.core, agent, scheme, Path(scratch), options)
        agent._session = scheme._session = session
        run_plan(replace(plan, agents={MAIN: agent}, scheme=scheme), quiet=not show_progress)
    return session.menagerie, training_agent, session.trajectories


def _as_learner(agent: Agent, task: Task) -> core.Learner:
    """An agent that was loaded or cloned as a frozen one starts to train again."""
    if agent._built is None and not is_own(agent):
        agent.training = True
    elif not agent.training:
        warnings.warn(f"{agent.name} has training=False, so it learns nothing", stacklevel=3)
    return agent._seated(task, training=True)


@dataclass
class _Session:
    task: Task
    agent: Agent
    learner: core.Learner  # which plays and learns for it
    scheme: Any
    menagerie: list[Agent]
    opci: int
    fixed_seat: int | None
    save_path: Callable[[int], str]
    seat: int = 0
    trajectories: list[Trajectory] = field(default_factory=list)


class _CallersLearner(Unchanging):
    """The caller's agent. The scratch run has nothing of it to measure or to save."""

    def __init__(self, session: _Session | None) -> None:
        super().__init__(RandomPlayer())
        self.learner = session.learner if session else Unchanging(RandomPlayer())
        self.learns = bool(session and session.agent.training)
        self.watches = self.learner.watches

    def actor(self, progress: float) -> Player:
        return self.learner.actor(progress) if self.learns else self.learner.player()

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        return self.learner.learn(experience, progress) if self.learns else {}


class _CallersAgent(core.Agent):
    """Hands the training loop the caller's agent as its learner."""

    _session: _Session | None = PrivateAttr(None)

    def learner(self, setup: core.Setup) -> core.Learner:
        return _CallersLearner(self._session)


class _CallersScheme(Scheme):
    """Asks the caller's scheme for each game's opponents, and has it curate afterwards."""

    _session: _Session = PrivateAttr()

    def lineups(self, context: SchemeContext, games: int) -> list[tuple[Lineup, int]]:
        session = self._session
        guests = context.menagerie.guests
        seats = context.task.spec.seats
        if context.episodes % session.opci == 0:
            drawn = session.scheme.opponent_sampling_distribution(session.menagerie, session.agent)
            for at in range(seats - 1):
                guests[str(at)] = drawn[at % len(drawn)]._seated(session.task).player()
        fixed = session.fixed_seat
        session.seat = int(context.rng.integers(seats)) if fixed is None else fixed
        others = list(guests)
        return [((*others[: session.seat], MAIN, *others[session.seat :]), 1)]

    def update(self, context: SchemeContext, played: Played) -> None:
        session = self._session
        session.trajectories += Trajectory.all_of(context.task, played.episodes)
        session.task.total_episodes_run += 1
        session.menagerie = session.scheme.curator(
            session.menagerie, session.agent, session.trajectories[-1], session.seat,
            session.save_path(context.episodes),
        )  # fmt: skip
