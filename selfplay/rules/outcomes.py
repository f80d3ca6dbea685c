"""Who won: the one rule, for games that do not say so themselves with `Task.outcomes`."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.spec import Spec

WIN, DRAW, LOSS = 1.0, 0.5, 0.0


def scores(returns: Array, spec: Spec | None = None) -> Array:
    """WIN, DRAW or LOSS for each of `returns` [games, seats].

    Seats are compared with each other, so the returns may add up to anything. All seats with the
    highest return win, as partners do, unless every seat has it: that is a draw.

    A lone seat has nobody to beat. Its return's sign decides if the game declares `win_draw_loss`.
    Otherwise it neither wins nor loses, and only its return can judge it.
    """
    if returns.shape[1] == 1 and spec is not None and spec.win_draw_loss:
        return np.select([returns > 0, returns < 0], [WIN, LOSS], DRAW)
    highest = returns == returns.max(1, keepdims=True)
    level = highest.all(1, keepdims=True)
    return np.where(level, DRAW, np.where(highest, WIN, LOSS))
