"""How checkers move.

Each seat counts the points in its own way: it moves from 23 down to 0, and then off the board. So
one seat's point p is the other's 23 - p. Point 24 is the bar.
"""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.state import State
from selfplay.rules.task import CHANCE

POINTS = 24
BAR = POINTS
HOME = 6  # points
CHECKERS = 15
PLACES = POINTS + 1
PASS = 2 * PLACES  # the action after those that move by the higher die, and by the lower
NONE = -1

#: The 21 rolls, as the higher die and the lower.
ROLLS = np.array([(high, low) for high in range(1, 7) for low in range(1, high + 1)])


def new_state() -> State:
    checkers = np.zeros((2, PLACES), np.int8)
    checkers[:, [5, 7, 12, 23]] = 5, 3, 5, 2
    return State(
        turn=np.int8(CHANCE),
        roller=np.int8(NONE),  # who has the dice, or gets them next
        checkers=checkers,
        off=np.zeros(2, np.int8),
        dice=np.zeros(2, np.int8),  # the higher and the lower
        uses=np.zeros(2, np.int8),  # that are left of each; a double has four of the first
    )


def rearmost(checkers: Array, seat: int) -> int:
    """The highest place with one of the seat's checkers."""
    place = BAR
    while place > 0 and checkers[seat, place] == 0:
        place -= 1
    return place


def can_move(checkers: Array, seat: int, source: int, die: int, rear: int) -> bool:
    """Whether one die allows it, given the seat's `rearmost` place."""
    if checkers[seat, source] == 0 or (rear == BAR and source != BAR):
        return False
    target = source - die
    if target >= 0:
        return bool(checkers[1 - seat, POINTS - 1 - target] < 2)
    return rear < HOME and (target == -1 or source == rear)


def has_move(checkers: Array, seat: int, die: int) -> bool:
    rear = rearmost(checkers, seat)
    for source in range(rear, -1, -1):  # noqa: SIM110, as numba cannot compile `any` over this
        if can_move(checkers, seat, source, die, rear):
            return True
    return False


def leaves_a_move(checkers: Array, seat: int, source: int, die: int, other_die: int) -> bool:
    """Whether the other die could be played afterwards. A hit opens no point, so none is made."""
    target = source - die
    checkers[seat, source] -= 1
    if target >= 0:
        checkers[seat, target] += 1
    found = has_move(checkers, seat, other_die)
    checkers[seat, source] += 1
    if target >= 0:
        checkers[seat, target] -= 1
    return found


def mark_moves(state: State, seat: int, out: Array) -> None:
    """Both dice must be played if they can be. If only one can, it must be the higher."""
    checkers = state.checkers
    rear = rearmost(checkers, seat)
    if state.uses[0] and state.uses[1] and _mark_first_of_two(state, seat, rear, out):
        return
    for which in range(2):
        found = False
        for source in range(rear + 1):
            if state.uses[which] and can_move(checkers, seat, source, state.dice[which], rear):
                out[which * PLACES + source] = True
                found = True
        if found:
            return
    out[PASS] = True


def _mark_first_of_two(state: State, seat: int, rear: int, out: Array) -> bool:
    checkers = state.checkers
    found = False
    for which in range(2):
        die = state.dice[which]
        for source in range(rear + 1):
            if not can_move(checkers, seat, source, die, rear):
                continue
            if leaves_a_move(checkers, seat, source, die, state.dice[1 - which]):
                out[which * PLACES + source] = True
                found = True
    return found


def roll(state: State, outcome: int) -> None:
    """The first roll also decides who begins: seat 1, for the outcomes after the first 21."""
    if state.roller == NONE:
        state.roller = outcome // len(ROLLS)
    state.dice[0] = ROLLS[outcome % len(ROLLS), 0]
    state.dice[1] = ROLLS[outcome % len(ROLLS), 1]
    is_double = state.dice[0] == state.dice[1]
    state.uses[0] = 4 if is_double else 1
    state.uses[1] = 0 if is_double else 1
    state.turn = state.roller


def move(state: State, seat: int, action: int) -> None:
    which = action // PLACES
    source = action % PLACES
    target = source - state.dice[which]
    state.uses[which] -= 1
    state.checkers[seat, source] -= 1
    if target < 0:
        state.off[seat] += 1
        return
    state.checkers[seat, target] += 1
    state.checkers[1 - seat, BAR] += state.checkers[1 - seat, POINTS - 1 - target]
    state.checkers[1 - seat, POINTS - 1 - target] = 0


def can_go_on(state: State, seat: int) -> bool:
    by_higher = state.uses[0] > 0 and has_move(state.checkers, seat, state.dice[0])
    return by_higher or (state.uses[1] > 0 and has_move(state.checkers, seat, state.dice[1]))


def hand_over(state: State, seat: int) -> None:
    for which in range(2):
        state.dice[which] = 0
        state.uses[which] = 0
    state.roller = 1 - seat
    state.turn = CHANCE


def points_lost(state: State, loser: int) -> int:
    """A gammon if it has borne off nothing, and a backgammon if it is also in the winner's home."""
    if state.off[loser]:
        return 1
    return 3 if rearmost(state.checkers, loser) >= POINTS - HOME else 2
