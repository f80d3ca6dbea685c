"""Regym's functions that play games among given agents, and count who won."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.regym.agents import Agent
from selfplay.regym.tasks import Task, task_of
from selfplay.regym.trajectories import Trajectory
from selfplay.rules.outcomes import scores


def run_episode(
    env: Any, agent_vector: Agent | Sequence[Agent], training: bool, render_mode: str = ""
) -> Trajectory:
    """One game in `env`, which is a task or a gym environment such as `task.env`."""
    agents = [agent_vector] if isinstance(agent_vector, Agent) else agent_vector
    return task_of(env).run_episode(agents, training, render_mode)


def compute_winrates(trajectories: Sequence[Trajectory]) -> list[float]:
    """For each seat. A shared win is split."""
    return list(_shares(trajectories).mean(0).tolist())


def _shares(trajectories: Sequence[Trajectory]) -> Array:
    """[games, seats]"""
    won = scores(np.array([trajectory.cumulative_reward for trajectory in trajectories]))
    return np.asarray(won / won.sum(1, keepdims=True))


def play_multiple_matches(
    task: Task,
    agent_vector: Sequence[Agent],
    n_matches: int,
    keep_trajectories: bool = False,
    shuffle_agent_positions: bool = True,
) -> Array | tuple[Array, list[Trajectory]]:
    """Each agent's winrate, and perhaps the games. Agents that the task holds come last."""
    if task.num_agents < 2:
        raise SelfplayError(f"{task.name} is for one agent, so nobody wins it")
    shares, _, trajectories = _play(task, agent_vector, n_matches, shuffle_agent_positions)
    return (shares.mean(0), trajectories) if keep_trajectories else shares.mean(0)


def _play(
    task: Task, agents: Sequence[Agent], games: int, move_round: bool
) -> tuple[Array, Array, list[Trajectory]]:
    """The shares of the wins and the returns, each [games, agents], and the games."""
    if games < 1:
        raise SelfplayError(f"give 1 or more games, not {games}")
    free_seats = [seat for seat in range(task.num_agents) if seat not in task.extended_agents]
    turns = len(agents) if move_round else 1
    trajectories = []
    seats = []  # of each agent, in each game
    for turn, share in enumerate(np.array_split(np.arange(games), turns)):
        if len(share):
            trajectories += task.run_episodes([*agents[turn:], *agents[:turn]], len(share))
            seats += [[*np.roll(free_seats, turn), *sorted(task.extended_agents)]] * len(share)
    returns = np.array([trajectory.cumulative_reward for trajectory in trajectories])
    shares = _shares(trajectories) if task.num_agents > 1 else np.ones_like(returns)
    by_agent = np.arange(games)[:, None], np.array(seats)
    return shares[by_agent], returns[by_agent], trajectories


def benchmark_agents_on_tasks(
    tasks: Sequence[Task],
    agents: Sequence[Agent],
    num_episodes: int,
    keep_cumulative_rewards: bool = False,
    populate_all_agents: bool = False,
) -> list[float] | tuple[list[float], list[float]]:
    """For each task, the first agent's winrate, and perhaps its mean return.

    In tasks for one agent, the mean return stands in for the winrate.
    """
    if len({task.num_agents > 1 for task in tasks}) > 1:
        raise SelfplayError("the tasks must all be for one agent, or all for several")
    if populate_all_agents and len(agents) != 1:
        raise SelfplayError(f"populate_all_agents takes one agent, not {len(agents)}")
    winrates = []
    rewards = []
    for task in tasks:
        copies = task.num_agents - len(task.extended_agents) if populate_all_agents else 1
        shares, returns, _ = _play(task, list(agents) * copies, num_episodes, move_round=True)
        rewards.append(float(returns[:, 0].mean()))
        winrates.append(float(shares[:, 0].mean()) if task.num_agents > 1 else rewards[-1])
    return (winrates, rewards) if keep_cumulative_rewards else winrates
