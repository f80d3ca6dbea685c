"""Where everything lies in Plark's state, and what of it the Pelican may know."""

from selfplay.base.arrays import Array

PELICAN, PANTHER = 0, 1  # the seats
DROP_BUOY, DROP_TORPEDO = 6, 7  # the Pelican's actions after the six moves
END_TURN = (8, 6)  # by seat; each one's last action
REWARDS = ("sparse", "shaped", "guided")
SPARSE, SHAPED, GUIDED = range(3)
OUTCOMES = (None, "PELICANWIN", "ESCAPE", "WINCHESTER", "BINGO")
UNDECIDED, PELICANWIN, ESCAPE, WINCHESTER, BINGO = range(5)
OFF_MAP = -1
MAX_SIDE, MAX_RANGE, MAX_MOVES, MAX_TURNS, MAX_ILLEGAL = 32, 10, 50, 500, 50
MAX_BUOYS, MAX_TORPEDOES, MAX_LIFE = 30, 10, 8

# Settings, which never change in a game:
WIDTH, HEIGHT, TURNS, ILLEGAL_LIMIT, DETECTOR_RANGE, BUOYS, BUOY_RANGE = range(7)
TORPEDOES, TORPEDO_RANGE, LIFE, REWARD, IMAGE, NORMALISE, PARAMETERS = range(7, 14)
MOVES = 14  # in a turn, for each seat
AREAS = 16  # where each seat may start: the first column and row, then the last
SPEEDS = 24  # of a torpedo, by age

TURN, TURNS_LEFT, OUTCOME, BUOYS_LAID, TORPEDOES_DROPPED = range(32, 37)
DETECTED = 37  # the detector's flag, as of the Pelican's last turn
CONTACT = 38  # what it will be after this one
GUIDANCE = 39  # the guided reward of the Pelican's last action, in tenths
# For each seat: moves left, illegal moves in this turn, whether its last was one, and its heading.
MOVES_LEFT, ILLEGAL_MOVES, ILLEGAL, HEADING = 40, 42, 44, 46
LAST_MOVER = 48
ESCAPE_RULE, WINCHESTER_RULE = 49, 50  # two more settings

# A thing on the map is a column and a row, and is known by where those two lie in the state.
CRAFT = 51  # the Pelican, then the Panther
BUOY_SLOTS = 55  # column, row and whether it is hot, in the order of laying
TORPEDO_SLOTS = BUOY_SLOTS + 3 * MAX_BUOYS  # column, row and age; off the map unless running
HOT = 2  # within a buoy's slot
AGE = 2  # within a torpedo's
SIZE = TORPEDO_SLOTS + 3 * MAX_TORPEDOES
PELICAN_AT, PANTHER_AT = CRAFT, CRAFT + 2


def known_to(seat: int | None, states: Array) -> Array:
    """`states` [..., SIZE] without whatever `seat` may not know."""
    if seat != PELICAN:
        return states
    known = states.copy()
    known[..., [PANTHER_AT, PANTHER_AT + 1]] = OFF_MAP
    conduct = [field + PANTHER for field in (MOVES_LEFT, ILLEGAL_MOVES, ILLEGAL, HEADING)]
    known[..., [CONTACT, GUIDANCE, LAST_MOVER, *conduct]] = 0
    return known
