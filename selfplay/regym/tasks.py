"""Regym's task: a game that plays episodes between agents."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
from tqdm import tqdm

from selfplay.adapters.adapt import LIBRARIES
from selfplay.adapters.make import make_task
from selfplay.base.arrays import Generator
from selfplay.base.errors import SelfplayError
from selfplay.methods.legacy import spellings
from selfplay.regym.own_agents import is_own
from selfplay.regym.trajectories import Trajectory
from selfplay.regym.twins import TWINS
from selfplay.rollouts.rollout import rollout
from selfplay.rules import task as core
from selfplay.rules.task import Move

if TYPE_CHECKING:
    from selfplay.regym.agents import Agent


class EnvType(Enum):
    SINGLE_AGENT = "single-agent"
    MULTIAGENT_SIMULTANEOUS_ACTION = "multiagent-simultaneous"
    MULTIAGENT_SEQUENTIAL_ACTION = "multiagent-sequential"


class Task:
    """`core` is the selfplay task. `rng` is the source of all luck in whatever is given this."""

    def __init__(self, name: str, task: core.Task, make_env: Callable[[], Any]) -> None:
        self.name = name
        self.core = task
        self._make_env = make_env
        self.env_type = EnvType(spellings.env_type(task.spec))
        self.num_agents = task.spec.seats
        self.action_dim = task.spec.actions
        self.total_episodes_run = 0
        self.extended_agents: dict[int, Agent] = {}  # by seat
        _tasks.add(self)
        # Regym's programs seed numpy's global generator, and expect that to be enough.
        self.rng: Generator = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002

    @cached_property
    def env(self) -> Any:
        """A gym environment of this game, for the caller's own use."""
        return self._make_env()

    @property
    def observation_dim(self) -> int | tuple[int, ...]:
        shape: tuple[int, ...] = np.shape(self.example()[0])
        return shape[0] if len(shape) == 1 else shape

    def example(self) -> Sequence[Any]:
        """A batch of one observation, in the gym game's own form."""
        states = self.core.start(1)
        rewards = np.zeros((1, self.num_agents), np.float32)
        self.core.settle(states, self.core.turn(states), rewards, np.random.default_rng(0))
        return self.core.native(states, np.zeros(1, np.int64))

    def env_after(self, moves: Sequence[Move]) -> Any:
        """A new gym environment in which `moves` have been played."""
        spec = self.core.spec
        luck = SelfplayError(f"{self.name} has luck, so no agent can be given a copy of it")
        if spec.has_chance and not spec.seeded:
            raise luck
        env = self._make_env()
        seen = env.reset()
        for move in moves[1:] if spec.seeded else moves:
            seen = env.step(list(move) if isinstance(move, tuple) else move)[0]
        expected = self.core.native(self.core.replay(moves).state, np.zeros(1, np.int64))[0]
        if not np.array_equal(seen[0] if self.num_agents > 1 else seen, expected):
            raise luck
        return env

    def extend_task(self, agents: Mapping[int, Agent], force: bool = False) -> None:
        """Seat `agents` for good. The lists that `run_episodes` gets then fill the other seats."""
        if self.num_agents < 2 or not agents.keys() <= set(range(self.num_agents)):
            raise SelfplayError(f"{self.name} has no seats {list(agents)} to give to others")
        if not force and agents.keys() & self.extended_agents.keys():
            raise SelfplayError("one of those seats is taken; give force=True to replace its agent")
        self.extended_agents.update(agents)

    def run_episode(
        self, agent_vector: Sequence[Agent], training: bool, render_mode: str = ""
    ) -> Trajectory:
        """With any `render_mode`, the game is printed once it is over."""
        [trajectory] = self.run_episodes(agent_vector, 1, 1, training)
        position = self.core.replay()
        for move in trajectory.moves if render_mode else ():
            position = position.play(move)
            print(self.core.text(position.state[0], None) or position, end="\n\n")
        return trajectory

    def run_episodes(
        self,
        agent_vector: Sequence[Agent],
        num_episodes: int,
        num_envs: int = -1,
        training: bool = False,
        show_progress: bool = False,
    ) -> list[Trajectory]:
        """`num_envs` games are played at once; -1 leaves that to us."""
        if num_episodes < 1 or (num_envs < 1 and num_envs != -1):
            raise SelfplayError(
                "num_episodes must be 1 or more, and so must num_envs unless it is -1"
            )
        by_seat = self._by_seat(agent_vector)
        agents = list({id(agent): agent for agent in by_seat}.values())
        lineup = [agents.index(agent) for agent in by_seat]
        seated = [agent._seated(self, training) for agent in agents]
        learning = [at for at, agent in enumerate(agents) if training and agent.training]
        watched = range(len(agents)) if any(seated[at].watches for at in learning) else learning
        size = 16 if learning else 256  # a learner should not lag far behind its games
        if any(map(is_own, agents)):  # which may remember the game that it is in
            size = 1
        elif num_envs > 0:
            size = num_envs

        trajectories: list[Trajectory] = []
        for done in tqdm(range(0, num_episodes, size), self.name, disable=not show_progress):
            games = min(size, num_episodes - done)
            players = [a.actor(0) if at in learning else a.player() for at, a in enumerate(seated)]
            for player in players:
                player.check(self.core)
            episodes = rollout(self.core, players, np.tile(lineup, (games, 1)), self.rng, watched)
            for at in set(learning) & set(episodes.decisions):
                seated[at].learn(episodes.experience(at), 0)
            trajectories += Trajectory.all_of(self.core, episodes)
            self.total_episodes_run += games
        return trajectories

    def _by_seat(self, agent_vector: Sequence[Agent]) -> list[Agent]:
        needed = self.num_agents - len(self.extended_agents)
        if len(agent_vector) != needed:
            raise SelfplayError(f"{self.name} needs {needed} agent(s), got {len(agent_vector)}")
        agents = list(agent_vector)
        for seat, agent in sorted(self.extended_agents.items()):
            agents.insert(seat, agent)
        return agents


_tasks: WeakSet[Task] = WeakSet()


def task_of(env: Any) -> Task:
    """A task itself, the one whose `env` this is, or a new one for any other gym environment."""
    if isinstance(env, Task):
        return env
    known = next((task for task in _tasks if vars(task).get("env") is env), None)
    if known:
        return known
    adapted = make_task(env)
    return Task(adapted.name, adapted, lambda: copy.deepcopy(env))


def generate_task(
    env_name: str,
    env_type: EnvType | str = EnvType.SINGLE_AGENT,
    wrappers: Sequence[Callable[[Any], Any]] = (),
    **env_kwargs: Any,
) -> Task:
    """A gym game by its id, inside `wrappers` in order; keywords go to the game."""
    kind = EnvType(env_type).value
    twin = TWINS.get(env_name)

    def make_env() -> Any:
        env = LIBRARIES["gym"](env_name)(**env_kwargs)
        for wrap in wrappers:
            env = wrap(env)
        return env

    if twin and not wrappers and env_kwargs.keys() <= inspect.signature(twin).parameters.keys():
        task: core.Task = twin(**env_kwargs)
    else:
        settings: dict[str, Any] = {"wrappers": list(wrappers), "env": env_kwargs}
        # One agent is the default, so it is no statement about the game.
        settings |= {} if kind == "single-agent" else {"env_type": kind}
        task = make_task(f"gym:{env_name}", **{k: v for k, v in settings.items() if v})
    actual = spellings.env_type(task.spec)
    if actual != kind:
        raise SelfplayError(f"{env_name} needs env_type=EnvType.{EnvType(actual).name}")
    return Task(env_name, task, make_env)
