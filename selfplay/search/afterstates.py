"""Choosing a move by the value of its afterstate: the position just after it, before any luck.

A turn may be several moves of one seat, as in backgammon. Then they are all tried, up to a depth.
"""

from collections.abc import Callable

import numpy as np

from selfplay.base.arrays import Array, distinct_rows, kernel
from selfplay.rules.task import OVER, Task

#: (afterstates [n], the seats that moved [n], the turns there [n]) -> those seats' values [n]
Evaluate = Callable[[Array, Array, Array], Array]


def action_values(
    task: Task, states: Array, seats: Array, legal: Array, evaluate: Evaluate, depth: int
) -> tuple[Array, Array]:
    """For the movers `seats` [n], each action's value [n, actions]; minus infinity if illegal.

    Also gives whether [n] `depth` moves left some turn unfinished.
    """
    rows, actions = np.nonzero(legal)
    movers = seats[rows]
    children = states.take(rows, axis=0)
    rewards, turns = task.branch(children, actions[:, None].copy(), np.random.default_rng(0))
    first, which = distinct_states(children, movers)  # moves often commute
    values, cut_short = _values(
        task, children.take(first, axis=0), movers[first], turns[first], evaluate, depth - 1
    )
    table = np.full(legal.shape, -np.inf, np.float32)
    table[rows, actions] = rewards[np.arange(len(rows)), movers] + values[which]
    return table, np.bincount(rows, cut_short[which], len(states)) > 0


def _values(
    task: Task, states: Array, movers: Array, turns: Array, evaluate: Evaluate, depth: int
) -> tuple[Array, Array]:
    """Of afterstates [n], where the mover may make `depth` more moves; and which are cut short."""
    values = np.zeros(len(states), np.float32)
    cut_short = turns == movers
    goes_on = cut_short & (depth > 0)
    leaves = np.flatnonzero(~goes_on & (turns != OVER))
    if len(leaves):
        values[leaves] = evaluate(states.take(leaves, axis=0), movers[leaves], turns[leaves])
    inner = np.flatnonzero(goes_on)
    if len(inner):
        waiting = states.take(inner, axis=0)
        legal = task.legal(waiting, movers[inner])
        table, cut_short[inner] = action_values(
            task, waiting, movers[inner], legal, evaluate, depth
        )
        values[inner] = table.max(1)
    return values, cut_short


def distinct_states(states: Array, seats: Array) -> tuple[Array, Array]:
    """As `distinct_rows`, for states together with a seat each."""
    if states.dtype.hasobject:  # an outside environment's have no bytes to compare
        return np.arange(len(states)), np.arange(len(states))
    return distinct_rows(_keys(states.reshape(len(states), -1).view(np.uint8), seats))


@kernel
def _keys(state_bytes: Array, seats: Array) -> Array:
    """The bytes and then the seat, filled up to whole float32 numbers."""
    size = state_bytes.shape[1]
    keys = np.zeros((len(seats), 4 * (size // 4 + 1)), np.uint8)
    for row in range(len(seats)):
        for at in range(size):
            keys[row, at] = state_bytes[row, at]
        keys[row, size] = seats[row]
    return keys.view(np.float32)
