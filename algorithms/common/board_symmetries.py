"""Finds the rotations and reflections of a board that a game has, but does not declare.

One holds if the images of random games are games too, which look alike and pay the same.
"""

from collections.abc import Callable

import numpy as np

from selfplay.algorithms.common.board_heads import actions_by_cell, fitting_head
from selfplay.base.arrays import Array, sample
from selfplay.networks.heads import FromTo, OnTheBoard, PerCell
from selfplay.rules.task import CHANCE, OVER, Symmetry, Task

GAMES, SLOW_GAMES = 64, 4
MOST_STEPS = 400

Turn = Callable[[Array], Array]
OF_ANY_BOARD: list[Turn] = [np.fliplr, np.flipud, np.flip]
OF_A_SQUARE: list[Turn] = [
    np.transpose,
    np.rot90,
    lambda grid: np.rot90(grid, -1),
    lambda grid: np.flip(grid).T,
]


def found_symmetries(task: Task) -> tuple[Symmetry, ...]:
    """Only where an action is one cell, or a pair of cells."""
    spec = task.spec
    head = fitting_head(task)
    if not isinstance(head, OnTheBoard) or spec.simultaneous or spec.seeded:
        return ()
    planes, rows, columns = spec.observation
    if not isinstance(head, FromTo) and spec.actions >= 2 * rows * columns:
        return ()
    grid = np.arange(rows * columns).reshape(rows, columns)
    inputs = np.arange(spec.inputs).reshape(planes, -1)
    candidates = []
    for turn in OF_ANY_BOARD + (OF_A_SQUARE if rows == columns else []):
        cells = turn(grid).ravel()
        candidates.append(Symmetry(inputs[:, cells].ravel(), _actions(task, head, cells)))
    return tuple(symmetry for symmetry in candidates if _holds(task, symmetry))


def _actions(task: Task, head: OnTheBoard, cells: Array) -> Array:
    """The order of the actions that goes with this order of the `cells`. Extra ones stay put."""
    _, rows, columns = task.spec.observation
    order = head.model_dump(include=set(OnTheBoard.model_fields))
    layout = PerCell(kinds_together=True, **order)
    by_cell = actions_by_cell(layout, (rows, columns), task.spec.actions)
    images = by_cell[cells]
    if isinstance(head, FromTo):
        observed = np.argsort(head.cell_order((rows, columns)))  # each cell's number as a target
        by_cell = by_cell[:, observed]
        images = by_cell[cells][:, cells]
    actions = np.arange(task.spec.actions)
    actions[by_cell] = images
    return actions


def _holds(task: Task, symmetry: Symmetry) -> bool:
    rng = np.random.default_rng(0)
    games = SLOW_GAMES if task.spec.slow else GAMES
    states, images = task.start(games), task.start(games)
    turns = task.turn(states)
    image_of_action = np.argsort(symmetry.actions)
    for _ in range(min(MOST_STEPS, 2 * task.spec.max_steps)):
        moves = np.zeros((len(states), 1), np.int64)
        rolling, deciding = np.flatnonzero(turns == CHANCE), np.flatnonzero(turns >= 0)
        if len(rolling):
            odds = task.chance(states[rolling])
            if not np.allclose(odds, task.chance(images[rolling])):
                return False
            moves[rolling, 0] = sample(odds, rng)
        mirrored = moves.copy()
        if len(deciding):
            seen, legal = task.observe(states[deciding], turns[deciding])
            seen_there, legal_there = task.observe(images[deciding], turns[deciding])
            looks_alike = np.array_equal(seen[:, symmetry.cells], seen_there)
            if not (looks_alike and np.array_equal(legal[:, symmetry.actions], legal_there)):
                return False
            moves[deciding, 0] = sample(legal, rng)
            mirrored[deciding] = image_of_action[moves[deciding]]

        rewards, turns = task.apply(states, moves)
        rewards_there, turns_there = task.apply(images, mirrored)
        if not (np.allclose(rewards, rewards_there) and np.array_equal(turns, turns_there)):
            return False
        going = turns > OVER
        states, images, turns = states[going], images[going], turns[going]
        if not len(states):
            break
    return True
