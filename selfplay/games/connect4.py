"""Connect Four. Actions are the columns 0-6; row 0 is the bottom."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import EMPTY, Board, SceneGame, in_a_line
from selfplay.rules.game import board_symmetry
from selfplay.rules.task import OVER, Spec

ROWS, COLUMNS = 6, 7
CELLS = ROWS * COLUMNS
# The state is each seat's discs as the bits of one integer, then:
MOVES, WON = 2, 3
# A cell is bit ROW * row + column. The eighth column stays empty, so no line wraps round.
ROW = 8
DIRECTIONS = (1, ROW, ROW + 1, ROW - 1)
FIRST_COLUMN = sum(1 << ROW * row for row in range(ROWS))
BITS = np.array([1 << ROW * row + column for row in range(ROWS) for column in range(COLUMNS)])


def has_four(discs: int) -> bool:
    fours = 0
    for step in DIRECTIONS:
        pairs = discs & (discs >> step)
        fours |= pairs & (pairs >> 2 * step)
    return fours != 0


class Connect4(SceneGame):
    """Drop discs into a 6x7 rack; four in a line wins."""

    check_bounds = False
    sides = ("Red", "Yellow")

    def spec(self) -> Spec:
        shape = (2, ROWS, COLUMNS)
        mirror = board_symmetry(shape, np.arange(COLUMNS)[None], np.fliplr)
        return Spec(shape, actions=COLUMNS, max_steps=CELLS, symmetries=(mirror,))

    def start(self) -> Array:
        return np.zeros(4, np.int64)

    @staticmethod
    def turn(state: Array) -> int:
        return OVER if state[WON] or state[MOVES] == CELLS else int(state[MOVES]) % 2

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        top_row = (state[0] | state[1]) >> ROW * (ROWS - 1)
        for column in range(COLUMNS):
            out[column] = not (top_row >> column) & 1

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        empty = (FIRST_COLUMN << action) & ~(state[0] | state[1])
        state[seat] |= empty & -empty  # the lowest empty cell
        state[MOVES] += 1
        if has_four(state[seat]):
            state[WON] = True
            rewards[seat], rewards[1 - seat] = 1, -1

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        own, other = state[seat], state[1 - seat]
        for cell in range(CELLS):
            out[cell] = own & BITS[cell] != 0
            out[CELLS + cell] = other & BITS[cell] != 0

    def scene(self, state: Array, seat: int | None) -> Board:
        bits = BITS.reshape(ROWS, COLUMNS)[::-1]
        cells = np.select([state[0] & bits != 0, state[1] & bits != 0], [0, 1], EMPTY).tolist()
        return Board("rack", cells, in_a_line(cells, 4))

    def action_name(self, seat: int, action: int) -> str:
        return "abcdefg"[action]
