"""Whose turn it is: a seat from 0 upwards, or one of these.

A game has ended exactly when its turn is `OVER` or less.
"""

CHANCE = -1
EVERYONE = -2  # all seats move at once
OVER = -3
TRUNCATED = -4  # stopped by a time limit, not by the rules

SEEDS = 2**31  # an outside environment's seed is a chance outcome, below this
