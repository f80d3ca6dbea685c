"""Regym's functions that turn observations into a batch.

An agent that is given one skips it, since observations are batched and flattened anyway.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor


def batch_vector_observation(x: Sequence[Any]) -> Tensor:
    return torch.from_numpy(np.array(x, np.float32))


def turn_into_single_element_batch(x: Any) -> Tensor:
    return batch_vector_observation([x])


def flatten_and_turn_into_batch(x: Sequence[Any]) -> Tensor:
    return batch_vector_observation(x).flatten(1)


def flatten_last_dim_and_batch_vector_observation(x: Sequence[Any]) -> Tensor:
    """Joins the frames of a stack and their planes into one axis."""
    return batch_vector_observation(x).flatten(1, 2)


def keep_last_stack_and_batch_vector_observation(x: Sequence[Any]) -> Tensor:
    """The newest frame of each stack. Of these functions, an agent applies only this one."""
    return batch_vector_observation(x)[:, -1]


#: Those that take a list of observations, where a user's function takes one.
FOR_A_BATCH = (
    batch_vector_observation,
    flatten_and_turn_into_batch,
    flatten_last_dim_and_batch_vector_observation,
    keep_last_stack_and_batch_vector_observation,
)
KEEP_EVERY_NUMBER = (turn_into_single_element_batch, *FOR_A_BATCH[:-1])
