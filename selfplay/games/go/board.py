"""The state of a game of Go, and how a stone joins and captures chains."""

import numpy as np

from selfplay.base.arrays import Array

MAX_SIZE = 19
MOVES_PER_POINT = 3  # a game is scored as it stands after this many moves for each point

# The state is int16. It begins with these; a move is a point, or 0 for a pass or for none.
SIZE, DOUBLE_KOMI, TURN, MOVES, PASSES, LAST_MOVE, MOVE_BEFORE, LOG_END = range(8)
# Then comes the board, row by row, framed by edge points so that every point has four neighbours.
# A point is the index in the state of the first of its fields.
BOARD = 8
FIELDS = 4
COLOUR = 0
CHAIN = 1  # the point of the chain's newest stone, which stands for the chain
LIBERTIES = 2  # of the chain, kept at that stone only
PLAYABLE = 3  # whether the seat to move may play here
# Last comes the log, from which superko recovers earlier boards. It has `point + colour` for each
# stone played, and before that the negative of the same for each stone that it captured.

EMPTY, BLACK, WHITE, EDGE = 0, 1, 2, 4
NO_CHAIN = 0


def empty_board(size: int) -> Array:
    log_start = BOARD + FIELDS * (size + 2) * (size + 1)
    most_moves = MOVES_PER_POINT * size * size
    state = np.zeros(log_start + 2 * most_moves, np.int16)  # a stone is played, and captured once
    state[SIZE] = size
    state[LOG_END] = log_start
    state[BOARD + COLOUR : log_start : FIELDS] = EDGE
    grid(state, COLOUR)[:] = EMPTY
    grid(state, PLAYABLE)[:] = True
    return state


def grid(state: Array, field: int) -> Array:
    """A view [size, size] of one field of every point, with A1 at [0, 0]. Not for compiled code."""
    size = int(state[SIZE])
    framed = state[BOARD : board_end(state)].reshape(size + 2, size + 1, FIELDS)
    return framed[1:-1, :-1, field]


def point_at(state: Array, row: int, column: int) -> int:
    """One column of edge points serves as both the right side and, a row later, the left."""
    return BOARD + FIELDS * ((row + 1) * (int(state[SIZE]) + 1) + column)


def board_end(state: Array) -> int:
    return point_at(state, state[SIZE] + 1, 0)


def points(state: Array) -> range:
    """Every point of the board, and the edge point that ends each row."""
    return range(point_at(state, 0, 0), point_at(state, state[SIZE], 0), FIELDS)


def neighbours(state: Array, point: int) -> tuple[int, int, int, int]:
    row = FIELDS * (state[SIZE] + 1)
    return point - row, point - FIELDS, point + FIELDS, point + row


def opponent(colour: int) -> int:
    return BLACK + WHITE - colour


def liberties(state: Array, stone: int) -> int:
    return int(state[state[stone + CHAIN] + LIBERTIES])


def touches(state: Array, point: int, chain: int) -> bool:
    found = False
    for neighbour in neighbours(state, point):
        found |= state[neighbour + CHAIN] == chain
    return found


def place(state: Array, point: int, colour: int) -> None:
    """Play a stone on a playable point."""
    add_liberties(state, point, -1)
    state[point + COLOUR] = colour
    state[point + CHAIN] = point
    state[point + LIBERTIES] = 0
    for neighbour in neighbours(state, point):
        if state[neighbour + COLOUR] == EMPTY:
            state[point + LIBERTIES] += 1
    for neighbour in neighbours(state, point):
        chain = int(state[neighbour + CHAIN])
        if state[neighbour + COLOUR] == colour and chain != point:
            join(state, chain, point)
        elif state[neighbour + COLOUR] == opponent(colour) and state[chain + LIBERTIES] == 0:
            capture(state, chain)
    log(state, point + colour)


def add_liberties(state: Array, point: int, change: int) -> None:
    """Tell each chain next to `point`, once, that the point was filled (-1) or emptied (1)."""
    around = neighbours(state, point)
    for side in range(4):
        chain = state[around[side] + CHAIN]
        is_new = chain != NO_CHAIN
        for earlier in range(side):
            is_new &= state[around[earlier] + CHAIN] != chain
        if is_new:
            state[chain + LIBERTIES] += change


def join(state: Array, old_chain: int, chain: int) -> None:
    """Move the stones of `old_chain` to `chain`, each with the liberties that are new to it."""
    for stone in points(state):
        if state[stone + CHAIN] != old_chain:
            continue
        for neighbour in neighbours(state, stone):
            if state[neighbour + COLOUR] == EMPTY and not touches(state, neighbour, chain):
                state[chain + LIBERTIES] += 1
        state[stone + CHAIN] = chain


def capture(state: Array, chain: int) -> None:
    for point in points(state):
        if state[point + CHAIN] == chain:
            log(state, -(point + state[point + COLOUR]))
            state[point + COLOUR] = EMPTY
            state[point + CHAIN] = NO_CHAIN
            add_liberties(state, point, 1)


def log(state: Array, change: int) -> None:
    state[state[LOG_END]] = change
    state[LOG_END] += 1
