"""Finds out whether a game's actions lie on its board, and in what order, from random games.

If an action belongs to a cell, what stands on that cell says much about whether it is legal: a
stone goes only on an empty point, and a move only starts from one's own piece.
"""

from itertools import product
from weakref import WeakKeyDictionary

import numpy as np
import torch

from selfplay.base.arrays import Array
from selfplay.networks.heads import Board, FromTo, Head, OnTheBoard, PerCell
from selfplay.players.simple import RandomPlayer
from selfplay.rollouts.rollout import rollout
from selfplay.rules.task import Task

GAMES, SLOW_GAMES = 16, 4
MOST_STEPS, MOST_POSITIONS = 200, 400
MOST_EXTRAS = 8  # actions that belong to no cell, such as a pass

_found: WeakKeyDictionary[Task, Head | None] = WeakKeyDictionary()


def fitting_head(task: Task) -> Head | None:
    """The head that fits how the game numbers its actions, if any does."""
    if task not in _found:
        _found[task] = _find_head(task)
    return _found[task]


def _find_head(task: Task) -> Head | None:
    spec = task.spec
    if len(spec.observation) != 3 or spec.controls:
        return None
    board = spec.observation[1], spec.observation[2]
    cells = board[0] * board[1]
    kinds, extras = divmod(spec.actions, cells)
    if not kinds or extras > MOST_EXTRAS:
        return None

    planes, legal = _random_positions(task)
    layouts = [
        PerCell(kinds_together=a, extras_first=b, by_columns=c, from_bottom=d)
        for a, b, c, d in product((False, True), repeat=4)
        if (kinds > 1 or not a) and (extras or not b)
    ]
    fits = [_explained(planes, legal[:, actions_by_cell(h, board, spec.actions)]) for h in layouts]
    best = layouts[int(np.argmax(fits))]
    # A whole board that fills up explains a little of any action, wherever that belongs.
    shuffled = np.random.default_rng(0).permutation(actions_by_cell(best, board, spec.actions))
    if max(fits) <= 2 * _explained(planes, legal[:, shuffled]):
        return None
    if kinds == cells and best.kinds_together:
        return FromTo(**best.model_dump(include=set(OnTheBoard.model_fields)))
    return best


def _random_positions(task: Task) -> tuple[Array, Array]:
    """Observations [n, cells, planes] and legal moves [n, actions], each less its mean."""
    spec, rng = task.spec, np.random.default_rng(0)
    lineups = np.zeros((SLOW_GAMES if spec.slow else GAMES, spec.seats), np.int64)
    played = rollout(task, [RandomPlayer()], lineups, rng, record=[0], steps=MOST_STEPS)
    experience = played.experience(0)
    rows = rng.permutation(experience.played)[:MOST_POSITIONS]
    planes = experience.observations[rows].reshape(len(rows), spec.observation[0], -1)
    planes = planes.transpose(0, 2, 1)
    legal = experience.legal[rows].astype(np.float32)
    planes = planes - planes.mean(0)
    planes /= np.abs(planes).max((0, 1)) + 1e-30  # whatever their units
    return planes, legal - legal.mean(0)


def actions_by_cell(head: PerCell, board: Board, actions: int) -> Array:
    """[cells, kinds]: the actions that `head` reads from each cell."""
    cells = board[0] * board[1]
    kinds = actions // cells
    labels = torch.full((1, cells, head.channels(board, actions)), -1.0)
    labels[0, :, :kinds] = torch.arange(cells * kinds).view(cells, kinds)
    read = head.read(labels, board, actions)[0].numpy()
    return np.argsort(read)[-cells * kinds :].reshape(cells, kinds)


def _explained(planes: Array, legal: Array) -> float:
    """The variance of `legal` [n, cells, kinds] that is linear in each cell's planes."""
    inputs = planes.reshape(-1, planes.shape[2])
    products = inputs.T @ legal.reshape(len(inputs), -1)
    weights = np.linalg.lstsq(inputs.T @ inputs, products, rcond=1e-5)[0]
    return float((weights * products).sum())
