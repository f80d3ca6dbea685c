"""Plark's rules and rewards.

A turn has five phases: the Pelican acts; Madman sets its detector; Maypole reads the buoys; the
Panther moves; Bloodhound runs the torpedoes. So the Pelican's readings are always one move stale.
"""

from selfplay.base.arrays import Array
from selfplay.games.plark.hexes import distance, neighbour
from selfplay.games.plark.state import (
    AGE,
    AREAS,
    BINGO,
    BUOY_RANGE,
    BUOY_SLOTS,
    BUOYS,
    BUOYS_LAID,
    CONTACT,
    CRAFT,
    DETECTED,
    DETECTOR_RANGE,
    DROP_BUOY,
    END_TURN,
    ESCAPE,
    ESCAPE_RULE,
    GUIDANCE,
    GUIDED,
    HEADING,
    HEIGHT,
    HOT,
    ILLEGAL,
    ILLEGAL_LIMIT,
    ILLEGAL_MOVES,
    LAST_MOVER,
    LIFE,
    MOVES,
    MOVES_LEFT,
    OFF_MAP,
    OUTCOME,
    PANTHER,
    PANTHER_AT,
    PELICAN,
    PELICAN_AT,
    PELICANWIN,
    REWARD,
    SHAPED,
    SPEEDS,
    TORPEDO_RANGE,
    TORPEDO_SLOTS,
    TORPEDOES,
    TORPEDOES_DROPPED,
    TURN,
    TURNS_LEFT,
    WIDTH,
    WINCHESTER,
    WINCHESTER_RULE,
)  # fmt: skip
from selfplay.rules.task import CHANCE, OVER

ILLEGAL_COST, BUOY_BONUS, CROWDING_COST = 0.1, 0.5, 0.2  # in the shaped reward


def starts(state: Array, out: Array) -> None:
    """Mark the cells, row by row, where the next craft may start."""
    area = AREAS if state[PELICAN_AT] == OFF_MAP else AREAS + 4
    for row in range(state[area + 1], state[area + 3] + 1):
        for column in range(state[area], state[area + 2] + 1):
            out[row * state[WIDTH] + column] = 1


def play(state: Array, seat: int, action: int, rewards: Array) -> None:
    if seat == CHANCE:
        craft = PELICAN_AT if state[PELICAN_AT] == OFF_MAP else PANTHER_AT
        state[craft], state[craft + 1] = action % state[WIDTH], action // state[WIDTH]
        state[TURN] = CHANCE if craft == PELICAN_AT else PELICAN
        return
    column, row = state[PELICAN_AT], state[PELICAN_AT + 1]
    allowed = True
    if action < 6:
        allowed = move(state, seat, action)
    elif action == END_TURN[seat]:
        state[MOVES_LEFT + seat] = 0
    elif action == DROP_BUOY:
        allowed = drop(state, BUOY_SLOTS, BUOYS_LAID, state[BUOYS])
        if allowed and state[REWARD] == SHAPED:
            rewards[PELICAN] += -CROWDING_COST if crowded(state) else BUOY_BONUS
    else:
        allowed = drop(state, TORPEDO_SLOTS, TORPEDOES_DROPPED, state[TORPEDOES])
    state[LAST_MOVER] = seat
    state[ILLEGAL + seat] = not allowed
    if not allowed:
        state[ILLEGAL_MOVES + seat] += 1
        if state[REWARD] == SHAPED:
            rewards[seat] -= ILLEGAL_COST
    if seat == PELICAN and state[REWARD] == GUIDED:
        state[GUIDANCE] = guidance(state, column, row)
        rewards[PELICAN] += state[GUIDANCE] / 10
    spent = state[MOVES_LEFT + seat] == 0 or state[ILLEGAL_MOVES + seat] == state[ILLEGAL_LIMIT]
    if spent and not state[OUTCOME]:
        end_phase(state, seat)
    if state[OUTCOME]:
        finish(state, rewards)


def apart(state: Array, thing: int, other: int) -> int:
    return int(distance(state[thing], state[thing + 1], state[other], state[other + 1]))


def on_map(state: Array, column: int, row: int) -> bool:
    return bool(0 <= column < state[WIDTH] and 0 <= row < state[HEIGHT])


def move(state: Array, seat: int, direction: int) -> bool:
    """Gives whether it was legal, as does `drop`."""
    craft = CRAFT + 2 * seat
    column, row = neighbour(state[craft], state[craft + 1], direction)
    if seat == PANTHER and row < 0 and state[ESCAPE_RULE]:
        state[OUTCOME] = ESCAPE
    elif not on_map(state, column, row):
        return False
    state[craft], state[craft + 1] = column, row
    state[HEADING + seat] = direction
    state[MOVES_LEFT + seat] -= 1
    if seat == PELICAN and apart(state, PELICAN_AT, PANTHER_AT) <= state[DETECTOR_RANGE]:
        state[CONTACT] = 1
    return True


def drop(state: Array, slots: int, used: int, stock: int) -> bool:
    """Put the next item into `slots`; the state counts them at `used`."""
    if state[used] == stock:
        return False
    column, row = state[PELICAN_AT], state[PELICAN_AT + 1]
    free = slots + 3 * state[used]
    for slot in range(slots, free, 3):
        if state[slot] == column and state[slot + 1] == row:
            return False
    state[free], state[free + 1] = column, row
    state[used] += 1
    return True


def end_phase(state: Array, seat: int) -> None:
    if seat == PELICAN:
        state[DETECTED] = state[CONTACT]
        state[CONTACT] = 0
        for buoy in range(BUOY_SLOTS, BUOY_SLOTS + 3 * state[BUOYS_LAID], 3):
            state[buoy + HOT] = apart(state, buoy, PANTHER_AT) <= state[BUOY_RANGE]
    else:
        run_torpedoes(state)
        state[TURNS_LEFT] -= 1
        if not (state[OUTCOME] or state[TURNS_LEFT]):
            state[OUTCOME] = BINGO
    following = 1 - seat
    state[TURN] = following
    state[MOVES_LEFT + following] = state[MOVES + following]
    state[ILLEGAL_MOVES + following] = 0


def run_torpedoes(state: Array) -> None:
    """One after another, the oldest first."""
    left = state[TORPEDOES] - state[TORPEDOES_DROPPED]
    for torpedo in range(TORPEDO_SLOTS, TORPEDO_SLOTS + 3 * state[TORPEDOES_DROPPED], 3):
        if state[torpedo] == OFF_MAP:
            continue
        target = nearest_target(state, torpedo)
        if target:
            for _ in range(state[SPEEDS + state[torpedo + AGE]]):
                approach(state, torpedo, target)
            if target == PANTHER_AT and apart(state, torpedo, target) == 0:
                state[OUTCOME] = PELICANWIN
                return
        state[torpedo + AGE] += 1
        if state[torpedo + AGE] == state[LIFE]:
            state[torpedo], state[torpedo + 1] = OFF_MAP, OFF_MAP
            state[torpedo + AGE] = 0
        else:
            left += 1
    if not left and state[WINCHESTER_RULE]:
        state[OUTCOME] = WINCHESTER


def nearest_target(state: Array, torpedo: int) -> int:
    """The Panther or another torpedo, or 0 if none is in range. The Panther takes a tie."""
    target = PANTHER_AT
    gap = apart(state, torpedo, PANTHER_AT)
    for other in range(TORPEDO_SLOTS, TORPEDO_SLOTS + 3 * state[TORPEDOES_DROPPED], 3):
        other_gap = apart(state, torpedo, other)
        if other != torpedo and state[other] != OFF_MAP and other_gap < gap:
            target = other
            gap = other_gap
    return target if gap <= state[TORPEDO_RANGE] else 0


def approach(state: Array, torpedo: int, target: int) -> None:
    gap = apart(state, torpedo, target)
    for direction in range(6):
        column, row = neighbour(state[torpedo], state[torpedo + 1], direction)
        closer = distance(column, row, state[target], state[target + 1]) < gap
        if closer and on_map(state, column, row):
            state[torpedo], state[torpedo + 1] = column, row
            return


def crowded(state: Array) -> bool:
    """Whether another buoy lies within range of the newest."""
    newest = BUOY_SLOTS + 3 * (state[BUOYS_LAID] - 1)
    found = False
    for buoy in range(BUOY_SLOTS, newest, 3):
        found |= apart(state, buoy, newest) <= state[BUOY_RANGE]
    return found


def guidance(state: Array, column: int, row: int) -> int:
    """In tenths, for an action that the Pelican began in that cell."""
    total = 0
    for axis, before in enumerate((column, row)):
        goal = state[PANTHER_AT + axis]
        gap = abs(state[PELICAN_AT + axis] - goal)
        total += (4 if gap < abs(before - goal) else -6) + (6 if gap == 0 else 0)
    return min(max(total, -10), 10)


def finish(state: Array, rewards: Array) -> None:
    state[TURN] = OVER
    hit = state[OUTCOME] == PELICANWIN
    rewards[PANTHER] += -1 if hit else 1
    if state[REWARD] == GUIDED:
        # The Pelican's last action has been paid already. In all it earns 1 more for a hit, up to
        # the clip, and exactly -1 for a loss.
        total = min(state[GUIDANCE] + 10, 10) if hit else -10
        rewards[PELICAN] += (total - state[GUIDANCE]) / 10
    else:
        rewards[PELICAN] += 1 if hit else -1
