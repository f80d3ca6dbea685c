"""Barrage for people, as text or as a picture of what a seat knows."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from selfplay.base.arrays import Array
from selfplay.games.barrage import (
    CELLS,
    FLAG_PIECE,
    KIND_NAMES,
    KINDS,
    KNOWN,
    LAKES,
    LAST,
    MAX_TURNS,
    MOVED,
    NONE,
    TURN,
    TURNS_LEFT,
    as_seen,
    can_move,
    lost,
)
from selfplay.rules.task import CHANCE, OVER

SIDE = 88  # of a cell, in pixels
COLOURS = ((196, 62, 58), (44, 74, 158))
SEAT_NAMES = ("Red", "Blue")
MARKS = ("2A", "2B", "S", "3", "9", "10", "B", "F")  # by piece


def text(state: Array, seat: int | None) -> str:
    cells = ["~~" if cell in LAKES else "." for cell in range(100)]
    for cell, owner, mark in _shown(state, seat):
        cells[cell] = "rb"[owner] + mark
    rows = ("".join(f"{cell:>4}" for cell in cells[at : at + 10]) for at in range(0, 100, 10))
    key = "r red, b blue; F flag, B bomb, S spy; ? unknown, ! unknown but has moved"
    return "\n".join([_headline(state), *rows, _losses(state, 0), _losses(state, 1), key])


def picture(state: Array, seat: int | None) -> Array:
    # Drawn at twice the size and then shrunk, since Pillow draws hard edges.
    image = Image.new("RGB", (11 * SIDE, 25 * SIDE // 2), (24, 28, 34))
    pen = ImageDraw.Draw(image)
    ink = (240, 240, 235)
    large, small = (ImageFont.load_default(SIDE * size) for size in (0.42, 0.28))

    def square(cell: int, inset: float) -> tuple[float, ...]:
        x, y = cell % 10 + 0.5, cell // 10 + 1
        return tuple(SIDE * at for at in (x + inset, y + inset, x + 1 - inset, y + 1 - inset))

    for cell in range(100):
        grass = (112, 143, 96) if (cell + cell // 10) % 2 else (121, 152, 104)
        pen.rectangle(square(cell, 0), (66, 128, 170) if cell in LAKES else grass)
    for owner in (0, 1):
        if state[LAST + 3 * owner + 2]:
            for cell in state[LAST + 3 * owner :][:2].tolist():
                pen.rectangle(square(as_seen(cell, seat or 0), 0), None, COLOURS[owner], 4)
        pen.text((SIDE / 2, SIDE * (11.5 + owner / 2)), _losses(state, owner), ink, small, "lm")
    for cell, owner, mark in _shown(state, seat):
        west, north, east, south = box = square(cell, 0.1)
        pen.rounded_rectangle(box, SIDE / 6, COLOURS[owner], (24, 28, 34), 3)
        pen.text(((west + east) / 2, (north + south) / 2), mark, ink, large, "mm")
    pen.text((SIDE / 2, SIDE / 2), _headline(state), ink, large, "lm")
    return np.array(image.reduce(2))


def _shown(state: Array, seat: int | None) -> list[tuple[int, int, str]]:
    """Each piece's cell from that seat's side, its owner, and what the seat knows it to be."""
    shown = []
    for piece, cell in enumerate(state[CELLS:MOVED].tolist()):
        mark = MARKS[piece % 8]
        owner = piece // 8
        if seat not in (None, owner):
            mark = "?!"[state[MOVED + piece]] if not state[KNOWN + piece] else mark
            mark = "2" if mark.startswith("2") else mark
        if cell != NONE:
            shown.append((as_seen(cell, seat or 0), owner, mark))
    return sorted(shown)


def _headline(state: Array) -> str:
    turns = int(state[MAX_TURNS] - state[TURNS_LEFT])
    if state[TURN] == CHANCE:
        return "Setting up"
    if state[TURN] != OVER:
        return f"Turn {turns + 1} of {state[MAX_TURNS]}: {SEAT_NAMES[state[TURN]]} to move"
    other = turns % 2
    if lost(state, 8 * other + FLAG_PIECE):
        return f"{SEAT_NAMES[1 - other]} wins: it took the flag"
    if not can_move(state, other):
        return f"{SEAT_NAMES[1 - other]} wins: {SEAT_NAMES[other]} cannot move"
    return "A draw: out of turns"


def _losses(state: Array, seat: int) -> str:
    names = [KIND_NAMES[kind] for at, kind in enumerate(KINDS) if lost(state, 8 * seat + at)]
    return f"{SEAT_NAMES[seat]} has lost: {', '.join(names) or 'nothing'}"
