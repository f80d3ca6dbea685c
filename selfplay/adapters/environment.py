"""One game of an outside library, behind the few calls that a task needs."""

import copy
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from selfplay.base.arrays import Generator
from selfplay.rules.spaces import Coding


class Environment(ABC):
    """Observations and actions are the library's own; `Coding` turns them into arrays."""

    turn: int  # a seat, CHANCE, EVERYONE, OVER or TRUNCATED

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, actions: Sequence[Any]) -> Sequence[float]:
        """Play one action or chance outcome, or one a seat; gives each seat's reward."""

    @abstractmethod
    def observe(self, seat: int) -> tuple[Any, Any]:
        """What `seat` sees, or None; and its legal actions as a list, a mask, or None for all."""

    def chance(self) -> Sequence[tuple[int, float]]:
        """Outcomes and their probabilities, where the turn is CHANCE."""
        raise NotImplementedError

    @abstractmethod
    def coding(self) -> Coding:
        """Called after `reset`."""

    def declared(self) -> dict[str, Any]:
        """The fields of `Spec` that the library states. The rest are found by playing."""
        return {}

    @abstractmethod
    def copy(self, rng: Generator | None = None) -> Self:
        """The same game, to go on separately; with `rng`, on luck of its own."""


def layers(env: Any) -> list[Any]:
    """`env` and all that it wraps, outermost first."""
    inner = [vars(env)[name] for name in ("env", "aec_env") if name in getattr(env, "__dict__", ())]
    return [env, *layers(inner[0])] if inner and hasattr(inner[0], "__dict__") else [env]


def duplicate(env: Any, rng: Generator | None = None) -> Any:
    """A deep copy. `deepcopy` itself would silently restart an `EzPickle` environment."""
    originals = layers(env)
    # `deepcopy` takes what is in its memo for copied already, so each layer starts there, empty.
    memo: dict[int, Any] = {id(layer): object.__new__(type(layer)) for layer in originals}
    for layer in originals:  # these never change, and are most of the cost
        fixed = (v for k, v in vars(layer).items() if k.endswith(("_space", "_spaces", "spec")))
        memo |= {id(value): value for value in fixed}
    for layer in originals:
        vars(memo[id(layer)]).update(copy.deepcopy(vars(layer), memo))
    if rng is not None:
        for copied in memo.values():
            _reseed(copied, rng)
    return memo[id(env)]


def _reseed(thing: Any, rng: Generator) -> None:
    """Give `thing` new luck, if it is a random generator."""
    if isinstance(thing, np.random.Generator):
        bits = thing.bit_generator
        bits.state = type(bits)(rng.integers(2**63)).state
    elif isinstance(thing, np.random.RandomState | random.Random):
        thing.seed(int(rng.integers(2**32)))
