"""What a seat sees of Plark: a vector or a small image. The Panther sees everything."""

from selfplay.base.arrays import Array
from selfplay.games.plark.state import (
    AGE,
    BUOY_RANGE,
    BUOY_SLOTS,
    BUOYS,
    BUOYS_LAID,
    DETECTED,
    DETECTOR_RANGE,
    HEIGHT,
    HOT,
    ILLEGAL,
    ILLEGAL_LIMIT,
    LIFE,
    MAX_BUOYS,
    MAX_ILLEGAL,
    MAX_LIFE,
    MAX_MOVES,
    MAX_RANGE,
    MAX_SIDE,
    MAX_TORPEDOES,
    MAX_TURNS,
    MOVES,
    MOVES_LEFT,
    NORMALISE,
    OFF_MAP,
    PANTHER,
    PANTHER_AT,
    PARAMETERS,
    PELICAN_AT,
    SPEEDS,
    TORPEDO_RANGE,
    TORPEDO_SLOTS,
    TORPEDOES,
    TORPEDOES_DROPPED,
    TURNS,
    TURNS_LEFT,
    WIDTH,
)  # fmt: skip

# The fewest slots, whatever the stocks, so that one network fits every smaller configuration.
BUOY_ROOM, TORPEDO_ROOM, SPEED_ROOM = 10, 5, 2
GAUGES = 10
# The appended parameters, as (field, its highest value).
APPENDED = (
    (TURNS, MAX_TURNS),
    (MOVES, MAX_MOVES),
    (MOVES + PANTHER, MAX_MOVES),
    (BUOYS, MAX_BUOYS),
    (TORPEDOES, MAX_TORPEDOES),
    (DETECTOR_RANGE, MAX_RANGE),
    (ILLEGAL_LIMIT, MAX_ILLEGAL),
)
RED, GREEN, BLUE = range(3)
GAUGE_ROWS = 4  # of pixels, under the map


def gauge(state: Array, seat: int, which: int) -> tuple[int, int]:
    """One of the numbers that both kinds of observation hold, and its highest value."""
    if which == 0:
        return seat, 1
    if which == 1:
        return state[TURNS_LEFT], state[TURNS]
    if which == 2:
        return state[MOVES_LEFT + seat], state[MOVES + seat]
    if which == 3:
        return state[ILLEGAL + seat], 1
    if which == 4:
        return state[DETECTED], 1
    if which == 5:
        return state[BUOYS] - state[BUOYS_LAID], max(state[BUOYS], 1)
    if which == 6:
        return state[TORPEDOES] - state[TORPEDOES_DROPPED], state[TORPEDOES]
    if which == 7:
        return state[BUOY_RANGE], MAX_RANGE
    if which == 8:
        return state[TORPEDO_RANGE], MAX_RANGE
    return state[LIFE], MAX_LIFE


def vector_shape(state: Array) -> tuple[int, ...]:
    slots = max(state[BUOYS], BUOY_ROOM) + max(state[TORPEDOES], TORPEDO_ROOM)
    settings = max(state[LIFE], SPEED_ROOM)
    if state[PARAMETERS]:
        settings += len(APPENDED)
    return (int(GAUGES + 6 + 3 * slots + settings),)


def write_vector(state: Array, seat: int, out: Array) -> None:
    """Gauges, map size, Pelican, Panther, buoys, torpedoes, speeds, and perhaps parameters."""
    for which in range(GAUGES):
        value, highest = gauge(state, seat, which)
        out[which] = scaled(state, value, highest)
    for axis in range(2):
        side = state[WIDTH + axis]
        at = GAUGES + axis
        out[at] = scaled(state, side, MAX_SIDE)
        out[at + 2] = scaled(state, state[PELICAN_AT + axis], side)
        out[at + 4] = scaled(state, state[PANTHER_AT + axis], side) if seat == PANTHER else OFF_MAP
    at = write_slots(state, BUOY_SLOTS, max(state[BUOYS], BUOY_ROOM), 1, out, GAUGES + 6)
    at = write_slots(
        state, TORPEDO_SLOTS, max(state[TORPEDOES], TORPEDO_ROOM), state[LIFE], out, at
    )
    for age in range(max(state[LIFE], SPEED_ROOM)):
        out[at] = scaled(state, state[SPEEDS + age], MAX_RANGE)
        at += 1
    if state[PARAMETERS]:
        for field, limit in APPENDED:
            out[at] = scaled(state, state[field], limit)
            at += 1


def scaled(state: Array, value: int, highest: int) -> float:
    return value / highest if state[NORMALISE] and value != OFF_MAP else float(value)


def write_slots(state: Array, first: int, count: int, highest: int, out: Array, at: int) -> int:
    """Gives where `out` goes on. `highest` is that of a slot's third number."""
    for slot in range(first, first + 3 * count, 3):
        out[at] = scaled(state, state[slot], state[WIDTH])
        out[at + 1] = scaled(state, state[slot + 1], state[HEIGHT])
        out[at + 2] = scaled(state, state[slot + 2], highest)
        at += 3
    return at


def image_shape(state: Array) -> tuple[int, ...]:
    """A cell is 2 x 2 pixels, and odd columns lie one pixel lower."""
    return 3, int(2 * state[HEIGHT] + 1 + GAUGE_ROWS), int(2 * state[WIDTH])


def write_image(state: Array, seat: int, out: Array) -> None:
    """Each kind of thing has a colour and a half of its cell to itself, so none hides another."""
    paint(state, PELICAN_AT, GREEN, 0, 255, out)
    paint(state, PELICAN_AT, GREEN, 1, 255, out)
    if seat == PANTHER:
        paint(state, PANTHER_AT, RED, 0, 255, out)
    for torpedo in range(TORPEDO_SLOTS, TORPEDO_SLOTS + 3 * state[TORPEDOES_DROPPED], 3):
        paint(state, torpedo, RED, 1, 255 // (1 + state[torpedo + AGE]), out)
    for buoy in range(BUOY_SLOTS, BUOY_SLOTS + 3 * state[BUOYS_LAID], 3):
        for half in range(2 if state[buoy + HOT] else 1):  # a hot one fills its cell
            paint(state, buoy, BLUE, half, 255, out)
    for which in range(GAUGES):  # as the brightness of one colour along one row
        value, highest = gauge(state, seat, which)
        first = pixel(state, which % 3, 2 * state[HEIGHT] + 1 + which // 3, 0)
        for at in range(first, first + 2 * state[WIDTH]):
            out[at] = scaled(state, 255 * int(value) // int(highest), 255)


def pixel(state: Array, colour: int, y: int, x: int) -> int:
    rows, columns = 2 * int(state[HEIGHT]) + 1 + GAUGE_ROWS, 2 * int(state[WIDTH])
    return (colour * rows + int(y)) * columns + int(x)


def paint(state: Array, thing: int, colour: int, half: int, level: int, out: Array) -> None:
    column, row = state[thing], state[thing + 1]
    if row >= 0:
        at = pixel(state, colour, 2 * row + column % 2 + half, 2 * column)
        out[at] = out[at + 1] = max(out[at], scaled(state, level, 255))
