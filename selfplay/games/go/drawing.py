"""A picture of a Go board, with the last stone marked and, at the end, each side's area."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.go.board import BLACK, COLOUR, EMPTY, LAST_MOVE, TURN, grid, point_at
from selfplay.games.go.scoring import ownership
from selfplay.pictures.drawing import INK, RED, WHITE, Canvas
from selfplay.rules.task import OVER

WOOD, LINE = "#e3bd74", "#6b5326"


def draw(state: Array, letters: str) -> Array:
    colours = grid(state, COLOUR)
    size = len(colours)
    gap = 44 if size <= 9 else 30  # pixels between lines
    side = gap * (size + 2)
    canvas = Canvas(side, side)
    canvas.box(side / 2, side / 2, side, side, WOOD, 16)
    xs = [gap * (line + 1.5) for line in range(size)]
    ys = xs[::-1]
    for line in range(size):
        canvas.box(xs[line], side / 2, 1.4, gap * (size - 1), LINE, 0)
        canvas.box(side / 2, ys[line], gap * (size - 1), 1.4, LINE, 0)
        canvas.write(xs[line], side - 0.55 * gap, letters[line], 13, LINE)
        canvas.write(0.55 * gap, ys[line], str(line + 1), 13, LINE)
    for row, column in _star_points(size):
        canvas.disc(xs[column], ys[row], 3.5, LINE)
    owners = ownership(state) if state[TURN] == OVER else np.zeros_like(colours)
    for (row, column), colour in np.ndenumerate(colours):
        x, y = xs[column], ys[row]
        if colour != EMPTY:
            canvas.disc(x, y, 0.47 * gap, INK)
            canvas.disc(x, y, 0.47 * gap - 1, INK if colour == BLACK else WHITE)
        elif owners[row, column]:
            canvas.box(x, y, 0.3 * gap, 0.3 * gap, INK if owners[row, column] > 0 else WHITE, 1)
        if point_at(state, row, column) == state[LAST_MOVE]:
            canvas.disc(x, y, 0.13 * gap, RED)
    return canvas.pixels()


def _star_points(size: int) -> list[tuple[int, int]]:
    if size < 7:
        return []
    inset = 2 if size < 13 else 3
    lines = [inset, size - 1 - inset]
    if size % 2 == 1 and size > 13:
        lines.append(size // 2)
    centre = [(size // 2, size // 2)] if size % 2 == 1 else []
    return [(row, column) for row in lines for column in lines] + centre
