"""What a player is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.task import Move, Position, Task

if TYPE_CHECKING:
    from selfplay.players.player import Player


#: For each of some slots [n], the moves from the start of its game, as `Task.replay` takes them.
Histories = Callable[[Array], list[list[Move]]]


@dataclass(frozen=True)
class Seating:
    """Who sits where in a rollout. Slot s is seat s % seats of game s // seats."""

    players: Sequence[Player]
    lineups: Array  # [games, seats], indices into `players`


@dataclass(frozen=True)
class View:
    """A batch of decisions put to one player, all at the same `time`.

    A step is one seat's decision, or one joint decision of all; chance moves do not count. In a
    user's own game loop (`Player.start`) the other seats' moves are never seen, so `time` counts
    the player's own decisions. That is the same number with one seat or simultaneous moves.
    """

    slots: Array  # [n]: which of the seats given to `Player.begin` each decision belongs to
    seats: Array  # [n]
    observations: Array  # [n, inputs]
    legal: Array  # [n, actions]
    time: int = 0  # steps since these games began
    task: Task | None = None  # with `states`, for search; absent in a user's own game loop
    states: Array | None = None
    table: Seating | None = None  # absent outside rollouts
    given: Sequence[Any] | None = None  # in a user's own game loop: the observations as they came
    latest: Array | None = None  # [n, seats], with `states`: the last move, where all move at once
    histories: Histories | None = None  # where they are known; call it before deciding

    @staticmethod
    def of(
        task: Task,
        states: Array,
        seats: Array,
        time: int,
        slots: Array | None = None,
        table: Seating | None = None,
        latest: Array | None = None,
        observed: tuple[Array, Array] | None = None,
        histories: Histories | None = None,
    ) -> View:
        """What `seats` [n] are shown of `states`. Slots count from 0, unless they are given.

        A caller that already has the answer of `task.observe` can pass it as `observed`.
        """
        observations, legal = task.observe(states, seats) if observed is None else observed
        if slots is None:
            slots = np.arange(len(seats))
        return View(
            slots,
            seats,
            observations,
            legal,
            time,
            task,
            states,
            table,
            latest=latest,
            histories=histories,
        )

    @staticmethod
    def at(positions: Sequence[Position], seat: int, slots: Array | None = None) -> View:
        """`of`, for positions that share a task and a time."""
        task = positions[0].task
        time = positions[0].time
        states = np.concatenate([position.state for position in positions])
        latest = None
        if task.spec.simultaneous and time > 0:
            latest = np.array([_latest_joint_move(position) for position in positions])
        by_slot = dict(zip(range(len(states)) if slots is None else slots, positions, strict=True))

        def histories(wanted: Array) -> list[list[Move]]:
            return [list(by_slot[slot].moves) for slot in wanted.tolist()]

        seats = np.full(len(states), seat)
        return View.of(task, states, seats, time, slots, latest=latest, histories=histories)

    def take(self, rows: Array) -> View:
        return replace(
            self,
            slots=self.slots[rows],
            seats=self.seats[rows],
            observations=self.observations[rows],
            legal=self.legal[rows],
            states=None if self.states is None else self.states[rows],
            latest=None if self.latest is None else self.latest[rows],
        )

    def native(self) -> Sequence[Any]:
        """The observations in the form that a bot written for this game expects."""
        if self.task is None or self.states is None:
            return self.given or list(self.observations)
        return self.task.native(self.states, self.seats)


def _latest_joint_move(position: Position) -> Any:
    """Zeros if the seats have only taken turns so far."""
    spec = position.task.spec
    for move in reversed(position.moves):
        if isinstance(move, tuple):
            return move
    return np.zeros((spec.seats, spec.controls.width)) if spec.controls else (0,) * spec.seats


@dataclass(frozen=True)
class Decision:
    actions: Array  # [n], or [n, width] where the game has `Controls`
    policy: Array  # [n, actions]
    notes: dict[str, Array] = field(default_factory=dict)  # [n, ...] each, kept for the learner
    resigns: Array | None = None  # [n], in games of two: where it gives up, and plays no action

    def resigning(self) -> Array:
        """`resigns`, with False for a player that never does."""
        return np.zeros(len(self.actions), np.bool_) if self.resigns is None else self.resigns


Decide = Callable[[View], Decision]


def rows_by_value(values: Array) -> dict[int, Array]:
    """For each whole number in `values` [n], from the least up, the rows that hold it."""
    return {value: np.flatnonzero(values == value) for value in np.unique(values).tolist()}


def in_groups(view: View, groups: Array, decide: Callable[[int, View], Decision]) -> Decision:
    """Decide apart for the rows of each value in `groups`. Keeps the notes that all make."""
    rows = rows_by_value(groups)
    parts = [decide(group, view.take(own)) for group, own in rows.items()]
    order = np.argsort(np.concatenate(list(rows.values())))

    def joined(arrays: list[Array]) -> Array:
        return np.concatenate(arrays)[order]

    shared = [name for name in parts[0].notes if all(name in part.notes for part in parts)]
    resigns = None
    if any(part.resigns is not None for part in parts):
        resigns = joined([part.resigning() for part in parts])
    return Decision(
        actions=joined([part.actions for part in parts]),
        policy=joined([part.policy for part in parts]),
        notes={name: joined([part.notes[name] for part in parts]) for name in shared},
        resigns=resigns,
    )
