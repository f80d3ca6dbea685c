"""What a seat sees of a game of Go."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.go.board import (
    BLACK,
    CHAIN,
    COLOUR,
    EMPTY,
    LAST_MOVE,
    MOVE_BEFORE,
    PASSES,
    PLAYABLE,
    SIZE,
    TURN,
    board_end,
    liberties,
    opponent,
    point_at,
    points,
)
from selfplay.games.go.scoring import REACHED_BY, count
from selfplay.games.go.tactics import (
    ENOUGH,
    captures,
    copy_board,
    dies_in_ladder,
    is_eye,
    liberties_after,
    list_liberties,
    outer_liberties,
    spare_boards,
    try_stone,
)
from selfplay.games.planes import fill_plane
from selfplay.rules.task import OVER

# These come in pairs: the plane for the seat that observes, and then that for its opponent.
AREA, STONES = 0, 2
LIBERTIES = 4  # four pairs: stones whose chain has one, two, three, and more
LIBERTIES_AFTER = 12  # two pairs: points where a stone would have at most one, and two
CAPTURES, EYES = 16, 18
IN_LADDER = 20  # stones that a ladder would catch
STARTS_LADDER = 22  # points from which that side would catch some
# These stand alone.
FORBIDDEN, LAST_STONE, STONE_BEFORE, AFTER_PASS, IS_WHITE, ONES = range(24, 30)
PLANES = 30

# What reading has found, at a point of a board of notes.
CAUGHT, CATCHES = 1, 2  # the second for Black, and the next for White


def write_planes(state: Array, seat: int, out: Array) -> None:
    size = state[SIZE]
    cells = size * size
    counted = state[: board_end(state)].copy()
    count(counted)
    listed = list_liberties(state)
    notes = read_ladders(state)
    for cell in range(cells):
        point = point_at(state, cell // size, cell % size)
        for side in range(2):
            colour = BLACK + (seat + side) % 2
            at = side * cells + cell  # within a pair of planes
            out[AREA * cells + at] = counted[point + REACHED_BY] == colour
            if state[point + COLOUR] == colour:
                out[STONES * cells + at] = 1
                out[(LIBERTIES + 2 * (min(liberties(state, point), 4) - 1)) * cells + at] = 1
                out[IN_LADDER * cells + at] = notes[state[point + CHAIN] + CAUGHT]
            elif state[point + COLOUR] == EMPTY:
                after = liberties_after(state, listed, point, colour)
                if after < ENOUGH:
                    out[(LIBERTIES_AFTER + 2 * max(after - 1, 0)) * cells + at] = 1
                out[CAPTURES * cells + at] = captures(state, point, colour)
                out[EYES * cells + at] = is_eye(state, point, colour)
                out[STARTS_LADDER * cells + at] = notes[point + CATCHES + colour - BLACK]
        if state[point + COLOUR] == EMPTY and state[TURN] != OVER:
            out[FORBIDDEN * cells + cell] = not state[point + PLAYABLE]
        out[LAST_STONE * cells + cell] = point == state[LAST_MOVE]
        out[STONE_BEFORE * cells + cell] = point == state[MOVE_BEFORE]
    if state[PASSES]:
        fill_plane(out, AFTER_PASS, cells)
    if seat == 1:
        fill_plane(out, IS_WHITE, cells)
    fill_plane(out, ONES, cells)


def read_ladders(state: Array) -> Array:
    """A board of notes: CAUGHT at the stone that stands for a chain, CATCHES at empty points."""
    spare = spare_boards(state)
    notes = np.zeros(board_end(state), np.bool_)
    for point in points(state):
        if state[point + CHAIN] != point:
            continue
        if liberties(state, point) == 1:
            copy_board(state, spare[0])
            notes[point + CAUGHT] = dies_in_ladder(spare, point)
        elif liberties(state, point) == 2:
            attacker = opponent(state[point + COLOUR])
            for atari in outer_liberties(state, point):
                copy_board(state, spare[0])
                try_stone(spare[0], atari, attacker)
                if dies_in_ladder(spare, point):
                    notes[point + CAUGHT] = True
                    notes[atari + CATCHES + attacker - BLACK] = True
    return notes
