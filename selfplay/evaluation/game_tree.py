"""A small game's whole tree, in sequence form: what exact best responses are computed on."""

from dataclasses import dataclass

import numpy as np

from selfplay.base.arrays import Array, fingerprints
from selfplay.base.errors import SelfplayError
from selfplay.rules.task import CHANCE, EVERYONE, OVER, Task


class TreeTooLargeError(SelfplayError):
    pass


@dataclass(frozen=True)
class Choices:
    """One seat's information sets: everything that it can tell apart, given perfect recall.

    The seat's sequence of moves is numbered 0 while empty, and 1 + i * actions + a after action
    a at set i.
    """

    states: Array  # [sets]: one state from each
    observations: Array
    legal: Array
    parents: Array  # [sets]: the sequence that leads to each
    depths: Array  # [sets]: the seat's earlier decisions
    leaves: Array  # [leaves]: the seat's sequence at each end of the game


@dataclass(frozen=True)
class GameTree:
    task: Task
    seats: list[Choices]
    payoffs: Array  # [leaves, seats]: returns, times the probability of the chance moves


@dataclass(frozen=True)
class _Level:
    states: Array
    turns: Array
    rewards: Array  # [nodes, seats], paid on the way here
    parents: Array  # [nodes], in the level above
    moves: Array  # [nodes, seats], as for `Task.apply`
    odds: Array  # [nodes]: of the move that led here, if it was chance's


def game_tree(task: Task) -> GameTree:
    """Refuses promptly if the tree has more nodes than the game's `tree_limit`."""
    levels, seats = _levels(task), task.spec.seats
    odds, returns, payoffs = np.ones(1), np.zeros((1, seats)), []
    for level in levels:
        odds, returns = odds[level.parents] * level.odds, returns[level.parents] + level.rewards
        payoffs.append((odds[:, None] * returns)[level.turns <= OVER])
    return GameTree(task, [_choices(task, levels, s) for s in range(seats)], np.vstack(payoffs))


def _levels(task: Task) -> list[_Level]:
    seats, start, first = task.spec.seats, task.start(1), np.zeros(1, np.int64)
    nothing = np.zeros((1, seats), np.int64)
    levels = [_Level(start, task.turn(start), nothing, first, nothing, np.ones(1))]
    room, unused = task.spec.tree_limit, np.random.default_rng(0)
    while len(parents := np.flatnonzero(levels[-1].turns > OVER)):
        above = levels[-1]
        moves, odds = np.zeros((len(parents), seats), np.int64), np.ones(len(parents))
        for column in range(seats if task.spec.simultaneous else 1):
            # Any node that is left has a child, so this also bounds the memory for the options.
            if len(parents) > room:
                break
            weights = _options(task, above.states[parents], above.turns[parents], column)
            if np.count_nonzero(weights) > room:
                room = -1
                break
            rows, chosen = np.nonzero(weights)
            parents, moves, odds = parents[rows], moves[rows], odds[rows] * weights[rows, chosen]
            moves[:, column] = chosen
        if (room := room - len(parents)) < 0:
            limit = task.spec.tree_limit
            why = (
                f"more than {limit:,} histories, too many"
                if limit
                else "no tree that is small enough"
            )
            raise TreeTooLargeError(
                f"{task.name} has {why} to solve exactly; "
                "measure the player against a baseline with `selfplay match`"
            )
        states = above.states[parents]
        rewards, turns = task.branch(states, moves, unused)
        levels.append(_Level(states, turns, rewards, parents, moves, odds))
    return levels


def _options(task: Task, states: Array, turns: Array, column: int) -> Array:
    """[nodes, width]: weights of what may stand in one column of a move."""
    spec = task.spec
    weights = np.zeros((len(states), max(spec.actions, spec.chance_outcomes)), np.float32)
    movers = np.where(turns == EVERYONE, column, turns if column == 0 else OVER)
    if (acting := movers >= 0).any():
        weights[acting, : spec.actions] = task.observe(states[acting], movers[acting])[1]
    if (dice := movers == CHANCE).any():
        weights[dice, : spec.chance_outcomes] = task.chance(states[dice])
    weights[movers == OVER, 0] = 1
    return weights


def _choices(task: Task, levels: list[_Level], seat: int) -> Choices:
    actions = task.spec.actions
    numbers: dict[int, int] = {}  # a set's number, by its hash; one set can span several levels
    sets, leaves = [], []
    sequences, depths, entered = np.zeros(1, np.int64), np.zeros(1, np.int64), np.full(1, -1)
    together = np.zeros(1, np.bool_)
    for level in levels:
        above = entered[level.parents]
        move = np.where(together[level.parents], level.moves[:, seat], level.moves[:, 0])
        sequences = np.where(above >= 0, 1 + above * actions + move, sequences[level.parents])
        depths = depths[level.parents] + (above >= 0)
        leaves.append(sequences[level.turns <= OVER])

        together = level.turns == EVERYONE
        rows = np.flatnonzero(together | (level.turns == seat))
        seen, legal = task.observe(level.states[rows], np.full(len(rows), seat))
        known = np.hstack([seen, legal, sequences[rows, None]], dtype=np.float32)
        keys, first, which = np.unique(fingerprints(known), return_index=True, return_inverse=True)
        before = len(numbers)
        ids = np.array([numbers.setdefault(key, len(numbers)) for key in keys.tolist()], np.int64)
        new = first[ids >= before]
        at = rows[new]
        sets.append((level.states[at], seen[new], legal[new], sequences[at], depths[at]))
        entered = np.full(len(level.turns), -1)
        entered[rows] = ids[which]
    states, observations, masks, parents, counts = map(np.concatenate, zip(*sets, strict=True))
    return Choices(states, observations, masks, parents, counts, np.concatenate(leaves))
