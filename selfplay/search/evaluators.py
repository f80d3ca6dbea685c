"""What a search asks about its leaves: a network's opinion, or a random playout's."""

from typing import Protocol

import numpy as np

from selfplay.base.arrays import Array, kernel, softmax
from selfplay.networks.network import Layout
from selfplay.rules.task import Task
from selfplay.search.cache import Cache
from selfplay.search.playouts import Playouts

__all__ = ["CACHE_BYTES", "NetworkEvaluator", "Playouts"]

CACHE_BYTES = 32 * 2**20


class Inferring(Protocol):
    """A `Network`, or anything that runs one."""

    layout: Layout

    def infer(self, observations: Array) -> tuple[Array, Array]: ...


class NetworkEvaluator:
    """Asks a frozen network, once for each position: games and successive moves share many."""

    def __init__(self, network: Inferring, cache_bytes: int = CACHE_BYTES) -> None:
        self.network = network
        self._cache = Cache(cache_bytes, network.layout.actions, network.layout.values)

    def __call__(self, task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        observations, legal = task.observe(states, seats)
        priors, values = self._cache.answers(observations, legal, self._ask)
        return priors, _by_seat(values, seats, task.spec.seats, task.spec.zero_sum)

    def _ask(self, observations: Array, legal: Array) -> tuple[Array, Array]:
        logits, values = self.network.infer(observations)
        if self.network.layout.head in ("q", "dueling"):
            counted = legal | ~legal.any(1, keepdims=True)  # a truncated game may offer no move
            values = np.where(counted, logits, -np.inf).max(1, keepdims=True)
        return softmax(logits, legal), np.ascontiguousarray(values, np.float32)


@kernel
def _by_seat(values: Array, observers: Array, seats: int, zero_sum: bool) -> Array:
    """From the observer's view [n, 1 or seats], which begins with its own value, to [n, seats]."""
    by_seat = np.zeros((len(values), seats), np.float32)
    for row in range(len(values)):
        seat = observers[row]
        for offset in range(seats):
            if offset < values.shape[1]:
                by_seat[row, seat] = values[row, offset]
            elif zero_sum:
                by_seat[row, seat] = -values[row, 0] / (seats - 1)
            seat = seat + 1 if seat + 1 < seats else 0
    return by_seat
