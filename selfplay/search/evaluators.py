"""What a search asks about its leaves: a network's opinion, or a random playout's."""

import numpy as np

from selfplay.base.arrays import Array, Generator, fingerprints, kernel, normalise, softmax
from selfplay.networks.fused import Fused
from selfplay.networks.network import Network
from selfplay.rules.task import Task

CACHE_BYTES = 32 * 2**20


class Playouts:
    """Equal priors, and the return of one random game of at most `steps` moves."""

    def __init__(self, rng: Generator, steps: int | None = None) -> None:
        self.rng, self.steps = rng, steps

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
        rows = cache_bytes // (4 * (layout.actions + layout.values) + 24)
        self.logits = np.empty((rows, layout.actions), np.float32)
        self.values = np.empty((rows, layout.values), np.float32)
        self.table = np.zeros((rows, 2), np.uint64)  # (fingerprint, row of its outputs)
        self.used = 0

    def __call__(self, task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        observations, legal = task.observe(states, seats)
        logits, values = self._outputs(observations)
        if self.network.layout.head in ("q", "dueling"):
            values = np.where(legal, logits, -np.inf).max(1, keepdims=True)
        spec = task.spec
        return softmax(logits, legal), _by_seat(values, seats, spec.seats, spec.zero_sum)

    def _outputs(self, observations: Array) -> tuple[Array, Array]:
        if len(observations) > len(self.table):
            return self.network.infer(observations)
        if self.used + len(observations) > len(self.table):
            self.table[:], self.used = 0, 0
        rows, missing = _look_up(self.table, fingerprints(observations), self.used)
        if len(missing):
            new = slice(self.used, self.used + len(missing))
            self.logits[new], self.values[new] = self.network.infer(observations.take(missing, 0))
            self.used = new.stop
        return self.logits.take(rows, axis=0), self.values.take(rows, axis=0)


@kernel
def _look_up(table: Array, keys: Array, used: int) -> tuple[Array, Array]:
    """Each key's row of outputs, and which keys are new; those get the rows from `used` on."""
    rows, missing, count = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    for at in range(len(keys)):
        slot = ((keys[at] >> np.uint64(32)) * np.uint64(len(table))) >> np.uint64(32)
        if table[slot, 0] != keys[at]:
            table[slot, 0], table[slot, 1], missing[count] = keys[at], used + count, at
            count += 1
        rows[at] = table[slot, 1]
    return rows, missing[:count]


@kernel
def _by_seat(values: Array, observers: Array, seats: int, zero_sum: bool) -> Array:
    """From the observer's view [n, 1 or seats] to [n, seats]."""
    out = np.zeros((len(values), seats), np.float32)
    for row in range(len(values)):
        seat = observers[row]
        for offset in range(seats):
            if offset < values.shape[1]:
                out[row, seat] = values[row, offset]
            elif zero_sum:
                out[row, seat] = -values[row, 0] / (seats - 1)
            seat = seat + 1 if seat + 1 < seats else 0
    return out
