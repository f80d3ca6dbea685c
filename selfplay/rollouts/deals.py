"""Luck that games can share, so that a match can play each deal again with the seats changed."""

import numpy as np

from selfplay.base.arrays import Array


class Deals:
    """The nth chance move of a game follows from n and the game's seed alone."""

    def __init__(self, seeds: Array) -> None:
        self._counters = seeds.astype(np.uint64)  # [games]

    def draw(self, games: Array) -> Array:
        """The next number from 0 to 1 of each of `games`, by SplitMix64 (Steele et al., 2014)."""
        self._counters[games] += np.uint64(0x9E3779B97F4A7C15)
        bits = self._counters[games]
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        return np.asarray((bits >> np.uint64(11)) / 2**53)
