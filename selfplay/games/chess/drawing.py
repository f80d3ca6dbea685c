"""A picture of a chess board."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.drawing import INK, WHITE, Canvas

LIGHT, DARK, FRAME = "#efdcb8", "#b98b62", "#5b4028"
SOLID = dict(zip("kqrbnp", "♚♛♜♝♞♟", strict=True))
OUTLINED = dict(zip("KQRBNP", "♔♕♖♗♘♙", strict=True))
SQUARE, RIM = 52, 24  # pixels


def draw(ranks: list[str], from_black: bool) -> Array:
    """`ranks` are letters and dots, from the eighth rank down."""
    side = 8 * SQUARE + 2 * RIM
    canvas = Canvas(side, side)
    canvas.box(side / 2, side / 2, side, side, FRAME, 12)
    centres = RIM + SQUARE * (np.arange(8) + 0.5)
    if from_black:
        centres = centres[::-1]
    for line, centre in enumerate(centres):
        canvas.write(centre, side - RIM / 2, "abcdefgh"[line], 13, LIGHT)
        canvas.write(RIM / 2, centre, str(8 - line), 13, LIGHT)
    for row, file in np.ndindex(8, 8):
        x, y = centres[file], centres[row]
        canvas.box(x, y, SQUARE, SQUARE, DARK if (row + file) % 2 else LIGHT, 0)
        letter = ranks[row][file]
        if letter in SOLID:
            canvas.write(x, y, SOLID[letter], 48, INK)
        elif letter in OUTLINED:
            canvas.write(x, y, SOLID[letter.lower()], 48, WHITE)
            canvas.write(x, y, OUTLINED[letter], 48, INK)
    return canvas.pixels()
