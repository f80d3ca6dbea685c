"""Every seat's observations and actions in an outside environment, to and from a task's arrays.

A coding is plain values, stored with a player, so that it can act in the environment's own loop.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.settings import Settings
from selfplay.rules.controls import Controls
from selfplay.rules.masks import choice_masks
from selfplay.rules.spaces import Space


class Coding(Settings):
    """Every seat's spaces, fitted to one network.

    Observations that differ in shape are flattened and padded. With several seats, each is also
    told which it is: by one more plane on a board, and otherwise one-hot. Actions are padded, and
    the mask hides what a seat lacks.
    """

    observations: tuple[Space, ...]  # a space for each seat
    actions: tuple[Space, ...]
    #: For each seat, the order in which it sees a board's planes; none if that is the library's.
    plane_orders: tuple[tuple[int, ...], ...] = ()
    marks_seat: bool = True
    names: tuple[str, ...] = ()  # of the actions, if the game has any

    @property
    def _marked_seats(self) -> int:
        return len(self.observations) if self.marks_seat else 1

    @property
    def alike(self) -> bool:
        """Whether all seats have the same spaces."""
        return len({*zip(self.observations, self.actions, strict=True)}) == 1

    @cached_property
    def shape(self) -> tuple[int, ...]:
        shapes = [space.feature_shape() for space in self.observations]
        seats = self._marked_seats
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
        seats = self._marked_seats
        at = 0
        if observation is not None:
            for leaf, value in self.observations[seat].split(observation):
                features = self._in_order(seat, leaf.features(value)).ravel()
                out[at : at + len(features)] = features
                at += len(features)
        if seats > 1 and len(self.shape) == 3:
            out[-self.shape[1] * self.shape[2] :] = seat / (seats - 1)
        elif seats > 1:
            out[seat - seats] = 1

    def _in_order(self, seat: int, features: Array) -> Array:
        return features[list(self.plane_orders[seat])] if self.plane_orders else features

    def sources(self, seat: int) -> Array:
        """[inputs]: which number of the library's observation each input is, counted leaf by leaf.

        Inputs that say whose it is count on from there, and all of a board's plane count as one.
        """
        sources = np.arange(math.prod(self.shape))
        at = 0
        for leaf in self.observations[seat].leaves():
            size = sum(leaf.sizes) or math.prod(leaf.shape)
            if not leaf.sizes:
                numbers = np.arange(at, at + size).reshape(leaf.shape)
                sources[at : at + size] = self._in_order(seat, leaf.arranged(numbers)).ravel()
            at += size
        if len(self.shape) == 3:
            sources[at:] = at
        return sources

    def allow(self, seat: int, legal: Any, out: Array) -> None:
        """Into `out`, zeroed bool [outputs], from a list of actions, a mask, or None for all.

        Where an action is a vector, `legal` is a mask in any form that `choice_masks` reads.
        """
        if legal is None or self.controls:
            out[:] = self._masks[seat]
            if self.controls and legal is not None:
                masks = choice_masks(self.actions[seat], legal)
                for part, mask in zip(self.controls.options, masks, strict=False):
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
            out[np.subtract(legal, start) if start else legal] = True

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


def reordering(own: Coding, other: Coding, frames: int) -> Array | None:
    """[seats, own inputs]: where each input of `own` lies among those of `other`, if all do."""
    if len(own.observations) != len(other.observations) or len(own.shape) != len(other.shape):
        return None
    starts = math.prod(other.shape) * np.arange(frames)[:, None]
    orders = []
    for seat in range(len(own.observations)):
        if _native_shapes(own, seat) != _native_shapes(other, seat):
            return None
        _, places = np.unique(other.sources(seat), return_index=True)
        orders.append((starts + places[own.sources(seat)]).ravel())
    return np.array(orders)


def _native_shapes(coding: Coding, seat: int) -> list[tuple[Any, ...]]:
    return [(leaf.shape, leaf.sizes) for leaf in coding.observations[seat].leaves()]
