"""How long and how wide a game is, measured by random play."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from selfplay.base.arrays import Array, Generator, sample
from selfplay.rules.outcomes import Rivalry
from selfplay.rules.turns import EVERYONE, OVER
from selfplay.rules.units import Units

if TYPE_CHECKING:
    from selfplay.rules.task import Task

GAMES = 64
SLOW_GAMES = 8  # where games are stepped in Python, one at a time
MOST_STEPS = 1000  # a game that is still going then counts as that long
SEVERAL_GAMES = 3  # too many to end with the same action by accident


@dataclass(frozen=True)
class Profile:
    """What random games show. A step is one decision, or one joint decision of all seats."""

    length: float  # the mean number of steps in a game
    longest: int  # the most steps in any of them
    branching: float  # the mean number of legal moves; for vector actions, of open outputs
    closing_action: int | None = None  # the only one seen to end a game early, such as a pass
    #: Of a random game's moves, in nats. It is at most the logarithm of the number of games.
    entropy: float = field(default=0.0, compare=False)
    units: Units = field(default=Units(), compare=False)
    rivalry: Rivalry = field(default=Rivalry(), compare=False)


def measure(task: Task) -> Profile:
    """Play random games on a fixed seed, so that a game always gets the same profile."""
    spec = task.spec
    rng = np.random.default_rng(0)
    games = SLOW_GAMES if spec.slow else GAMES
    states = task.start(games)
    turns = task.turn(states)
    games_going: list[int] = []  # at each step
    legal_counts: list[int] = []  # at each decision
    endings: list[Array] = []  # at each step, the moves [games, ...] that ended a game
    rewards: list[Array] = []  # at each step, and at each step of chance
    extremes = np.zeros((0, spec.inputs), np.float32)  # the least and the most of each input
    live = np.arange(games)
    returns = np.zeros((games, spec.seats))

    for _ in range(min(spec.max_steps, MOST_STEPS)):
        rewards.append(np.zeros((len(states), spec.seats), np.float32))
        task.settle(states, turns, rewards[-1], rng)
        returns[live] += rewards[-1]
        live = live[turns > OVER]
        states = states[turns > OVER]
        turns = turns[turns > OVER]
        if not len(states):
            break
        games_going.append(len(states))
        rows, seats = _movers(turns, spec.seats)
        observations, legal = task.observe(states[rows], seats)
        seen = np.concatenate([extremes, observations])
        extremes = np.array([seen.min(0), seen.max(0)])
        if not legal.any(1).all():
            break  # a fault in the rules, which the first rollout reports with its place
        legal_counts += legal.sum(1).tolist()
        actions = _random_actions(task, legal, rng)
        width = spec.seats if spec.simultaneous else 1
        moves = np.zeros((len(states), width, *actions.shape[1:]), actions.dtype)
        moves[rows, np.where(turns[rows] == EVERYONE, seats, 0)] = actions
        paid, turns = task.apply(states, moves)
        rewards.append(paid)
        returns[live] += paid
        endings.append(moves[turns == OVER])

    rewards.append(np.zeros((len(states), spec.seats), np.float32))
    task.settle(states, turns, rewards[-1], rng)  # chance still finishes the last step
    returns[live] += rewards[-1]

    branching = sum(legal_counts) / max(1, len(legal_counts))
    # The longest games may have met a limit, which any move can reach.
    closing_action = _closing_action([move for step in endings[:-1] for move in step])
    entropy = float(np.log(legal_counts).sum()) / games
    units = Units.of(spec, extremes, np.concatenate(rewards))
    length = sum(games_going) / games
    rivalry = Rivalry.of(returns)
    return Profile(length, len(games_going), branching, closing_action, entropy, units, rivalry)


def _closing_action(last_moves: list[Array]) -> int | None:
    """The action that all of several games ended with, if there is one."""
    if len(last_moves) < SEVERAL_GAMES or last_moves[0].shape != (1,):  # joint moves or vectors
        return None
    actions = np.unique(last_moves)
    return int(actions[0]) if len(actions) == 1 else None


def _movers(turns: Array, seats: int) -> tuple[Array, Array]:
    """The row and the seat of each decision that is due."""
    due = (turns[:, None] == np.arange(seats)) | (turns[:, None] == EVERYONE)
    rows, movers = np.nonzero(due)
    return rows, movers.copy()  # compiled games take contiguous arrays


def _random_actions(task: Task, legal: Array, rng: Generator) -> Array:
    if task.spec.controls:
        return task.spec.controls.uniform(legal, rng)[0]
    return sample(legal, rng)
