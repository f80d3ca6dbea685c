"""Lets both seats of an OpenSpiel board game find their own pieces in the same planes.

Most of those games show everyone the same board, by colour. One network would then have to learn
each pattern twice. A plane is a seat's own if only that seat's moves put anything on it.
"""

from typing import Any

import numpy as np

from selfplay.base.arrays import Array

MOVES = 300  # of random play


def plane_orders(game: Any, shape: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
    """For each seat, the order of its planes; nothing if they agree, or cannot be paired off."""
    if len(shape) != 3 or game.num_players() != 2 or game.get_type().dynamics.name != "SEQUENTIAL":
        return ()
    filled = _planes_filled(game, shape)
    first, second = (np.flatnonzero(filled[s, s] & ~filled[s, 1 - s]) for s in (0, 1))
    if not len(first) or len(first) != len(second) or set(first) & set(second):
        return ()
    order = np.arange(shape[0])
    order[first] = second
    order[second] = first
    return tuple(range(shape[0])), tuple(order.tolist())


def _planes_filled(game: Any, shape: tuple[int, ...]) -> Array:
    """bool [observer, mover, planes]: whether a move has added to a part of the plane."""
    rng = np.random.default_rng(0)
    filled = np.zeros((2, 2, shape[0]), bool)
    state = game.new_initial_state()
    for _ in range(MOVES):
        if state.is_terminal():
            state = game.new_initial_state()
        mover = state.current_player()
        before = _boards(state, shape)
        state.apply_action(int(rng.choice(state.legal_actions())))
        if mover >= 0:
            added = _boards(state, shape) > before
            filled[:, mover] |= added.any(2) & ~added.all(2)  # all of it may say whose turn it is
    return filled


def _boards(state: Any, shape: tuple[int, ...]) -> Array:
    """[observer, planes, cells]"""
    return np.reshape([state.observation_tensor(seat) for seat in (0, 1)], (2, shape[0], -1))
