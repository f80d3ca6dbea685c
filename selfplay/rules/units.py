"""The sizes of a game's numbers in random play, by which agents make its units not matter."""

from dataclasses import dataclass

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.spec import Spec

#: An input whose largest size lies between these suits a network as it is.
SMALLEST_INPUT, LARGEST_INPUT = 0.05, 5.0
#: An input that varies by less than this share of its size may vary far more in good play.
LEAST_SPREAD = 0.01
NEGLIGIBLE_REWARDS = 0.02  # the smallest, which together make up this share of all that is paid

#: Which input, what to subtract from it, and what then to divide it by. On a board it is a plane.
Rescaling = tuple[int, float, float]


@dataclass(frozen=True)
class Units:
    reward: float | None = None  # the smallest that matters, such as one chip; None if none is paid
    inputs: tuple[Rescaling, ...] = ()  # for those that are far from the size of one

    @staticmethod
    def of(spec: Spec, observations: Array, rewards: Array) -> "Units":
        """From `observations` [n, inputs], or just their extremes, and `rewards` of any shape."""
        return Units(_reward_unit(rewards), _rescalings(spec, observations))


def _reward_unit(rewards: Array) -> float | None:
    sizes = np.sort(np.abs(rewards[np.isfinite(rewards) & (rewards != 0)]))
    if not len(sizes):
        return None
    paid = np.cumsum(sizes, dtype=float)
    return _rounded(sizes[np.searchsorted(paid, NEGLIGIBLE_REWARDS * paid[-1])])


def _rescalings(spec: Spec, observations: Array) -> tuple[Rescaling, ...]:
    if not len(observations):
        return ()
    groups = spec.observation[0] if len(spec.observation) == 3 else spec.inputs
    grouped = observations.reshape(len(observations), groups, -1)
    rescalings = []
    for group, (low, high) in enumerate(zip(grouped.min((0, 2)), grouped.max((0, 2)), strict=True)):
        size = max(abs(low), abs(high))
        if not 0 < size < np.inf or SMALLEST_INPUT <= size <= LARGEST_INPUT:
            continue
        nearest_to_zero = np.clip(0, low, high) if low < high else 0
        spread = max(size - abs(nearest_to_zero), LEAST_SPREAD * size)
        rescalings.append((group, _rounded(nearest_to_zero), _rounded(spread)))
    return tuple(rescalings)


def _rounded(number: float) -> float:
    """To the digits that float32 holds."""
    return float(f"{number:.7g}")
