"""Pictures of boards, cards, thrown hands and plain text, as RGB uint8 [height, width, 3]."""

from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import EMPTY, FACE_DOWN, Board, Cards

PAPER, INK, FAINT, WHITE = "#f6f4ef", "#1f2430", "#6b7280", "#ffffff"
RED, YELLOW, BLUE, GREEN, GOLD = "#e5484d", "#f7c63d", "#2563cf", "#1f7a55", "#f0b429"
#: For each kind of board: the side of a cell, the colour behind it, and each seat's.
BOARDS = {
    "marks": (128, "#d9d4c7", (RED, BLUE)),
    "rack": (60, BLUE, (RED, YELLOW)),
    "discs": (52, "#14523a", (INK, WHITE)),
}
FINE = 3  # Pillow draws jagged edges, so shapes are drawn this much larger and then shrunk


@cache
def font(size: int, face: str = "DejaVuSans") -> ImageFont.FreeTypeFont:
    """One of matplotlib's own, so that every machine draws the same."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{face}.ttf"), size)


class Canvas:
    """Shapes are placed by their centres."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width * FINE, height * FINE), PAPER)
        self._pen = ImageDraw.Draw(self._image)

    def box(self, x: float, y: float, width: float, height: float, fill: str, bend: float) -> None:
        corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        self._pen.rounded_rectangle([FINE * at for at in corners], FINE * bend, fill)

    def disc(self, x: float, y: float, radius: float, fill: str) -> None:
        corners = [x - radius, y - radius, x + radius, y + radius]
        self._pen.ellipse([FINE * at for at in corners], fill)

    def stroke(self, x: float, y: float, dx: float, dy: float, width: int, fill: str) -> None:
        self._pen.line([FINE * at for at in (x - dx, y - dy, x + dx, y + dy)], fill, FINE * width)
        for end in (-1, 1):
            self.disc(x + end * dx, y + end * dy, width / 2, fill)

    def shape(self, x: float, y: float, corners: list[tuple[int, int]], fill: str) -> None:
        self._pen.polygon([(FINE * (x + dx), FINE * (y + dy)) for dx, dy in corners], fill)

    def write(self, x: float, y: float, text: str, size: int, fill: str) -> None:
        self._pen.text((FINE * x, FINE * y), text, fill, font(FINE * size, "DejaVuSans-Bold"), "mm")

    def pixels(self) -> Array:
        return np.asarray(self._image.reduce(FINE))


def board(scene: Board) -> Array:
    side, behind, colours = BOARDS[scene.kind]
    rim = 8
    width, height = (side * cells + 2 * rim for cells in np.shape(scene.cells)[::-1])
    canvas = Canvas(width, height)
    canvas.box(width / 2, height / 2, width, height, behind, 16)
    for (row, column), seat in np.ndenumerate(np.array(scene.cells)):
        x, y = rim + side * (column + 0.5), rim + side * (row + 0.5)
        won = (row, column) in scene.winning
        colour = PAPER if seat == EMPTY else colours[seat]
        if scene.kind == "marks":
            _mark(canvas, x, y, seat, colour, "#fdeeb5" if won else WHITE)
            continue
        if scene.kind == "discs":
            canvas.box(x, y, side - 2, side - 2, GREEN, 4)
        if scene.kind == "rack" or seat != EMPTY:
            canvas.disc(x, y, 0.41 * side, colour)
        if won:
            canvas.disc(x, y, 0.15 * side, WHITE)
    return canvas.pixels()


def _mark(canvas: Canvas, x: float, y: float, seat: int, colour: str, tile: str) -> None:
    canvas.box(x, y, 120, 120, tile, 12)
    if seat == 0:
        canvas.stroke(x, y, 28, 28, 14, colour)
        canvas.stroke(x, y, 28, -28, 14, colour)
    elif seat == 1:
        canvas.disc(x, y, 38, colour)
        canvas.disc(x, y, 24, tile)


def cards(scene: Cards) -> Array:
    """Seat 0 is on the left."""
    canvas = Canvas(440, 280)
    canvas.box(220, 140, 440, 280, GREEN, 40)
    for x, card in zip((80, 360, 220), scene.hands + scene.public, strict=False):
        canvas.box(x, 105, 88, 124, WHITE, 9)
        if card == FACE_DOWN:
            canvas.box(x, 105, 76, 112, BLUE, 5)
        else:
            colour = RED if card[1] == "♥" else INK
            canvas.write(x, 83, card[0], 42, colour)
            canvas.write(x, 130, card[1], 36, colour)
    for x, stake in zip((80, 360), scene.stakes, strict=True):
        canvas.disc(x, 220, 25, WHITE)
        canvas.disc(x, 220, 21, GOLD)
        canvas.write(x, 220, str(stake), 19, INK)
    canvas.write(220, 220, f"pot {sum(scene.stakes)}", 19, WHITE)
    return canvas.pixels()


def throws(thrown: list[str]) -> Array:
    """Two of "rock", "paper", "scissors" and, before any throw, "?"."""
    canvas = Canvas(440, 220)
    steel = "#8b93a1"
    for x, throw in zip((105, 335), thrown, strict=True):
        canvas.box(x, 110, 200, 210, WHITE, 20)
        if throw == "rock":
            top = [(-44, -26), (-12, -48), (32, -40), (58, 0)]
            canvas.shape(x, 95, [(-58, 18), *top, (46, 42), (-32, 46)], FAINT)
            canvas.shape(x, 95, [*top, (8, 4)], steel)
        elif throw == "paper":
            canvas.shape(x, 92, [(-42, -56), (18, -56), (42, -32), (42, 56), (-42, 56)], "#dbe7fb")
            canvas.shape(x, 92, [(18, -56), (42, -32), (18, -32)], "#9dbbee")
            for y in (78, 98, 118):
                canvas.stroke(x, y, 24, 0, 4, BLUE)
        elif throw == "scissors":
            for lean in (-1, 1):
                canvas.stroke(x + 5 * lean, 78, 27 * lean, -40, 10, steel)
                canvas.disc(x - 28 * lean, 130, 21, RED)
                canvas.disc(x - 28 * lean, 130, 12, WHITE)
        else:
            canvas.write(x, 110, throw, 80, "#d9d4c7")
            continue
        canvas.write(x, 183, throw, 18, INK)
    return canvas.pixels()


def page(text: str) -> Array:
    face = font(16, "DejaVuSansMono")
    *_, width, height = ImageDraw.Draw(Image.new("RGB", (1, 1))).textbbox((0, 0), text, face)
    image = Image.new("RGB", (int(width) + 1, int(height) + 1), PAPER)
    ImageDraw.Draw(image).text((0, 0), text, INK, face)
    return np.asarray(image)
