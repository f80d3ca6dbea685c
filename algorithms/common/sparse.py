"""Samples in little memory: policies over the legal moves only, and observations as bytes."""

from typing import Any

import numpy as np

from selfplay.base.arrays import Array, kernel


@kernel
def legal_entries(legal: Array, policy: Array) -> tuple[Array, Array, Array]:
    """From [n, actions] to moves, their probabilities, and which entries are no padding.

    All three are [n, the most legal moves in any row].
    """
    width = 0
    for row in range(len(legal)):
        width = max(width, int(np.count_nonzero(legal[row])))
    moves = np.zeros((len(legal), width), np.int32)
    probabilities = np.zeros((len(legal), width), np.float32)
    real = np.zeros((len(legal), width), np.bool_)
    for row in range(len(legal)):
        at = 0
        for action in range(legal.shape[1]):
            if legal[row, action]:
                moves[row, at] = action
                probabilities[row, at] = policy[row, action]
                real[row, at] = True
                at += 1
    return moves, probabilities, real


def compact(observations: Array, floats: type[np.floating[Any]] = np.float16) -> Array:
    """As bytes if that loses nothing, and otherwise as `floats`."""
    as_bytes = observations.clip(0, 255).astype(np.uint8)
    return as_bytes if np.array_equal(as_bytes, observations) else observations.astype(floats)
