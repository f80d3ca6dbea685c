"""A finished game as Regym's list of timesteps. They are rebuilt from its moves when first read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from selfplay.base.errors import SelfplayError
from selfplay.rollouts.episodes import Episodes
from selfplay.rules.task import CHANCE, EVERYONE, Move, Position, Task


@dataclass(frozen=True)
class Timestep:
    """Observations and rewards have an entry a player, unless there is only one."""

    t: int
    observation: Any
    action: Any
    reward: Any
    succ_observation: Any
    done: bool
    acting_agents: list[int]

    def __getitem__(self, index: int) -> Any:
        return (self.observation, self.action, self.reward, self.succ_observation, self.done)[index]


class Trajectory(Sequence[Timestep]):
    def __init__(self, task: Task, moves: list[Move], returns: list[float], length: int) -> None:
        self.moves = moves
        self.cumulative_reward = returns
        self._task = task
        self._length = length

    @staticmethod
    def all_of(task: Task, episodes: Episodes) -> list["Trajectory"]:
        games = episodes.games(), episodes.returns.tolist(), episodes.lengths.tolist()
        return [Trajectory(task, *game) for game in zip(*games, strict=True)]

    @property
    def winner(self) -> int:
        """The seat with the highest total reward, or -1 for a draw."""
        best = np.flatnonzero(np.equal(self.cumulative_reward, max(self.cumulative_reward)))
        return int(best[0]) if len(best) == 1 else -1

    def agent_specific_cumulative_reward(self, agent_i: int) -> float:
        if agent_i not in range(len(self.cumulative_reward)):
            raise SelfplayError(f"{self._task.name} has no seat {agent_i}; seats count from 0")
        return self.cumulative_reward[agent_i]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._timesteps[index]

    @cached_property
    def _timesteps(self) -> list[Timestep]:
        task = self._task
        seats = range(task.spec.seats)
        position = task.replay()
        stops: list[tuple[Position, Any, Move]] = []  # at each decision, and at the end
        for move in [*self.moves, None]:
            if position.player != CHANCE:
                seen = task.native(position.state.repeat(len(seats), 0), np.array(seats))
                stops.append((position, list(seen) if len(seats) > 1 else seen[0], move))
            position = position if move is None else position.play(move)
        if not (position.done and np.allclose(position.returns, self.cumulative_reward, atol=1e-3)):
            raise SelfplayError(f"{task.name} does not replay: it must draw its luck from its seed")
        steps = []
        for t, ((before, seen, move), (after, next_seen, _)) in enumerate(pairwise(stops)):
            paid = (after.totals - before.totals).tolist()
            together = before.player == EVERYONE
            acting = list(seats) if together else [before.player]
            actions = list(move) if together else [move]
            if task.coding:
                actions = list(map(task.coding.native, acting, actions))
            action = actions if together else actions[0]
            reward = paid if len(seats) > 1 else paid[0]
            steps.append(Timestep(t, seen, action, reward, next_seen, t == len(self) - 1, acting))
        return steps
