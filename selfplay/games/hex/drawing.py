"""A picture of a Hex board, whose edges have the colour of the side that joins them."""

import math
from string import ascii_lowercase

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.drawing import INK, WHITE, Canvas

WOOD, CELL, LINE = "#c9a15b", "#ecd09a", "#6b5326"
ROW_HEIGHT = math.sqrt(3) / 2  # in widths of a cell


def draw(black: Array, white: Array) -> Array:
    """`black` and `white` are each side's stones, as bool [size, size]."""
    size = len(black)
    gap = 44 if size <= 9 else 28  # pixels between the centres of two cells
    width = round(gap * (1.5 * (size - 1) + 4))
    height = round(gap * (ROW_HEIGHT * (size - 1) + 3.2))
    canvas = Canvas(width, height)
    canvas.box(width / 2, height / 2, width, height, WOOD, 16)

    def centre(row: float, column: float) -> tuple[float, float]:
        return gap * (2 + column + row / 2), gap * (1.6 + ROW_HEIGHT * row)

    # Each edge is a triangle from the middle of the board, most of which the cells then cover.
    near, middle, far = -0.9, (size - 1) / 2, size - 0.1
    corners = [centre(near, near), centre(near, far), centre(far, far), centre(far, near)]
    for side, colour in enumerate((WHITE, INK, WHITE, INK)):
        _polygon(canvas, [centre(middle, middle), corners[side - 1], corners[side]], colour)
    for line in range(size):
        canvas.write(*centre(-1.3, line), ascii_lowercase[line], 13, INK)
        canvas.write(*centre(line, -1.35), str(line + 1), 13, INK)
    for row, column in np.ndindex(size, size):
        x, y = centre(row, column)
        _hexagon(canvas, x, y, gap + 1, LINE)
        _hexagon(canvas, x, y, gap - 2, CELL)
        if black[row, column] or white[row, column]:
            canvas.disc(x, y, 0.39 * gap, INK)
            canvas.disc(x, y, 0.39 * gap - 1, INK if black[row, column] else WHITE)
    return canvas.pixels()


def _hexagon(canvas: Canvas, x: float, y: float, width: float, fill: str) -> None:
    radius = width / math.sqrt(3)
    angles = np.radians(range(0, 360, 60))
    _polygon(canvas, [(x + radius * np.sin(a), y + radius * np.cos(a)) for a in angles], fill)


def _polygon(canvas: Canvas, corners: list[tuple[float, float]], fill: str) -> None:
    canvas.shape(0, 0, [(round(x), round(y)) for x, y in corners], fill)
