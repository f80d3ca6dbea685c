"""Area scoring, all stones alive: a side has its stones and the points that it alone reaches."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.go.board import (
    BLACK,
    COLOUR,
    DOUBLE_KOMI,
    EMPTY,
    PLAYABLE,
    TURN,
    WHITE,
    grid,
    neighbours,
    points,
)
from selfplay.rules.task import OVER

# Nothing is playable once the game is over, so the field then holds the colours that reach a point.
REACHED_BY = PLAYABLE
BOTH = BLACK | WHITE


def count(state: Array) -> float:
    """Fill in REACHED_BY, and give Black's area less White's and the komi."""
    for point in points(state):
        state[point + REACHED_BY] = state[point + COLOUR] & BOTH
    while spread(state):
        pass
    margin = -float(state[DOUBLE_KOMI]) / 2
    for point in points(state):
        if state[point + REACHED_BY] == BLACK:
            margin += 1
        elif state[point + REACHED_BY] == WHITE:
            margin -= 1
    return margin


def spread(state: Array) -> bool:
    """Let each empty point be reached by what reaches its neighbours; gives whether any changed."""
    changed = False
    for point in points(state):
        if state[point + COLOUR] == EMPTY:
            before = state[point + REACHED_BY]
            for neighbour in neighbours(state, point):
                state[point + REACHED_BY] |= state[neighbour + REACHED_BY]
            changed |= state[point + REACHED_BY] != before
    return changed


def ownership(state: Array) -> Array:
    """int8 [size, size], with A1 at [0, 0]: 1 in Black's area, -1 in White's, and 0 elsewhere.

    An unfinished game is counted as it stands.
    """
    if state[TURN] != OVER:
        state = state.copy()
        count(state)
    reached_by = grid(state, REACHED_BY)
    return np.select([reached_by == BLACK, reached_by == WHITE], [1, -1]).astype(np.int8)


def score_margin(state: Array) -> float:
    """Black's area less White's and the komi: positive if Black wins as the board stands."""
    return int(ownership(state).sum()) - float(state[DOUBLE_KOMI]) / 2
