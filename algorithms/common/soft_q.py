"""Soft-Q exploration: actions drawn from softmax(Q / T), with a temperature that follows a plan."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from selfplay.base.arrays import Array, Generator, sample, softmax
from selfplay.networks.network import Network
from selfplay.players.player import Decide, Decision, Player, View

Points = tuple[tuple[float, float], ...]


def _constant(given: Any) -> Any:
    return [(0, given)] if isinstance(given, int | float | str) else given


def _in_order(points: Points) -> Points:
    shares, values = np.array(points).T
    if (np.diff(shares) <= 0).any() or shares[0] < 0 or shares[-1] > 1 or values.min() < 0:
        raise ValueError(
            "give [share of the budget, temperature] pairs, with shares that rise from 0 to at "
            "most 1 and no temperature below 0, as in [[0, 2], [0.5, 0.1]]"
        )
    return points


#: As a setting: one value, or (progress, value) points to be joined by straight lines.
Schedule = Annotated[
    Points, Field(min_length=1), BeforeValidator(_constant), AfterValidator(_in_order)
]


def scheduled(points: Points, progress: float) -> float:
    shares, values = np.array(points).T
    return float(np.interp(progress, shares, values))


def clustered(values: Array, legal: Array, distance: float) -> Array:
    """Link legal `values` [n, actions] under `distance` apart; each becomes its group's mean."""
    known = np.where(legal, values, np.nan)  # which sorts last, and is near to nothing
    order = np.argsort(known, axis=1)
    linked = np.diff(np.take_along_axis(known, order, 1), prepend=np.nan) < distance
    groups = np.empty(values.shape, np.int64)  # numbered on from row to row
    np.put_along_axis(groups, order, np.cumsum(~linked).reshape(values.shape) - 1, 1)
    means = np.bincount(groups.ravel(), values.ravel()) / np.bincount(groups.ravel())
    return np.asarray(means[groups], np.float32)


@dataclass(eq=False)
class SoftQ(Player):
    network: Network
    temperature: float
    cluster: float = 0.0
    name: str = "soft-q"

    def odds(self, observations: Array, legal: Array) -> Array:
        """[n, actions]"""
        values = self.network.infer(observations)[0]
        values = clustered(values, legal, self.cluster) if self.cluster else values
        return softmax(values, legal, self.temperature)

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            policy = self.odds(view.observations, view.legal)
            return Decision(sample(policy, rng), policy)

        return decide
