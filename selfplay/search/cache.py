"""A network's answers, kept by position. An answer takes room for the legal moves only."""

from collections.abc import Callable

import numpy as np

from selfplay.base.arrays import Array, calling, fingerprints, kernel, slot_of

#: (observations [n, inputs], legal [n, actions]) -> priors [n, actions] and values [n, values]
Ask = Callable[[Array, Array], tuple[Array, Array]]

USUAL_MOVES = 80  # the hash table is sized for positions with no more than this many
SLOT_BYTES = 24  # an entry of the hash table, and half as much again to spare
KEY, START = 0, 1  # its columns


class Cache:
    """It starts afresh when it is full."""

    def __init__(self, size_in_bytes: int, actions: int, values: int) -> None:
        answer_size = min(actions, USUAL_MOVES) + values
        slots = size_in_bytes // (4 * answer_size + SLOT_BYTES)
        self._values = values
        self._table = np.zeros((slots, 2), np.uint64)  # a position's hash, and its answer's start
        self._answers = np.empty(slots * answer_size, np.float32)  # values, then priors
        self._used = 0

    def answers(self, observations: Array, legal: Array, ask: Ask) -> tuple[Array, Array]:
        """What `ask` would give. It is asked once, about the distinct positions that are new."""
        most_needed = np.count_nonzero(legal) + len(legal) * self._values
        if most_needed > len(self._answers):
            return ask(observations, legal)
        if self._used + most_needed > len(self._answers):
            self._table[:] = 0
            self._used = 0
        first_free = self._used
        starts, missing, self._used = _look_up(
            self._table, fingerprints(observations), legal, self._values, first_free
        )
        if len(missing):
            missing_legal = legal.take(missing, axis=0)
            try:
                priors, values = ask(observations.take(missing, axis=0), missing_legal)
            except BaseException:  # the table already points at these answers
                self._table[:] = 0
                raise
            _store(self._answers, first_free, missing_legal, priors, values)
        return _fetch(self._answers, starts, legal, self._values)


@kernel
@calling(slot_of)
def _look_up(
    table: Array, hashes: Array, legal: Array, values: int, used: int
) -> tuple[Array, Array, int]:
    """Where each answer starts, the rows that are new, and the room in use once those are stored.

    Positions that look alike may differ in their legal moves, so a key covers those too.
    """
    starts = np.empty(len(hashes), np.int64)
    missing = np.empty(len(hashes), np.int64)
    count = 0
    for row in range(len(hashes)):
        moves = 0
        key = hashes[row]
        for action in range(legal.shape[1]):
            scrambled = np.uint64(action + 1) * np.uint64(0x9E3779B97F4A7C15)
            moves += 1 if legal[row, action] else 0
            key += scrambled ^ (scrambled >> np.uint64(29)) if legal[row, action] else np.uint64(0)
        slot = slot_of(hashes[row], len(table))
        if table[slot, KEY] != key:  # the newcomer replaces whatever was there
            table[slot, KEY] = key
            table[slot, START] = used
            used += values + moves
            missing[count] = row
            count += 1
        starts[row] = table[slot, START]
    return starts, missing[:count], used


@kernel
def _store(answers: Array, at: int, legal: Array, priors: Array, values: Array) -> None:
    for row in range(len(legal)):
        for column in range(values.shape[1]):
            answers[at] = values[row, column]
            at += 1
        for action in range(legal.shape[1]):
            if legal[row, action]:
                answers[at] = priors[row, action]
                at += 1


@kernel
def _fetch(answers: Array, starts: Array, legal: Array, columns: int) -> tuple[Array, Array]:
    priors = np.zeros(legal.shape, np.float32)
    values = np.empty((len(legal), columns), np.float32)
    for row in range(len(legal)):
        at = starts[row]
        for column in range(columns):
            values[row, column] = answers[at]
            at += 1
        for action in range(legal.shape[1]):
            if legal[row, action]:
                priors[row, action] = answers[at]
                at += 1
    return priors, values
