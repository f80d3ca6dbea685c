"""Regym's task: a game that plays episodes between agents."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.adapters.adapt import LIBRARIES
from selfplay.adapters.make import make_task
from selfplay.base.arrays import Generator
from selfplay.base.errors import SelfplayError
from selfplay.methods.legacy import spellings
from selfplay.regym.trajectories import Trajectory
from selfplay.regym.twins import TWINS
from selfplay.rollouts.rollout import rollout
from selfplay.rules import task as core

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

    def run_episode(self, agent_vector: Sequence[Agent], training: bool) -> Trajectory:
        return self.run_episodes(agent_vector, 1, 1, training)[0]

    def run_episodes(
        self,
        agent_vector: Sequence[Agent],
        num_episodes: int,
        num_envs: int = -1,
        training: bool = False,
    ) -> list[Trajectory]:
        """`num_envs` games are played at once; -1 leaves that to us."""
        if len(agent_vector) != self.num_agents:
            raise SelfplayError(
                f"{self.name} needs {self.num_agents} agent(s), got {len(agent_vector)}"
            )
        if num_episodes < 1 or (num_envs < 1 and num_envs != -1):
            raise SelfplayError(
                "num_episodes must be 1 or more, and so must num_envs unless it is -1"
            )
        agents = list({id(agent): agent for agent in agent_vector}.values())
        lineup = [agents.index(agent) for agent in agent_vector]
        learning = [at for at, agent in enumerate(agents) if training and agent.training]
        watched = range(len(agents)) if any(agents[at].watches for at in learning) else learning
        usual_size = 16 if learning else 256  # a learner should not lag far behind its games
        size = num_envs if num_envs > 0 else usual_size
        trajectories: list[Trajectory] = []
        while len(trajectories) < num_episodes:
            games = min(size, num_episodes - len(trajectories))
            players = [a.actor(0) if at in learning else a.player() for at, a in enumerate(agents)]
            for player in players:
                player.check(self.core)
            episodes = rollout(self.core, players, np.tile(lineup, (games, 1)), self.rng, watched)
            for at in set(learning) & set(episodes.decisions):
                agents[at].learn(episodes.experience(at), 0)
            trajectories += Trajectory.all_of(self.core, episodes)
        return trajectories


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
