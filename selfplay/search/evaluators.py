"""What a search asks about its leaves: a network's opinion, or a random playout's."""

import numpy as np

from selfplay.base.arrays import Array, Generator, fingerprints, kernel, normalise, slot_of, softmax
from selfplay.networks.fused import Fused
from selfplay.networks.network import Network
from selfplay.rules.task import Task

CACHE_BYTES = 32 * 2**20
KEY, ROW = 0, 1  # the columns of the cache's hash table


class Playouts:
    """Equal priors, and the return of one random game of at most `steps` moves."""

    def __init__(self, rng: Generator, steps: int | None = None) -> None:
        self.rng = rng
        self.steps = steps

    def __call__(self, task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        legal = task.observe(states, seats)[1]
        # The jitter breaks ties, so that no move is favoured for its number.
        priors = normalise(legal * (1 + 0.01 * self.rng.random(legal.shape, np.float32)))
        steps = task.spec.max_steps if self.steps is None else self.steps
        return priors, task.playout(states, steps, self.rng)


class NetworkEvaluator:
    """Asks a frozen network, once for each position: games and successive moves share many."""

    def __init__(self, network: Network | Fused, cache_bytes: int = CACHE_BYTES) -> None:
        self.network = network
        layout = network.layout
        self._gives_q_values = layout.head in ("q", "dueling")
        rows = cache_bytes // (4 * (layout.actions + layout.values) + 24)
        self._logits = np.empty((rows, layout.actions), np.float32)
        self._values = np.empty((rows, layout.values), np.float32)
        self._table = np.zeros((rows, 2), np.uint64)  # an observation's hash, and its outputs' row
        self._used = 0

    def __call__(self, task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        observations, legal = task.observe(states, seats)
        logits, values = self._outputs(observations)
        if self._gives_q_values:
            counted = legal | ~legal.any(1, keepdims=True)  # a truncated game may offer no move
            values = np.where(counted, logits, -np.inf).max(1, keepdims=True)
        spec = task.spec
        return softmax(logits, legal), _by_seat(values, seats, spec.seats, spec.zero_sum)

    def _outputs(self, observations: Array) -> tuple[Array, Array]:
        if len(observations) > len(self._table):
            return self.network.infer(observations)
        if self._used + len(observations) > len(self._table):  # a full cache starts afresh
            self._table[:] = 0
            self._used = 0
        rows, missing = _look_up(self._table, fingerprints(observations), self._used)
        if len(missing):
            new = slice(self._used, self._used + len(missing))
            self._logits[new], self._values[new] = self.network.infer(observations.take(missing, 0))
            self._used = new.stop
        return self._logits.take(rows, axis=0), self._values.take(rows, axis=0)


@kernel
def _look_up(table: Array, keys: Array, used: int) -> tuple[Array, Array]:
    """Each key's row of outputs, and which keys are new; those get the rows from `used` on."""
    rows = np.empty(len(keys), np.int64)
    missing = np.empty(len(keys), np.int64)
    count = 0
    for at in range(len(keys)):
        slot = slot_of(keys[at], len(table))
        if table[slot, KEY] != keys[at]:  # the newcomer replaces whatever was there
            table[slot, KEY] = keys[at]
            table[slot, ROW] = used + count
            missing[count] = at
            count += 1
        rows[at] = table[slot, ROW]
    return rows, missing[:count]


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
