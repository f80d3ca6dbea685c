"""What a player of Go reads at a glance: the liberties that a move would have, eyes and ladders."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.go.board import (
    CHAIN,
    COLOUR,
    EDGE,
    EMPTY,
    FIELDS,
    LOG_END,
    SIZE,
    board_end,
    liberties,
    neighbours,
    opponent,
    place,
    points,
    touches,
)

ENOUGH = 3  # liberties, with which a chain has escaped
MOST_BRANCHES = 8  # of a ladder, that wait to be read
ATARIS_PER_LINE = 8  # a ladder is given up after this many for each line of the board


def spare_boards(state: Array) -> Array:
    """Room to try moves on: each row takes the board, and the log of one move."""
    return np.empty((MOST_BRANCHES + 2, board_end(state) + state[SIZE] ** 2 + 1), np.int16)


def copy_board(source: Array, target: Array) -> None:
    for at in range(board_end(source)):
        target[at] = source[at]


def try_stone(board: Array, point: int, colour: int) -> None:
    """Play on a spare board, where ko and suicide are not forbidden."""
    board[LOG_END] = board_end(board)
    place(board, point, colour)


def captures(state: Array, point: int, colour: int) -> bool:
    found = False
    for neighbour in neighbours(state, point):
        found |= state[neighbour + COLOUR] == opponent(colour) and liberties(state, neighbour) == 1
    return found


def list_liberties(state: Array) -> Array:
    """A board whose fields, at the stone that stands for a chain, hold its first liberties."""
    listed = np.zeros(board_end(state), np.int16)
    for point in points(state):
        if state[point + COLOUR] != EMPTY:
            continue
        for neighbour in neighbours(state, point):
            chain = state[neighbour + CHAIN]
            for field in range(FIELDS if chain else 0):
                if listed[chain + field] == 0 or listed[chain + field] == point:
                    listed[chain + field] = point
                    break
    return listed


def liberties_after(state: Array, listed: Array, point: int, colour: int) -> int:
    """Of a stone played on this empty point, before any capture, and up to ENOUGH."""
    first = second = 0
    for neighbour in neighbours(state, point):
        is_empty = state[neighbour + COLOUR] == EMPTY
        if not is_empty and state[neighbour + COLOUR] != colour:
            continue
        for field in range(1 if is_empty else FIELDS):
            liberty = neighbour if is_empty else listed[state[neighbour + CHAIN] + field]
            if liberty == 0 or liberty in (point, first, second):
                continue
            if second:
                return ENOUGH
            second = first
            first = liberty
    return int(first > 0) + int(second > 0)


def is_eye(state: Array, point: int, colour: int) -> bool:
    """Own stones on all sides, and too few of the opponent's on the diagonals to make it false."""
    around = neighbours(state, point)
    flaws = 0
    for neighbour in around:
        if state[neighbour + COLOUR] == EDGE:
            flaws = 1
        elif state[neighbour + COLOUR] != colour:
            return False
    for neighbour in (around[0], around[3]):
        if state[neighbour + COLOUR] != EDGE:
            flaws += state[neighbour - FIELDS + COLOUR] == opponent(colour)
            flaws += state[neighbour + FIELDS + COLOUR] == opponent(colour)
    return flaws < 2


def outer_liberties(state: Array, stone: int) -> tuple[int, int]:
    """The first and the last liberty of a stone's chain."""
    chain = state[stone + CHAIN]
    first = last = 0
    for point in points(state):
        if state[point + COLOUR] == EMPTY and touches(state, point, chain):
            first = first or point
            last = point
    return first, last


def can_capture(state: Array, stone: int) -> bool:
    """Whether a chain of the opponent's next to this stone's has one liberty."""
    attacker = opponent(state[stone + COLOUR])
    for point in points(state):
        in_atari = state[point + COLOUR] == attacker and liberties(state, point) <= 1
        if in_atari and touches(state, point, state[stone + CHAIN]):
            return True
    return False


def dies_in_ladder(spare: Array, stone: int) -> bool:
    """Whether a chain that is in atari on the first spare board is caught by further ataris.

    A chain that could capture has escaped.
    """
    attacker = opponent(spare[0, stone + COLOUR])
    colour = opponent(attacker)
    waiting = 1  # boards on which the chain is in atari
    for _ in range(ATARIS_PER_LINE * spare[0, SIZE]):
        if not waiting:
            break
        waiting -= 1
        board = spare[waiting]
        if liberties(board, stone) > 1:
            continue  # the atari was a capture, which gave the chain more room
        if can_capture(board, stone):
            continue
        try_stone(board, outer_liberties(board, stone)[0], colour)
        if liberties(board, stone) < 2:
            return True
        if liberties(board, stone) == 2 and waiting <= MOST_BRANCHES:
            first, last = outer_liberties(board, stone)
            copy_board(board, spare[waiting + 1])
            try_stone(board, first, attacker)
            try_stone(spare[waiting + 1], last, attacker)
            waiting += 2
    return False
