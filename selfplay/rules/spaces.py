"""An outside environment's observations and actions, to and from the arrays of a task.

These are plain values, stored with a player, so that it can act in the environment's own loop.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.rules.controls import Controls

MASK = "action_mask"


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
    radii: tuple[float, ...] = ()  # and how far 1 is from that; 0 if there are no bounds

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
            bounded = (space.low > -1e30) & (space.high < 1e30)
            low, high = (np.where(bounded, end, 0.0).ravel() for end in (space.low, space.high))
            centres = ((high + low) / 2).tolist()
            radii = ((high - low) / 2).tolist()
            return Space(kind="box", centres=centres, radii=radii, **common)
        if kind == "MultiBinary":
            options = 2
        elif kind == "Discrete":
            options = space.n
        else:
            options = space.nvec
        sizes = np.broadcast_to(options, space.shape).ravel().tolist()
        starts = np.broadcast_to(getattr(space, "start", 0), space.shape).ravel().tolist()
        return Space(kind="choices", sizes=sizes, starts=starts, **common)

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
        value = np.moveaxis(value, -1, -3) if self.channels_last else value
        value = value if self.scale == 1 else value / self.scale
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
            centre + radius * min(max(real, -1), 1) if radius else real
            for centre, radius, real in zip(self.centres, self.radii, reals, strict=False)
        ]
        return np.array(scaled, self.dtype).reshape(self.shape)


def _channels_last(shape: tuple[int, ...]) -> bool:
    """A guess, since a space does not say: planes are fewer than rows, and boards often square."""
    if len(shape) < 3:
        return False
    first, middle, last = shape[-3:]
    return last < first or first == middle != last


def _kind(space: Any) -> str | None:
    """By name, since gym and Gymnasium each have their own classes."""
    known = ("Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple")
    return next((cls.__name__ for cls in type(space).__mro__ if cls.__name__ in known), None)


class Coding(Settings):
    """Every seat's spaces, fitted to one network.

    Observations that differ in shape are flattened and padded. With several seats, each is also
    told which it is: by one more plane on a board, and otherwise one-hot. Actions are padded, and
    the mask hides what a seat lacks.
    """

    observations: tuple[Space, ...]  # a space for each seat
    actions: tuple[Space, ...]

    @property
    def alike(self) -> bool:
        """Whether all seats have the same spaces."""
        return len({*zip(self.observations, self.actions, strict=True)}) == 1

    @cached_property
    def shape(self) -> tuple[int, ...]:
        shapes = [space.feature_shape() for space in self.observations]
        seats = len(shapes)
        if len(set(shapes)) == 1 and len(shapes[0]) == 3:
            planes, rows, columns = shapes[0]
            return (planes + 1 if seats > 1 else planes), rows, columns
        size = max(map(math.prod, shapes))
        return (size + seats if seats > 1 else size,)

    @cached_property
    def controls(self) -> Controls | None:
        """None where every seat makes one choice."""
        if all(space.kind == "choices" and not space.shape for space in self.actions):
            return None
        sizes, reals = zip(*map(_sizes, self.actions), strict=True)
        count = max(map(len, sizes))
        choices = (max(each[at] for each in sizes if at < len(each)) for at in range(count))
        return Controls(choices=tuple(choices), reals=max(reals))

    @cached_property
    def outputs(self) -> int:
        controls = self.controls
        return controls.outputs if controls else max(space.sizes[0] for space in self.actions)

    @cached_property
    def _masks(self) -> list[Array]:
        """For each seat, all that it could ever do."""
        controls = self.controls or Controls(choices=(self.outputs,))
        masks = []
        for sizes, reals in map(_sizes, self.actions):
            sizes += [1] * (len(controls.choices) - len(sizes))
            pairs = zip(controls.choices, sizes, strict=True)
            options = [np.arange(most) < own for most, own in pairs]
            own_reals = np.arange(controls.reals) < reals
            masks.append(np.concatenate([*options, own_reals, own_reals]))  # means, then spreads
        return masks

    def write(self, seat: int, observation: Any, out: Array) -> None:
        """Into `out`, zeroed float32 [inputs]. None is a seat that is out of the game."""
        seats = len(self.observations)
        at = 0
        if observation is not None:
            for leaf, value in self.observations[seat].split(observation):
                features = leaf.features(value).ravel()
                out[at : at + len(features)] = features
                at += len(features)
        if seats > 1 and len(self.shape) == 3:
            out[-self.shape[1] * self.shape[2] :] = seat / (seats - 1)
        elif seats > 1:
            out[seat - seats] = 1

    def allow(self, seat: int, legal: Any, out: Array) -> None:
        """Into `out`, zeroed bool [outputs], from a list of actions, a mask, or None for all."""
        if legal is None or self.controls:
            out[:] = self._masks[seat]
            if self.controls and isinstance(legal, tuple):  # Gymnasium's way: a mask a choice
                for part, mask in zip(self.controls.options, legal, strict=False):
                    out[part][: len(mask)] = mask
            return
        size = self.actions[seat].sizes[0]
        start = self.actions[seat].starts[0]
        if not isinstance(legal, list):
            if np.shape(legal) != (size,):
                raise ValueError(f"a mask of shape {np.shape(legal)} for {size} actions")
            out[:size] = legal
        elif legal:
            if min(legal) < start or max(legal) >= start + size:
                raise ValueError(f"the legal actions {legal}, which are outside its space")
            out[np.subtract(legal, start)] = True

    def native(self, seat: int, action: Any) -> Any:
        """A task's action as the environment takes it."""
        if self.controls is None:
            return int(action) + self.actions[seat].starts[0]
        count = len(self.controls.choices)
        return self.actions[seat].join(iter(action[:count]), iter(action[count:]))

    def coded(self, seat: int, native: Any) -> Any:
        """The reverse of `native`."""
        if self.controls is None:
            return native - self.actions[seat].starts[0]
        choices = []
        reals = []
        for leaf, value in self.actions[seat].split(native):
            if leaf.kind == "choices":
                choices += (value.ravel() - leaf.starts).tolist()
            else:
                reals += ((value.ravel() - leaf.centres) / [r or 1 for r in leaf.radii]).tolist()
        action = np.zeros(self.controls.width)
        first_real = len(self.controls.choices)
        action[: len(choices)] = choices
        action[first_real : first_real + len(reals)] = reals
        return action


def _sizes(space: Space) -> tuple[list[int], int]:
    """An action's choices, by their numbers of options, and its count of reals."""
    leaves = space.leaves()
    return [size for leaf in leaves for size in leaf.sizes], sum(len(leaf.radii) for leaf in leaves)


def mask_in(*places: Any) -> Any:
    """The action mask of the first observation or info that has one."""
    masks = (place[MASK] for place in places if isinstance(place, Mapping) and MASK in place)
    mask = next(masks, None)
    return np.asarray(mask) if isinstance(mask, Sequence) and not isinstance(mask, tuple) else mask
