"""The forms in which environments and users say which actions are legal."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.spaces import MASK, Space


def mask_in(*places: Any) -> Any:
    """The action mask of the first observation or info that has one. It is never a list."""
    for place in places:
        if isinstance(place, Mapping) and place.get(MASK) is not None:
            return as_mask(place[MASK])
    return None


def as_mask(mask: Any) -> Any:
    """A list would pass for one of actions."""
    return tuple(mask) if isinstance(mask, list) else mask


def list_or_mask(legal: Any, actions: int | None) -> list[int] | Array:
    """What could be either, as a list of actions or an array of bools.

    A list of actions is of whole numbers, and never repeats one. That leaves doubt only with two
    `actions`, where an array is taken for a mask: what that allows is legal by both readings.
    """
    array = np.asarray(legal)
    if not array.size:
        return []
    fits = array.shape == (actions,) or actions is None
    is_binary = bool(((array == 0) | (array == 1)).all())
    repeats = len(np.unique(array)) < array.size
    of_a_mask_type = array.dtype.kind in "bf" or array.dtype.itemsize == 1
    is_array_of_two = isinstance(legal, np.ndarray) and actions == 2 and fits
    if is_binary and (repeats or of_a_mask_type or is_array_of_two):
        return array.astype(bool)
    return [int(action) for action in array.ravel()]


def choice_masks(space: Space, mask: Any) -> list[Array]:
    """For each choice in a vector action, the options that `mask` allows.

    It takes Gymnasium's forms, which follow the space, and sb3-contrib's one flat array.
    """
    sizes = [size for leaf in space.leaves() for size in leaf.sizes]
    if not sizes:
        return []
    flat = _flattened(space, mask)
    if space.binary and len(flat) == len(sizes):  # 0 and 1 fix a bit, and 2 leaves it free
        return [np.array([rule != 1, rule != 0]) for rule in flat]
    if len(flat) != sum(sizes):
        raise ValueError(
            f"a mask of {len(flat)} entries for the choices {sizes}, which need one for each option"
        )
    return np.split(flat.astype(bool), np.cumsum(sizes)[:-1])


def _flattened(space: Space, mask: Any) -> Array:
    if isinstance(mask, Mapping):
        mask = [mask.get(key) for key in space.keys or ()]
    is_nested = isinstance(mask, Sequence) and not all(map(np.isscalar, mask))
    if space.parts and is_nested and len(mask) == len(space.parts):
        pairs = zip(space.parts, mask, strict=True)
        return np.concatenate([each for pair in pairs for each in _part_masks(*pair)])
    if is_nested:
        return np.concatenate([_flattened(space, each) for each in mask])
    return np.ravel(mask)


def _part_masks(part: Space, mask: Any) -> list[Array]:
    if mask is None:
        return [np.ones(size, bool) for leaf in part.leaves() for size in leaf.sizes]
    return choice_masks(part, mask)
