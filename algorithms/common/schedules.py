"""Settings that follow a plan over the budget, such as a temperature or a learning rate."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

Points = tuple[tuple[float, float], ...]


def _constant(given: Any) -> Any:
    return [(0, given)] if isinstance(given, int | float | str) else given


def _in_order(points: Points) -> Points:
    shares, values = np.array(points).T
    if (np.diff(shares) <= 0).any() or shares[0] < 0 or shares[-1] > 1 or values.min() < 0:
        raise ValueError(
            "give [share of the budget, value] pairs, with shares that rise from 0 to at "
            "most 1 and no value below 0, as in [[0, 2], [0.5, 0.1]]"
        )
    return points


#: As a setting: one value, or (progress, value) points to be joined by straight lines.
Schedule = Annotated[
    Points, Field(min_length=1), BeforeValidator(_constant), AfterValidator(_in_order)
]


def scheduled(points: Points, progress: float) -> float:
    shares, values = np.array(points).T
    return float(np.interp(progress, shares, values))
