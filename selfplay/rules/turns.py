"""Whose turn it is: a seat from 0 upwards, or one of the constants here.

A game has ended exactly when its turn is `OVER` or less.
"""

from typing import Any

from selfplay.base.arrays import jitable

CHANCE = -1
EVERYONE = -2  # all seats move at once
OVER = -3
TRUNCATED = -4  # stopped by a time limit, not by the rules

SEEDS = 2**31  # an outside environment's seed is a chance outcome, below this


@jitable
def out_of_time(turn: Any, time: Any, max_steps: int) -> Any:
    """The one rule for time limits: whether `turn` becomes TRUNCATED. It takes arrays too.

    `time` is the steps played, where a step is one decision or one joint decision. Chance still
    finishes the last step, and a game that the rules end on that step is not truncated. A state
    need not hold a clock, so whoever steps a game keeps the time and asks here.
    """
    return (time >= max_steps) & (turn != CHANCE) & (turn != OVER)
