"""How pieces move, and how moves are numbered: `plane * 64 + square`, as the mover sees the board.

The square is the one that the piece leaves. Planes 0 to 55 are seven distances in each of eight
directions, and 56 to 63 are the knight's jumps. A promotion is written as a pawn's step that is too
long for the board: of two squares for a queen, three for a rook, four for a bishop and five for a
knight.
"""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.chess.state import (
    BISHOP,
    KING,
    KNIGHT,
    LETTERS,
    MIRROR,
    PAWN,
    QUEEN,
    ROOK,
    SQUARES,
    square_name,
)

ACTIONS = 64 * SQUARES
OFF_BOARD = -1

# Directions, as (ranks up, files to the right).
STRAIGHT = [(1, 0), (0, 1), (-1, 0), (0, -1)]
DIAGONAL = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
JUMPS = [(2, 1), (1, 2), (-1, 2), (-2, 1), (-2, -1), (-1, -2), (1, -2), (2, -1)]
VECTORS = STRAIGHT + DIAGONAL + JUMPS
DIRECTIONS = len(VECTORS)
UP, RIGHT, LEFT, UP_RIGHT, UP_LEFT = 0, 1, 3, 4, 5
PROMOTIONS_BY_DISTANCE = {2: QUEEN, 3: ROOK, 4: BISHOP, 5: KNIGHT}

#: [directions]: what one step adds to a square, and the plane of a move of one step.
STEPS = np.array([8 * up + right for up, right in VECTORS], np.int16)
FIRST_PLANES = np.array([*range(0, 56, 7), *range(56, 64)], np.int16)


def action_of(square: int, direction: int, distance: int) -> int:
    return (int(FIRST_PLANES[direction]) + distance - 1) * SQUARES + square


def _ranges() -> Array:
    ranges = np.zeros((KING + 1, DIRECTIONS), np.int16)
    ranges[PAWN, [UP_RIGHT, UP_LEFT]] = 1
    ranges[KNIGHT, 8:] = 1
    ranges[BISHOP, 4:8] = 7
    ranges[ROOK, :4] = 7
    ranges[QUEEN, :8] = 7
    ranges[KING, :8] = 1
    return ranges


def _room() -> Array:
    room = np.zeros((SQUARES, DIRECTIONS), np.int16)
    for square, direction in np.ndindex(room.shape):
        rank, file = divmod(square, 8)
        up, right = VECTORS[direction]
        for distance in range(1, RANGES[:, direction].max() + 1):
            if 0 <= rank + distance * up < 8 and 0 <= file + distance * right < 8:
                room[square, direction] = distance
    return room


def _meanings() -> tuple[Array, Array]:
    targets = np.full(ACTIONS, OFF_BOARD, np.int16)
    promotions = np.zeros(ACTIONS, np.int16)
    for square, direction in np.ndindex(ROOM.shape):
        for distance in range(1, ROOM[square, direction] + 1):
            targets[action_of(square, direction, distance)] = square + distance * STEPS[direction]
        if square // 8 == 6 and direction in (UP, UP_RIGHT, UP_LEFT) and ROOM[square, direction]:
            for distance, piece in PROMOTIONS_BY_DISTANCE.items():
                action = action_of(square, direction, distance)
                targets[action] = square + STEPS[direction]
                promotions[action] = piece
    return targets, promotions


#: [pieces, directions]: how many steps away a piece attacks.
RANGES = _ranges()
#: [squares, directions]: how many steps stay on the board.
ROOM = _room()
#: [actions]: the square that an action reaches, and the piece that it promotes to, if any.
TARGETS, PROMOTIONS = _meanings()


def uci(seat: int, action: int) -> str:
    """An action that leaves the board is never legal, and is called by its number."""
    if TARGETS[action] == OFF_BOARD:
        return str(action)
    mirror = MIRROR if seat == 1 else 0
    origin = square_name((action % SQUARES) ^ mirror)
    target = square_name(TARGETS[action] ^ mirror)
    promotion = LETTERS[PROMOTIONS[action]] if PROMOTIONS[action] else ""
    return origin + target + promotion
