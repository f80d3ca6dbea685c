"""Tic-tac-toe. Actions are the cells 0-8, row by row."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import Board, SceneGame, cell_name, in_a_line
from selfplay.rules.game import square_symmetries
from selfplay.rules.task import OVER, Spec

# The state is the nine cells (0 empty, else seat + 1), then:
MOVES, WON = 9, 10
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


class TicTacToe(SceneGame):
    """Three in a row on a 3x3 board."""

    check_bounds = False
    sides = ("X", "O")

    def spec(self) -> Spec:
        return Spec((2, 3, 3), actions=9, max_steps=9, symmetries=square_symmetries(2, 3))

    def start(self) -> Array:
        return np.zeros(11, np.int8)

    @staticmethod
    def turn(state: Array) -> int:
        return OVER if state[WON] or state[MOVES] == 9 else int(state[MOVES]) % 2

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        for cell in range(9):
            out[cell] = state[cell] == 0

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        state[action] = seat + 1
        state[MOVES] += 1
        for a, b, c in LINES:
            if state[a] == state[b] == state[c] == seat + 1:
                state[WON] = True
                rewards[seat], rewards[1 - seat] = 1, -1

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        for cell in range(9):  # own marks, then the opponent's
            out[cell] = state[cell] == seat + 1
            out[9 + cell] = state[cell] == 2 - seat

    def scene(self, state: Array, seat: int | None) -> Board:
        cells = (state[:9].reshape(3, 3) - 1).tolist()
        return Board("marks", cells, in_a_line(cells, 3))

    def action_name(self, seat: int, action: int) -> str:
        return cell_name(action, 3)
