"""Where a stone may be played: on an empty point, without suicide, and to make a new board."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.go.board import (
    CHAIN,
    COLOUR,
    EMPTY,
    FIELDS,
    LOG_END,
    PLAYABLE,
    board_end,
    liberties,
    neighbours,
    opponent,
    points,
    touches,
)

# The hash of a set of points is the exclusive or of their keys. Every point is below 2**11, and so
# is the exclusive or of any points.
KEYS = np.random.default_rng(0).integers(-(2**63), 2**63, 2**11)


def mark_playable(state: Array, colour: int) -> None:
    for point in points(state):
        is_empty = state[point + COLOUR] == EMPTY
        state[point + PLAYABLE] = is_empty and would_live(state, point, colour)
    forbid_repetition(state, colour)


def would_live(state: Array, point: int, colour: int) -> bool:
    """Whether a stone on this empty point would have a liberty, once it had made its captures."""
    for neighbour in neighbours(state, point):
        found = state[neighbour + COLOUR]
        if found == EMPTY:
            return True
        if found == colour and liberties(state, neighbour) > 1:
            return True
        if found == opponent(colour) and liberties(state, neighbour) == 1:
            return True
    return False


def forbid_repetition(state: Array, colour: int) -> None:
    """Positional superko, in one walk back through the log.

    A move can bring back an earlier board only if the mover's stones there differ from the present
    ones in one point, which is then the move. It does so if it captures just those of the
    opponent's stones that differ.
    """
    own_hash = 0  # of the points where the mover's stones differ between then and now
    other_hash = 0
    move = 0  # the exclusive or of the mover's points that differ: if there is one, that point
    for entry in range(state[LOG_END] - 1, board_end(state) - 1, -1):
        ends_a_move = state[entry] > 0
        differs_in_one = ends_a_move and own_hash == KEYS[move]
        if differs_in_one and other_hash == hash_of_captures(state, move, colour):
            state[move + PLAYABLE] = False
        stone = abs(state[entry])
        stone_colour = stone % FIELDS
        point = stone - stone_colour
        if stone_colour == colour:
            own_hash ^= KEYS[point]
            move ^= point
        else:
            other_hash ^= KEYS[point]


def hash_of_captures(state: Array, move: int, colour: int) -> int:
    captured = 0
    for point in points(state):
        in_atari = state[point + COLOUR] == opponent(colour) and liberties(state, point) == 1
        if in_atari and touches(state, move, state[point + CHAIN]):
            captured ^= KEYS[point]
    return captured
