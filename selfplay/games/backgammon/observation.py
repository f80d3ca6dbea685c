"""What a seat sees: its own side, then the other's, each by its own points; then the dice.

Beside the checkers, a side shows what a player reads at a glance: the race, the shots at its blots
and the length of its wall.
"""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.backgammon.moves import BAR, CHECKERS, HOME, PLACES, POINTS, ROLLS, rearmost
from selfplay.rules.state import State

PER_PLACE = 4  # a blot, a point, a spare checker, and half of any more (after Tesauro, 1995)

# Where each part of a side begins.
OFF = PER_PLACE * PLACES
PIPS = OFF + 1
SHOTS = PIPS + 1  # the share of rolls with which it could hit
WALL = SHOTS + 1  # its most points in a row
CLOSED = WALL + 1  # the chance that a checker stays on the bar against its home
SIDE = CLOSED + 1

CONTACT = 2 * SIDE
LEAD = CONTACT + 1  # in the race, in units of its luck
ROLLS_NEXT = LEAD + 1
DICE = ROLLS_NEXT + 1  # the uses left of each face, for the higher die and the lower
INPUTS = DICE + 2 * 6

WAYS = np.where(ROLLS[:, 0] == ROLLS[:, 1], 1, 2) / 36


def observe(state: State, seat: int, out: Array) -> None:
    checkers = state.checkers
    _show_side(state, seat, out[:SIDE])
    _show_side(state, 1 - seat, out[SIDE:CONTACT])
    out[CONTACT] = rearmost(checkers, 0) + rearmost(checkers, 1) >= POINTS
    if out[CONTACT]:
        out[SHOTS] = _shots(checkers, seat)
        out[SIDE + SHOTS] = _shots(checkers, 1 - seat)
    lead = (out[SIDE + PIPS] - out[PIPS]) / np.sqrt(out[SIDE + PIPS] + out[PIPS] + 0.01)
    out[LEAD] = min(max(4 * lead, -2), 2)
    out[ROLLS_NEXT] = state.roller == seat
    for which in range(2):
        if state.uses[which]:
            out[DICE + 6 * which + int(state.dice[which]) - 1] = state.uses[which]


def _show_side(state: State, seat: int, out: Array) -> None:
    pips = 0
    in_a_row = 0
    wall = 0
    closed = 0
    for place in range(PLACES):
        count = int(state.checkers[seat, place])
        out[PER_PLACE * place] = count == 1
        out[PER_PLACE * place + 1] = count >= 2
        out[PER_PLACE * place + 2] = count >= 3
        out[PER_PLACE * place + 3] = min(max(count - 3, 0) / 2, 4)
        pips += count * (place + 1)
        in_a_row = in_a_row + 1 if count >= 2 and place != BAR else 0
        wall = max(wall, in_a_row)
        if place < HOME and count >= 2:
            closed += 1
    out[OFF] = state.off[seat] / CHECKERS
    out[PIPS] = pips / 100
    out[WALL] = min(wall, HOME) / HOME
    out[CLOSED] = (closed / HOME) ** 2


def _shots(checkers: Array, seat: int) -> float:
    """Sets of places are bits, so that all of a side's checkers take a step at once."""
    own = 0
    open_points = 0
    blots = 0
    for place in range(POINTS):
        rivals = checkers[1 - seat, POINTS - 1 - place]
        own |= int(checkers[seat, place] > 0) << place
        open_points |= int(rivals < 2) << place
        blots |= int(rivals == 1) << place
    if not blots:
        return 0.0
    waiting = int(checkers[seat, BAR])
    share = 0.0
    for roll in range(len(ROLLS)):
        high = int(ROLLS[roll, 0])
        low = int(ROLLS[roll, 1])
        reached = _reached(own, waiting, open_points, high, low)
        reached |= _reached(own, waiting, open_points, low, high)
        if reached & blots:
            share += WAYS[roll]
    return share


def _reached(own: int, waiting: int, open_points: int, first: int, second: int) -> int:
    """The points that the dice can land on in this order, with checkers `waiting` on the bar."""
    reached = 0
    for move in range(4 if first == second else 2):
        movers = 1 << BAR if move < waiting else own | reached
        landed = movers >> (second if move else first) & open_points
        if not landed:
            break
        reached |= landed
    return reached
