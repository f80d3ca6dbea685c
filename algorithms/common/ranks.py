"""Fitness shaping, which makes an evolution strategy blind to the unit of reward."""

import numpy as np

from selfplay.base.arrays import Array


def ranks(returns: Array) -> Array:
    """From -0.5 for the lowest to 0.5 for the highest. Ties share, so that no place is favoured."""
    return np.asarray(np.sign(returns[:, None] - returns).sum(1) / (2 * (len(returns) - 1)))
