"""Plark for people, as a picture or as text. Both show whatever the state holds."""

import math
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from selfplay.base.arrays import Array
from selfplay.games.plark import state as field
from selfplay.games.plark.hexes import distance

Colour = tuple[int, int, int]
Shape = list[tuple[float, float]]

ENDINGS = {
    field.PELICANWIN: "Pelican wins: a torpedo hit",
    field.ESCAPE: "Panther wins: it escaped",
    field.WINCHESTER: "Panther wins: no torpedoes left",
    field.BINGO: "Panther wins: out of turns",
}
NIGHT, SHALLOWS, DEEPS = (9, 18, 33), (27, 76, 115), (14, 42, 76)
WHITE, GREY, GREEN = (240, 246, 252), (140, 162, 187), (94, 214, 150)
COLD, HOT, RED, YELLOW = (84, 214, 232), (255, 138, 61), (255, 84, 104), (255, 214, 82)
SMOOTHING = 2  # drawn this much larger and then shrunk, since Pillow draws hard edges
RADIUS = 24 * SMOOTHING  # of a cell, to a corner
TALL = RADIUS * math.sqrt(3)
MARGIN, TOP, BOTTOM = RADIUS, 3.3 * RADIUS, 2.3 * RADIUS


def _mirrored(right: Shape) -> Shape:
    return right + [(-x, y) for x, y in reversed(right)]


def _star(points: int, outer: float, inner: float) -> Shape:
    spokes = [(math.pi * at / points, inner if at % 2 else outer) for at in range(2 * points)]
    return [(length * math.cos(angle), length * math.sin(angle)) for angle, length in spokes]


# Outlines that head north, in cell radii.
HEXAGON, DISC, BLAST = _star(3, 1, 1), _star(16, 1, 1), _star(9, 1.25, 0.55)
AIRCRAFT = _mirrored([
    (0, -0.78), (0.1, -0.62), (0.11, -0.24), (0.8, 0.08), (0.8, 0.22), (0.1, 0.12), (0.07, 0.48),
    (0.33, 0.64), (0.33, 0.75), (0, 0.69),
])  # fmt: skip
SUBMARINE = _mirrored([
    (0, -0.8), (0.13, -0.73), (0.21, -0.52), (0.22, -0.36), (0.37, -0.31), (0.37, -0.21),
    (0.22, -0.2), (0.21, 0.25), (0.1, 0.56), (0.32, 0.67), (0.32, 0.77), (0, 0.76),
])  # fmt: skip
SAIL = _mirrored([(0, -0.44), (0.08, -0.36), (0.08, -0.08), (0, 0.04)])
TORPEDO = _mirrored([(0, -0.55), (0.11, -0.42), (0.11, 0.22), (0.24, 0.5), (0, 0.42)])


def _items(state: Array, first: int, count: int) -> list[list[int]]:
    """The slots that are on the map."""
    slots = state[first : first + 3 * count].reshape(-1, 3).tolist()
    return [slot for slot in slots if slot[0] != field.OFF_MAP]


def _buoys(state: Array) -> list[list[int]]:
    return _items(state, field.BUOY_SLOTS, field.MAX_BUOYS)


def _torpedoes(state: Array) -> list[list[int]]:
    return _items(state, field.TORPEDO_SLOTS, field.MAX_TORPEDOES)


def _craft(state: Array, seat: int) -> tuple[int, int] | None:
    column, row = state[field.CRAFT + 2 * seat :][:2].tolist()
    return None if column == row == field.OFF_MAP else (column, row)


def _headline(state: Array) -> str:
    turn = f"Turn {state[field.TURNS] - state[field.TURNS_LEFT] + 1} of {state[field.TURNS]}"
    return ENDINGS.get(int(state[field.OUTCOME]), turn)


def _stocks(state: Array) -> dict[str, int]:
    return {
        "moves": state[field.MOVES_LEFT],
        "buoys": state[field.BUOYS] - state[field.BUOYS_LAID],
        "torpedoes": state[field.TORPEDOES] - state[field.TORPEDOES_DROPPED],
    }


def text(state: Array) -> str:
    marks = [(column, row, "*" if hot else "o") for column, row, hot in _buoys(state)]
    marks += [(column, row, "!") for column, row, _ in _torpedoes(state)]
    for seat, mark in enumerate("AS"):
        cell = _craft(state, seat)
        if cell:
            marks.append((*cell, mark))
    lines = [_headline(state)]
    for half in range(2 * state[field.HEIGHT]):  # even columns, then odd ones, half a cell lower
        cells = [
            "".join(mark for *at, mark in marks if at == [column, half // 2]) or "."
            for column in range(half % 2, state[field.WIDTH], 2)
        ]
        lines.append(("    " * (half % 2) + "".join(f"{cell:8}" for cell in cells)).rstrip())
    stocks = ", ".join(f"{count} {name}" for name, count in _stocks(state).items())
    lines.append(f"Pelican: {stocks}; detector {'on' if state[field.DETECTED] else 'off'}")
    if state[field.ILLEGAL + state[field.LAST_MOVER]]:
        lines.append(f"The {('Pelican', 'Panther')[state[field.LAST_MOVER]]}'s move was illegal")
    lines.append("A Pelican, S Panther, o cold buoy, * hot buoy, ! torpedo")
    return "\n".join(lines)


def picture(state: Array) -> Array:
    width = 2 * MARGIN + RADIUS * (1.5 * max(int(state[field.WIDTH]), 10) + 0.5)
    height = TOP + BOTTOM + TALL * (int(state[field.HEIGHT]) + 0.5)
    image = Image.new("RGB", (int(width), int(height)), NIGHT)
    pen = ImageDraw.Draw(image)
    _draw_sea(pen, state)
    _draw_things(pen, state)
    _draw_labels(pen, state, width, height)
    return np.array(image.reduce(SMOOTHING))


def _mix(colour: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def _placed(shape: Shape, column: int, row: int, size: float = 1, heading: float = 0) -> Shape:
    """`shape` in pixels. `heading` counts sixths of a turn, clockwise."""
    centre = complex(
        MARGIN + RADIUS * (1 + 1.5 * column), TOP + TALL * (row + (1 + column % 2) / 2)
    )
    turn = RADIUS * size * complex(math.cos(heading * math.pi / 3), math.sin(heading * math.pi / 3))
    return [(point.real, point.imag) for point in (centre + turn * complex(*p) for p in shape)]


def _draw_sea(pen: ImageDraw.ImageDraw, state: Array) -> None:
    """Cells are tinted by the buoys that hear them and the torpedoes that search them."""
    columns, rows = np.indices((state[field.WIDTH], state[field.HEIGHT]))

    def within(things: list[list[int]], reach: int) -> Array:
        covered = np.zeros(columns.shape, np.bool_)
        for column, row, _ in things:
            covered |= distance(columns, rows, column, row) <= state[reach]
        return covered

    hot = within([buoy for buoy in _buoys(state) if buoy[2]], field.BUOY_RANGE)
    cold = within(_buoys(state), field.BUOY_RANGE) & ~hot
    searched = within(_torpedoes(state), field.TORPEDO_RANGE)
    for column, row in product(*map(range, columns.shape)):
        colour = _mix(SHALLOWS, DEEPS, row / int(rows.max()))
        for cells, tint, share in ((cold, COLD, 0.2), (hot, HOT, 0.5)):
            if cells[column, row]:
                colour = _mix(colour, tint, share)
        edge = _mix(colour, YELLOW, 0.6) if searched[column, row] else None
        pen.polygon(_placed(HEXAGON, column, row, 0.95), colour)
        if edge:
            outline = _placed(HEXAGON + HEXAGON[:2], column, row, 0.92)
            pen.line(outline, edge, 3 * SMOOTHING // 2, "curve")
        if row == 0:  # the edge that the Panther has to cross
            pen.line(_placed([*HEXAGON[3:], HEXAGON[0]][column % 2 : 4 - column % 2], column, 0),
                     GREEN, 2 * SMOOTHING, "curve")  # fmt: skip


def _draw_things(pen: ImageDraw.ImageDraw, state: Array) -> None:
    for column, row, hot in _buoys(state):
        for size, colour in (
            (0.4, HOT if hot else COLD),
            (0.3, NIGHT),
            (0.17, HOT if hot else COLD),
        ):
            pen.polygon(_placed(DISC, column, row, size), colour)
    for column, row, age in _torpedoes(state):
        colour = _mix(YELLOW, DEEPS, 0.3) if age else YELLOW
        pen.polygon(_placed(TORPEDO, column, row, 1.1, 1), colour)
    if panther := _craft(state, field.PANTHER):
        if state[field.OUTCOME] == field.PELICANWIN:
            pen.polygon(_placed(BLAST, *panther, 1.15), HOT)
            pen.polygon(_placed(BLAST, *panther, 0.85, 1 / 3), YELLOW)
        for shape, colour in ((SUBMARINE, RED), (SAIL, _mix(RED, NIGHT, 0.6))):
            pen.polygon(_placed(shape, *panther, 1, state[field.HEADING + field.PANTHER]), colour)
    if pelican := _craft(state, field.PELICAN):
        outline = _placed(AIRCRAFT, *pelican, 1, state[field.HEADING])
        pen.polygon([(x + 0.1 * RADIUS, y + 0.14 * RADIUS) for x, y in outline], NIGHT)
        pen.polygon(outline, WHITE)


def _draw_labels(pen: ImageDraw.ImageDraw, state: Array, width: float, height: float) -> None:
    large, small = (ImageFont.load_default(size * RADIUS) for size in (0.8, 0.5))
    outcome = state[field.OUTCOME]
    colour = {field.UNDECIDED: WHITE, field.PELICANWIN: YELLOW}.get(outcome, RED)
    pen.text((MARGIN, RADIUS), "PLARK", GREY, large, "lm")
    pen.text((width - MARGIN, RADIUS), _headline(state), colour, large, "rm")
    readings = {name: (str(count), WHITE) for name, count in _stocks(state).items()}
    readings["detector"] = ("contact", HOT) if state[field.DETECTED] else ("clear", WHITE)
    for at, (name, (value, colour)) in enumerate(readings.items()):
        x = MARGIN + (width - 2 * MARGIN) * (at + 0.5) / len(readings)
        pen.text((x, height - 1.45 * RADIUS), value, colour, large, "mm")
        pen.text((x, height - 0.65 * RADIUS), name.upper(), GREY, small, "mm")
