"""A task steps a batch of games; it knows nothing about learning."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator, sample
from selfplay.base.errors import SelfplayError
from selfplay.rules.profile import Profile, measure
from selfplay.rules.spaces import Coding
from selfplay.rules.spec import Spec, Symmetry
from selfplay.rules.turns import CHANCE, EVERYONE, OVER, TRUNCATED

#: A game's rules need one import for all of these.
__all__ = [
    "CHANCE",
    "EVERYONE",
    "OVER",
    "SEEDS",
    "TRUNCATED",
    "Move",
    "Position",
    "Spec",
    "Symmetry",
    "Task",
]

SEEDS = 2**31
#: An action or a chance outcome, or one a seat. With `Controls`, an action is a list of numbers.
Move = Any


class Task(ABC):
    """The rules for a batch of games, whose `states` are an array with one row a game."""

    name: str
    settings: dict[str, Any]  # as the user chose them
    defaults: dict[str, Any]
    spec: Spec
    family: str | None = None  # what a player must match, where one game goes by several names
    coding: Coding | None = None  # of an outside environment's spaces
    trusted: bool = False  # spares the rollout from checking for NaN
    reward_noise: float = 0.0  # the standard deviation that rollouts add to every reward

    @abstractmethod
    def start(self, games: int) -> Array:
        """New games, before any chance event."""

    @abstractmethod
    def turn(self, states: Array) -> Array:
        """[n]: the seat to move, or CHANCE, EVERYONE, OVER or TRUNCATED."""

    @abstractmethod
    def observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        """What `seats` [n] see, float32 [n, inputs], and may do, bool [n, actions]."""

    @abstractmethod
    def apply(self, states: Array, moves: Array) -> tuple[Array, Array]:
        """Play `moves` in place; gives rewards, float32 [n, seats], and the next turns [n].

        `moves` is [n, 1] or [n, seats]: one action or chance outcome in column 0, or a column a
        seat when EVERYONE moves. Finished games stay as they are. With `Controls` it has a third
        axis, along the action.
        """

    @abstractmethod
    def chance(self, states: Array) -> Array:
        """[n, chance_outcomes]: the probabilities at states whose turn is CHANCE."""

    @abstractmethod
    def playout(self, states: Array, steps: int, rng: Generator) -> Array:
        """[n, seats]: the rewards of up to `steps` random moves, leaving `states` as they are."""

    @cached_property
    def profile(self) -> Profile:
        """The game's length and branching under random play, measured on first use."""
        return measure(self)

    def branch(self, states: Array, moves: Array, rng: Generator) -> tuple[Array, Array]:
        """`apply` for a look ahead, after which the positions before it are needed again."""
        return self.apply(states, moves)

    def native(self, states: Array, seats: Array) -> Sequence[Any]:
        """What `seats` see, in the form that a bot written for this game expects."""
        return list(self.observe(states, seats)[0].reshape(-1, *self.spec.observation))

    def metrics(self, states: Array) -> dict[str, Array]:
        """Figures [n] to chart, from games' final `states`; NaN where a game has none."""
        return {}

    def outcomes(self, states: Array) -> Array | None:
        """Scores [n, seats] of 1, 0.5 or 0, if the returns do not tell who won these games."""
        return None

    @property
    def reads_endings(self) -> bool:
        """Whether a rollout must keep final states, for `metrics` or `outcomes`."""
        return (type(self).metrics, type(self).outcomes) != (Task.metrics, Task.outcomes)

    @property
    def sides(self) -> list[str]:
        """What each seat is called."""
        return [f"Seat {seat}" for seat in range(self.spec.seats)]

    def picture(self, state: Array, seat: int | None) -> Array | None:
        """One game, a batch of one, as RGB uint8 [height, width, 3], if the game can draw itself.

        It shows what `seat` knows or, with None, everything.
        """
        return None

    def text(self, state: Array, seat: int | None) -> str | None:
        """Like `picture`, in words."""
        return None

    def action_name(self, seat: int, action: int) -> str:
        return str(action)

    def close(self) -> None:  # noqa: B027
        """End any worker processes. They start again if the task is used again."""

    def settle(
        self, states: Array, turns: Array, rewards: Array, rng: Generator, branch: bool = False
    ) -> list[tuple[Array, Array]]:
        """Let chance move until it is someone's turn, updating all three arrays in place.

        Gives each draw as (rows, outcomes), in order.
        """
        draws = []
        while self.spec.has_chance and len(rows := np.flatnonzero(turns == CHANCE)):
            waiting = states[rows]
            seeded = self.spec.seeded
            outcomes = (
                rng.integers(SEEDS, size=len(rows)) if seeded else sample(self.chance(waiting), rng)
            )
            moves = outcomes[:, None]
            paid, turns[rows] = (
                self.branch(waiting, moves, rng) if branch else self.apply(waiting, moves)
            )
            rewards[rows] += paid
            states[rows] = waiting
            draws.append((rows, outcomes))
        return draws

    def replay(self, moves: Iterable[Move] = ()) -> Position:
        """The position after `moves`: actions and chance outcomes, or tuples when all move."""
        position = Position(self, self.start(1), np.zeros(self.spec.seats))
        for move in moves:
            position = position.play(move)
        return position


@dataclass(frozen=True, eq=False, repr=False)
class Position:
    """One game at one moment, with the way there."""

    task: Task
    state: Array  # a batch of one
    totals: Array  # [seats]
    moves: tuple[Move, ...] = ()
    previous: Position | None = None

    def __repr__(self) -> str:
        return f"Position({self.task.name}, moves={list(self.moves)})"

    @property
    def player(self) -> int:
        """The seat to move, or CHANCE, EVERYONE, OVER or TRUNCATED."""
        return int(self.task.turn(self.state)[0])

    @property
    def done(self) -> bool:
        return self.player <= OVER

    @property
    def returns(self) -> list[float]:
        """Each seat's rewards so far."""
        return [float(total) for total in self.totals]

    @property
    def legal_actions(self) -> list[int]:
        """The mover's actions, or the possible chance outcomes; seat 0's when all move."""
        self._needs_no_seed()
        if self.player == CHANCE:
            return [int(outcome) for outcome in np.flatnonzero(self.task.chance(self.state))]
        return self.legal_for(max(self.player, 0))

    def legal_for(self, seat: int) -> list[int]:
        """The actions open to `seat`: none unless it is to move."""
        if self.player not in (seat, EVERYONE):
            return []
        if self.task.spec.controls:
            raise SelfplayError(f"an action in {self.task.name} is a vector, so none are listed")
        return [int(action) for action in np.flatnonzero(self._observe(seat)[1])]

    def observation(self, seat: int | None = None) -> Array:
        """What `seat` sees; by default the seat to move."""
        self._needs_no_seed()
        seen = self._observe(self.mover() if seat is None else seat)[0]
        return seen.reshape(self.task.spec.observation)

    def mover(self, seat: int | None = None) -> int:
        """The seat that decides here, checked against `seat` if that is given."""
        if self.done or self.player == CHANCE:
            why = "the game is over" if self.done else "chance moves next"
            raise SelfplayError(f"nobody is to move in {self}: {why}")
        if seat is None and self.player == EVERYONE:
            raise SelfplayError(f"every seat moves in {self}; say which with seat=")
        if seat is not None and self.player not in (seat, EVERYONE):
            raise SelfplayError(f"seat {self.player} is to move in {self}, not seat {seat}")
        return self.player if seat is None else seat

    def play(self, move: Move) -> Position:
        """The position after one more move."""
        if self.done:
            raise SelfplayError(f"cannot play {move} in {self}: the game is over")
        turn, spec = self.player, self.task.spec
        seats = range(spec.seats) if turn == EVERYONE else [turn]
        vectors = spec.controls and turn != CHANCE
        parts = np.atleast_2d(move) if vectors else np.atleast_1d(move)
        if len(parts) != len(seats):
            raise SelfplayError(f"a move in {self} has {len(seats)} action(s), got {move!r}")
        for seat, part in zip(seats, parts.tolist(), strict=True):
            self._check(seat, part)
        state, parts = self.state.copy(), parts.astype(float if vectors else np.int64)
        rewards, _ = self.task.apply(state, parts[None])
        played = tuple(parts.tolist()) if turn == EVERYONE else parts[0].tolist()
        return Position(self.task, state, self.totals + rewards[0], (*self.moves, played), self)

    def _check(self, seat: int, action: Any) -> None:
        spec, controls = self.task.spec, self.task.spec.controls
        if seat == CHANCE and spec.seeded:
            fine, hint = isinstance(action, int) and 0 <= action < SEEDS, "it begins with a seed"
        elif seat != CHANCE and controls:
            fine = len(action) == controls.width
            fine = fine and controls.allows(np.array([action]), self._observe(seat)[1])[0]
            hint = f"an action is {len(controls.choices)} choice(s), then {controls.reals} real(s)"
        else:
            legal = self.legal_actions if seat == CHANCE else self.legal_for(seat)
            fine, hint = action in legal, f"legal moves are {legal}"
        if not fine:
            raise SelfplayError(f"{action!r} is illegal in {self}; {hint}")

    def _needs_no_seed(self) -> None:
        if self.player == CHANCE and self.task.spec.seeded:
            raise SelfplayError(f"{self.task.name} begins with a seed: replay([0]), for example")

    def _observe(self, seat: int) -> tuple[Array, Array]:
        if not 0 <= seat < self.task.spec.seats:
            raise SelfplayError(f"{self.task.name} has no seat {seat}; seats count from 0")
        return self.task.observe(self.state, np.array([seat]))
