"""Players that look at a gym game through a user's function, or through a user's network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from selfplay.base.arrays import Array, Generator, normalise, sample, softmax
from selfplay.players.player import Decide, Decision, Player, View, each_using
from selfplay.rules.profile import Profile
from selfplay.rules.task import Task

Preprocess = Callable[[Any], Any]  # one observation to an array or tensor, in a batch of one or not


def preprocessed(function: Preprocess | None, observations: Sequence[Any]) -> Array:
    arrays = [np.asarray(function(each) if function else each, np.float32) for each in observations]
    return np.stack([array[0] if array.ndim > 1 and len(array) == 1 else array for array in arrays])


class Seen(Task):
    """`inner`, as the function shows it."""

    def __init__(self, inner: Task, function: Preprocess, shape: tuple[int, ...]) -> None:
        self.inner = inner
        self.function = function
        self.name = inner.name
        self.settings = inner.settings
        self.defaults = inner.defaults
        self.spec = replace(inner.spec, observation=shape, symmetries=())

    @cached_property
    def profile(self) -> Profile:
        return self.inner.profile

    def observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        seen = preprocessed(self.function, self.inner.native(states, seats))
        return seen.reshape(len(seen), -1), self.inner.observe(states, seats)[1]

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
    function: Preprocess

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
            shown = preprocessed(self.function, view.native())
            task = Seen(view.task, self.function, shown.shape[1:]) if view.task else None
            seen = shown.reshape(len(shown), -1)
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
