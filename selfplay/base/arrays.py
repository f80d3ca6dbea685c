"""Array types, and the small array operations that several parts share."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.extending import is_jitted, register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Generator = np.random.Generator
F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets loops vectorise; infinities and NaNs keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


def kernel(function: F, cache: bool = True) -> F:
    """Compile on first use and cache on disk. Kernels release the GIL, so threads run together."""
    compiled = numba.njit(**_OPTIONS, nogil=True)(function)
    if cache and is_jitted(compiled):
        with suppress(RuntimeError):  # no folder can be written, so each process compiles
            compiled.enable_caching()
    return cast(F, compiled)


def step(function: F) -> F:
    """A kernel's inner step. It may not allocate, and so is spared counting references."""
    return cast(F, register_jitable(**_OPTIONS, _nrt=False, forceinline=True)(function))


def part(function: F) -> F:
    """Like `step`, for a part of a kernel that allocates. Neither compiles an entry for Python."""
    return cast(F, register_jitable(**_OPTIONS, _nrt=True)(function))


def calling(*functions: Callable[..., Any]) -> Callable[[F], F]:
    """Put below `@kernel`, for one that calls `functions` of other files.

    numba's cache notices edits to a kernel's own file only, so the entry's name carries theirs.
    """

    def rename(function: F) -> F:
        files = [Path(inspect.getfile(inspect.unwrap(each))) for each in functions]
        function.__qualname__ += f"_{crc32(b''.join(map(Path.read_bytes, files))):08x}"
        return function

    return rename


def jitable(function: F) -> F:
    """A function that stays plain Python, and that kernels can call too."""
    return cast(F, register_jitable(function))


@step
def copy(source: Array, target: Array) -> None:
    """For kernels: `target[:] = source`, which numba is slow both to compile and to run."""
    for at in range(len(source)):
        target[at] = source[at]


def widened(array: Array, width: int) -> Array:
    """`array` [n, k], with zeros after its columns, up to [n, width]."""
    wider = np.zeros((len(array), width), array.dtype)
    wider[:, : array.shape[1]] = array
    return wider


def sample(weights: Array, rng: Generator) -> Array:
    """Draw one column for each row of `weights` [n, k], never one of weight zero."""
    return pick(weights, rng.random(len(weights)))


@kernel
def pick(weights: Array, draws: Array) -> Array:
    """`sample`, by given `draws` [n] from 0 to 1."""
    chosen = np.zeros(len(weights), np.int64)
    for row in range(len(weights)):
        total = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column]
        left = draws[row] * total
        for column in range(weights.shape[1]):
            # Free of branches, which random draws would mispredict.
            reached = (left >= 0) & (weights[row, column] > 0)
            chosen[row] = column if reached else chosen[row]
            left -= weights[row, column]
    return chosen


@kernel
def normalise(weights: Array) -> Array:
    """Scale each row of `weights` [n, k] to sum to one, as float32."""
    shares = np.empty(weights.shape, np.float32)
    for row in range(len(weights)):
        total = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column]
        for column in range(weights.shape[1]):
            shares[row, column] = weights[row, column] / total
    return shares


def softmax(logits: Array, legal: Array, temperature: float = 1.0) -> Array:
    """Probabilities [n, actions] over legal actions; temperature 0 picks the first best."""
    return _softmax(logits.astype(np.float32, copy=False), legal, float(temperature))


@kernel
def _softmax(logits: Array, legal: Array, temperature: float) -> Array:
    policy = np.zeros(legal.shape, np.float32)
    for row in range(len(legal)):
        best = -1
        for action in range(legal.shape[1]):
            if legal[row, action] and (best < 0 or logits[row, action] > logits[row, best]):
                best = action
        if temperature == 0:
            policy[row, best] = 1
            continue
        total = 0.0
        for action in range(legal.shape[1]):
            if legal[row, action]:
                gap = (logits[row, action] - logits[row, best]) / temperature
                policy[row, action] = np.exp(np.float32(max(gap, -60)))  # never quite zero
                total += policy[row, action]
        for action in range(legal.shape[1]):
            policy[row, action] /= total
    return policy


@kernel
def fingerprints(rows: Array) -> Array:
    """A 64-bit hash of each row of a contiguous float32 array [n, k]."""
    words = rows.view(np.uint32)
    factors = np.empty(words.shape[1], np.uint64)
    factor = np.uint64(1)
    for column in range(len(factors)):
        factor = (factor ^ (factor >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        factors[column] = factor | np.uint64(1)
    hashes = np.empty(len(words), np.uint64)
    for row in range(len(words)):
        total = factor
        for column in range(len(factors)):
            # Round numbers end in 23 zero bits, which would leave the hash's low bits unused.
            word = np.uint64(words[row, column])
            total += (word ^ (word >> np.uint64(23))) * factors[column]
        hashes[row] = total
    return hashes


def distinct_rows(rows: Array, most: int | None = None) -> tuple[Array, Array]:
    """Where each distinct row of float32 `rows` first stands, and which of those each row is.

    Gives up, with the second array unfinished, on finding more than `most`.
    """
    return _distinct(fingerprints(rows), len(rows) if most is None else most)


@kernel
def _distinct(keys: Array, most: int) -> tuple[Array, Array]:
    first = np.empty(most + 1, np.int64)
    which = np.zeros(len(keys), np.int64)
    table = np.full(2 * most + 2, -1)  # open addressing; a slot holds an index into `first`
    count = 0
    for row in range(len(keys)):
        slot = slot_of(keys[row], len(table))
        while table[slot] >= 0 and keys[first[table[slot]]] != keys[row]:
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot] = count
            first[count] = row
            count += 1
            if count > most:
                break
        which[row] = table[slot]
    return first[:count], which


@step
def slot_of(key: np.uint64, slots: int) -> np.int64:
    """Where a hash table keeps `key`. Scaling its upper half is quicker than a remainder."""
    return np.int64(((key >> np.uint64(32)) * np.uint64(slots)) >> np.uint64(32))
