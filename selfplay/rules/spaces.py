"""One of an outside environment's spaces, as plain values that are stored with a player."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings

MASK = "action_mask"
UNBOUNDED = 1e30
MOST_COLOURS = 4


class Space(Settings):
    kind: Literal["box", "choices", "parts"]
    shape: tuple[int, ...] = ()
    dtype: str = "float32"
    sizes: tuple[int, ...] = ()  # choices: how many options each has,
    starts: tuple[int, ...] = ()  # and the number of its first
    parts: tuple[Space, ...] = ()
    keys: tuple[str, ...] | None = None  # of the parts, if they are a dictionary's
    scale: float = 1.0  # a box observed: what its numbers are divided by
    channels_last: bool = False
    centres: tuple[float, ...] = ()  # a box acted in: what 0 stands for,
    radii: tuple[float, ...] = ()  # and how far 1 is from that; 0 unless there are two bounds
    bounds: tuple[tuple[float, float], ...] = ()  # the least and the most of each
    binary: bool = False  # choices that are bits

    @staticmethod
    def observed(space: Any, example: Any) -> Space:
        """From a gym or Gymnasium space. One of the user's own kinds is read from `example`."""
        kind = _kind(space)
        if kind == "Dict":
            keys = tuple(key for key in space.spaces if key != MASK)
            parts = tuple(Space.observed(space[key], example[key]) for key in keys)
            return Space(kind="parts", parts=parts, keys=keys)
        if kind == "Tuple":
            pairs = zip(space.spaces, example, strict=True)
            return Space(kind="parts", parts=tuple(Space.observed(*pair) for pair in pairs))
        if kind in ("Discrete", "MultiDiscrete"):
            return Space.acted(space)
        if kind is None and np.asarray(example).dtype.kind not in "biuf":
            raise SelfplayError(f"observations in {space} are not numbers; wrap them as an array")
        shape = tuple(space.shape if kind else np.shape(example))
        pixels = kind == "Box" and space.dtype == np.uint8 and space.high.max() == 255
        scale = 255 if pixels else 1
        return Space(kind="box", shape=shape, scale=scale, channels_last=_channels_last(shape))

    @staticmethod
    def acted(space: Any) -> Space:
        kind = _kind(space)
        if kind in ("Dict", "Tuple"):
            keys = tuple(space.spaces) if kind == "Dict" else None
            parts = (space[key] for key in keys or range(len(space.spaces)))
            return Space(kind="parts", parts=tuple(map(Space.acted, parts)), keys=keys)
        if kind is None:
            raise SelfplayError(
                f"actions in {space} are not supported; use Discrete, MultiDiscrete, MultiBinary "
                "or Box, or a Tuple or Dict of them"
            )
        common: dict[str, Any] = {"shape": space.shape, "dtype": np.dtype(space.dtype).name}
        if kind == "Box":
            ends = np.array([space.low.ravel(), space.high.ravel()], float)
            low, high = ends.clip(-UNBOUNDED, UNBOUNDED)
            bounded = (low > -UNBOUNDED) & (high < UNBOUNDED)
            centres = np.where(bounded, (high + low) / 2, np.clip(0, low, high)).tolist()
            radii = np.where(bounded, (high - low) / 2, 0).tolist()
            bounds = np.column_stack([low, high]).tolist()
            return Space(kind="box", centres=centres, radii=radii, bounds=bounds, **common)
        if kind == "MultiBinary":
            options = 2
        elif kind == "Discrete":
            options = space.n
        else:
            options = space.nvec
        sizes = np.broadcast_to(options, space.shape).ravel().tolist()
        starts = np.broadcast_to(getattr(space, "start", 0), space.shape).ravel().tolist()
        return Space(
            kind="choices", sizes=sizes, starts=starts, binary=kind == "MultiBinary", **common
        )

    def leaves(self) -> list[Space]:
        return [leaf for part in self.parts for leaf in part.leaves()] if self.parts else [self]

    def split(self, value: Any) -> Iterator[tuple[Space, Array]]:
        """Each leaf with its part of `value`."""
        if self.kind != "parts":
            array = np.asarray(value)
            if array.shape != self.shape:
                raise ValueError(f"shape {array.shape} where its space has {self.shape}")
            yield self, array
            return
        if self.keys is None and len(value) != len(self.parts):
            raise ValueError(f"{len(value)} parts where its space has {len(self.parts)}")
        for key, part in zip(self.keys or range(len(self.parts)), self.parts, strict=True):
            yield from part.split(value[key])

    def features(self, value: Array) -> Array:
        """A leaf's value for a network: choices one-hot, and images as (planes, rows, columns)."""
        if self.kind == "choices":
            chosen = value.ravel() - self.starts
            if (chosen < 0).any() or (chosen >= self.sizes).any():
                raise ValueError(f"the value {value}, which is outside its space")
            pairs = zip(self.sizes, chosen, strict=True)
            return np.concatenate([np.arange(size) == at for size, at in pairs])
        return self.arranged(value if self.scale == 1 else value / self.scale)

    def arranged(self, value: Array) -> Array:
        """A box's value, flat or as (planes, rows, columns)."""
        value = np.moveaxis(value, -1, -3) if self.channels_last else value
        image = value.ndim > 2 or (value.ndim == 2 and self.scale > 1)
        return value.reshape(-1, *value.shape[-2:]) if image else value.ravel()

    def feature_shape(self) -> tuple[int, ...]:
        shapes = [
            (sum(leaf.sizes),) if leaf.sizes else leaf.features(np.zeros(leaf.shape)).shape
            for leaf in self.leaves()
        ]
        return shapes[0] if len(shapes) == 1 else (sum(map(math.prod, shapes)),)

    def join(self, choices: Iterator[float], reals: Iterator[float]) -> Any:
        """An action in this space, from as many choices and reals as it needs."""
        if self.kind == "parts":
            parts = [part.join(choices, reals) for part in self.parts]
            return dict(zip(self.keys, parts, strict=True)) if self.keys else tuple(parts)
        if self.kind == "choices":
            values = [start + int(at) for start, at in zip(self.starts, choices, strict=False)]
            return np.array(values, self.dtype).reshape(self.shape) if self.shape else values[0]
        scaled = [
            centre + radius * min(max(real, -1), 1) if radius else centre + real
            for centre, radius, real in zip(self.centres, self.radii, reals, strict=False)
        ]
        numbers = np.array(scaled)
        if self.bounds:  # players of the first release have none
            is_whole = np.dtype(self.dtype).kind != "f"
            numbers = (numbers.round() if is_whole else numbers).clip(*np.transpose(self.bounds))
        return numbers.astype(self.dtype).reshape(self.shape)

    def with_planes(self, last: bool) -> Space:
        """With the planes of every image at the given end, whatever was guessed."""
        parts = tuple(part.with_planes(last) for part in self.parts)
        is_image = self.kind == "box" and len(self.shape) >= 3
        return self.model_copy(update={"parts": parts, "channels_last": last and is_image})


def _channels_last(shape: tuple[int, ...]) -> bool:
    """A guess, since a space does not say: a board is about square, and colours are few."""
    if len(shape) < 3:
        return False
    first, middle, last = shape[-3:]
    if middle in (first, last):
        return middle != last
    if min(first, last) <= min(middle, MOST_COLOURS):
        return last < first
    return abs(math.log(first / middle)) < abs(math.log(last / middle))


def _kind(space: Any) -> str | None:
    """By name, since gym and Gymnasium each have their own classes."""
    known = ("Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple")
    return next((cls.__name__ for cls in type(space).__mro__ if cls.__name__ in known), None)
