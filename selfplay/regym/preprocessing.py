"""Players that look at a gym game through a user's function, or through a user's network."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from selfplay.base.arrays import Array, Generator, normalise, sample, softmax
from selfplay.base.registry import canonical
from selfplay.players.player import Decide, Decision, GameInfo, Player, View, each_using
from selfplay.regym.reshaping import FOR_A_BATCH, KEEP_EVERY_NUMBER
from selfplay.regym.twins import TWINS
from selfplay.rules.profile import Profile
from selfplay.rules.task import Task

Preprocess = Callable[[Any], Any]  # one observation to an array or tensor, in a batch of one or not
#: From a gym game's observations [n, numbers] and their seats [n], to a network's inputs.
Coder = Callable[[Array, Array], Array]


def applied(function: Any) -> Preprocess | None:
    """The function that is to be called, if any. A name stands for one that only reshapes."""
    return function if callable(function) and function not in KEEP_EVERY_NUMBER else None


def preprocessed(function: Preprocess | None, observations: Sequence[Any]) -> Array:
    if function in FOR_A_BATCH:
        return np.asarray(function(observations))
    arrays = [np.asarray(function(each) if function else each, np.float32) for each in observations]
    return np.stack([array[0] if array.ndim > 1 and len(array) == 1 else array for array in arrays])


def coder_for(game: GameInfo, size: int) -> Coder | None:
    """For a network that knows `game` in our own layout, if its gym observations have this size."""
    twins = {canonical("game", name): twin for name, twin in TWINS.items()}
    inputs = math.prod(game.observation)
    if game.name in twins and size == twins[game.name].native_size(inputs):
        coder: Coder = twins[game.name].inputs
        return coder
    coding = game.coding
    if coding is None or any(size != math.prod(space.shape) for space in coding.observations):
        return None

    def code(natives: Array, seats: Array) -> Array:
        coded = np.zeros((len(natives), inputs), np.float32)
        for native, seat, row in zip(natives, seats.tolist(), coded, strict=True):
            coding.write(seat, native.reshape(coding.observations[seat].shape), row)
        return coded

    return code


@dataclass(frozen=True)
class Lens:
    """A user's function, and what brings its result into the form of a network's inputs."""

    function: Preprocess
    shape: tuple[int, ...]  # of those inputs
    coder: Coder | None = None  # None for a network that was built on the function's results

    def inputs(self, observations: Sequence[Any], seats: Array) -> Array:
        """[n, inputs]"""
        shown = preprocessed(self.function, observations).reshape(len(seats), -1)
        return np.ascontiguousarray(self.coder(shown, seats) if self.coder else shown)


class Seen(Task):
    """`inner`, as a lens shows it."""

    def __init__(self, inner: Task, lens: Lens) -> None:
        self.inner = inner
        self.lens = lens
        self.name = inner.name
        self.settings = inner.settings
        self.defaults = inner.defaults
        self.spec = replace(inner.spec, observation=lens.shape, symmetries=())

    @cached_property
    def profile(self) -> Profile:
        return self.inner.profile

    def observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        seen = self.lens.inputs(self.inner.native(states, seats), seats)
        return seen, self.inner.observe(states, seats)[1]

    def start(self, games: int) -> Array:
        return self.inner.start(games)

    def turn(self, states: Array) -> Array:
        return self.inner.turn(states)

    def apply(self, states: Array, moves: Array) -> tuple[Array, Array]:
        return self.inner.apply(states, moves)

    def branch(self, states: Array, moves: Array, rng: Generator) -> tuple[Array, Array]:
        return self.inner.branch(states, moves, rng)

    def chance(self, states: Array) -> Array:
        return self.inner.chance(states)

    def playout(self, states: Array, steps: int, rng: Generator) -> Array:
        return self.inner.playout(states, steps, rng)


@dataclass(eq=False)
class Preprocessing(Player):
    """Notes what `player` saw as `seen`, to learn from."""

    player: Player
    lens: Lens

    def __post_init__(self) -> None:
        self.name = self.player.name
        self.deterministic = self.player.deterministic

    def using(
        self,
        simulations: int | None = None,
        temperature: float | None = None,
        seconds: float | None = None,
    ) -> Player:
        [player] = each_using([self.player], simulations, temperature, seconds)
        return replace(self, player=player)

    def begin(self, seats: Array, rng: Generator) -> Decide:
        inner = self.player.begin(seats, rng)

        def decide(view: View) -> Decision:
            task = Seen(view.task, self.lens) if view.task else None
            seen = self.lens.inputs(view.native(), view.seats)
            decision = inner(replace(view, observations=seen, task=task))
            return replace(decision, notes=decision.notes | {"seen": seen})

        return decide


@dataclass(eq=False)
class ModulePlayer(Player):
    """A torch module that gives logits, or a dictionary with `probs` or the actions `a`."""

    module: torch.nn.Module
    function: Preprocess | None

    def begin(self, seats: Array, rng: Generator) -> Decide:
        @torch.no_grad()
        def decide(view: View) -> Decision:
            out = self.module(torch.from_numpy(preprocessed(self.function, view.native())))
            if not isinstance(out, Mapping):
                policy = softmax((out[0] if isinstance(out, tuple) else out).numpy(), view.legal)
            elif "probs" in out:
                policy = normalise((out["probs"].numpy() + 1e-20) * view.legal)
            else:
                chosen = out["a"].numpy().reshape(-1, 1) == np.arange(view.legal.shape[1])
                policy = normalise((chosen + 1e-20) * view.legal)
            return Decision(sample(policy, rng), policy)

        return decide
