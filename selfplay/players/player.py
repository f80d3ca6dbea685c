"""A player turns a batch of positions into actions. It is frozen: it never learns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.rules.controls import Controls
from selfplay.rules.spaces import Coding
from selfplay.rules.task import EVERYONE, Position, Task

if TYPE_CHECKING:
    from selfplay.players.seated import Seated


@dataclass(frozen=True)
class Table:
    """Who sits where in a rollout. Slot s is seat s % seats of game s // seats."""

    players: Sequence[Player]
    lineups: Array  # [games, seats], indices into `players`


@dataclass(frozen=True)
class View:
    """A batch of decisions put to one player."""

    slots: Array  # [n]: which of the seats given to `Player.begin` each decision belongs to
    seats: Array  # [n]
    observations: Array  # [n, inputs]
    legal: Array  # [n, actions]
    time: int = 0  # steps since these games began
    task: Task | None = None  # with `states`, for search; absent in a user's own game loop
    states: Array | None = None
    table: Table | None = None  # absent outside rollouts
    given: Sequence[Any] | None = None  # in a user's own game loop: the observations as they came
    latest: Array | None = None  # [n, seats], with `states`: the last move, where all move at once

    def take(self, rows: Array) -> View:
        states = None if self.states is None else self.states[rows]
        parts = self.slots[rows], self.seats[rows], self.observations[rows], self.legal[rows]
        latest = None if self.latest is None else self.latest[rows]
        return View(*parts, self.time, self.task, states, self.table, self.given, latest)

    def native(self) -> Sequence[Any]:
        """The observations in the form that a bot written for this game expects."""
        if self.task is None or self.states is None:
            return self.given or list(self.observations)
        return self.task.native(self.states, self.seats)


@dataclass(frozen=True)
class Decision:
    actions: Array  # [n], or [n, width] where the game has `Controls`
    policy: Array  # [n, actions]
    notes: dict[str, Array] = field(default_factory=dict)  # [n, ...] each, kept for the learner


Decide = Callable[[View], Decision]


def in_groups(view: View, groups: Array, decide: Callable[[int, View], Decision]) -> Decision:
    """Decide apart for the rows of each value in `groups`. Keeps the notes that all make."""
    rows = {group: np.flatnonzero(groups == group) for group in np.unique(groups).tolist()}
    parts = [decide(group, view.take(own)) for group, own in rows.items()]
    order = np.argsort(np.concatenate(list(rows.values())))

    def joined(arrays: list[Array]) -> Array:
        return np.concatenate(arrays)[order]

    shared = [name for name in parts[0].notes if all(name in part.notes for part in parts)]
    notes = {name: joined([part.notes[name] for part in parts]) for name in shared}
    return Decision(joined([p.actions for p in parts]), joined([p.policy for p in parts]), notes)


@dataclass(frozen=True)
class GameInfo:
    """The game that a player was made for."""

    name: str = field(compare=False)
    settings: dict[str, Any] = field(compare=False)
    family: str
    version: int
    observation: tuple[int, ...]
    actions: int
    controls: Controls | None = None
    coding: Coding | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, task: Task) -> GameInfo:
        spec = task.spec
        sizes = spec.observation, spec.actions, spec.controls
        return cls(
            task.name, task.settings, task.family or task.name, spec.version, *sizes, task.coding
        )

    def __str__(self) -> str:
        sizes = f"observation {self.observation}, {self.actions} actions"
        return f"{self.name} (version {self.version}, {sizes})"


class Player(ABC):
    name: str = "player"
    game: GameInfo | None = None  # None: plays any game
    remembers: bool = False  # whether a decision depends on earlier ones in the game
    deterministic: bool = False
    searches: bool = False
    seats: tuple[int, ...] | None = None  # the only ones that it can fill, if it has a role
    fits_unlike_seats: bool = True  # seats whose spaces differ
    exact_policy: bool = True  # False where chance inside the player hides its probabilities

    @abstractmethod
    def begin(self, seats: Array, rng: Generator) -> Decide:
        """Start one game in each of `seats`; the result holds the memory of those games.

        Threads share a player, so whatever changes belongs in the result, not on `self`.
        """

    def check(self, task: Task) -> None:
        """Refuse a task that this player cannot play."""
        if self.game is not None and self.game != GameInfo.of(task):
            raise SelfplayError(f"{self.name} plays {self.game}, not {GameInfo.of(task)}")

    def members(self, seat: int) -> list[tuple[float, Player]]:
        """The players, with their probabilities, of which one plays a whole game in `seat`."""
        return [(1.0, self)]

    def using(self, simulations: int | None = None, temperature: float | None = None) -> Player:
        """This player with another search budget or temperature, if it has a network."""
        return self

    def state_dict(self) -> dict[str, Any]:
        """For a plug-in's own kind of player to be stored: tensors and plain values only."""
        raise SelfplayError(
            f"a {type(self).__name__} cannot be stored; give it state_dict and from_state_dict"
        )

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> Player:
        raise SelfplayError(f"a {cls.__name__} cannot be loaded; give it from_state_dict")

    def describe(self) -> dict[str, Any]:
        """The plain values that a match records about this player."""
        return {"name": self.name}

    def policy(
        self, positions: Sequence[Position], simulations: int | None = None, seat: int | None = None
    ) -> Array:
        """Action probabilities [positions, actions], given each position's history.

        Where actions are vectors, a row is laid out as `Controls` describes.
        """
        if not positions:
            return np.zeros((0, self.game.actions if self.game else 0), np.float32)
        task, player = positions[0].task, self.using(simulations)
        for used in {position.task for position in positions}:
            player.check(used)
        movers = np.array([position.mover(seat) for position in positions])
        policy, total = np.zeros((len(positions), task.spec.actions)), np.zeros((len(positions), 1))
        for mover in np.unique(movers).tolist():
            rows = np.flatnonzero(movers == mover)
            for weight, member in player.members(mover):
                reach, probabilities = _follow(
                    member, [positions[row] for row in rows.tolist()], mover, player.remembers
                )
                # Where no member would have played this way, they keep their prior weights.
                share = weight * np.maximum(reach, 1e-200)[:, None]
                policy[rows] += share * probabilities
                total[rows] += share
        return np.asarray(policy / total, np.float32)

    def act(
        self, positions: Sequence[Position], simulations: int | None = None, seat: int | None = None
    ) -> list[Any]:
        """The best action in each position; `simulations=0` means the network alone."""
        policy = self.policy(positions, simulations, seat)
        if positions and (controls := positions[0].task.spec.controls):
            return list(controls.best(policy).tolist())
        actions = []
        for position, row in zip(positions, policy, strict=True):
            best = np.flatnonzero(row == row.max())
            # A tie goes by the position, so that the answer is fixed but favours no action.
            actions.append(int(best[crc32(repr(position).encode()) % len(best)]))
        return actions

    def start(self, seat: int = 0, seed: int | None = None) -> Seated:
        """Sit down for one game of the caller's own loop."""
        from selfplay.players.seated import Seated

        return Seated(self, seat, seed)


def _follow(
    player: Player, positions: Sequence[Position], seat: int, whole_game: bool
) -> tuple[Array, Array]:
    """The chance [n] that `player` made its moves so far, and its policy [n, actions] now."""
    task = positions[0].task
    paths = [_own_moves(position, seat) if whole_game else [] for position in positions]
    paths = [[*path, (position, 0)] for path, position in zip(paths, positions, strict=True)]
    lengths = np.array([len(path) for path in paths])
    decide = player.begin(np.full(len(paths), seat), np.random.default_rng(0))
    reach, policy = np.ones(len(paths)), np.zeros((len(paths), task.spec.actions))
    for step in range(lengths.max()):
        slots = np.flatnonzero(lengths > step)
        states = np.concatenate([paths[slot][step][0].state for slot in slots])
        seats = np.full(len(slots), seat)
        joint = step and task.spec.simultaneous
        latest = np.array([_latest(paths[slot][step][0]) for slot in slots]) if joint else None
        view = View(slots, seats, *task.observe(states, seats), step, task, states, latest=latest)
        policy[slots] = decide(view).policy
        for slot in () if task.spec.controls else np.flatnonzero(lengths > step + 1):
            reach[slot] *= policy[slot, paths[slot][step][1]]
    return reach, policy


def _latest(position: Position) -> Any:
    """The last joint move on the way to `position`; zeros if the seats have only taken turns."""
    joint = (move for move in reversed(position.moves) if isinstance(move, tuple))
    return next(joint, (0,) * position.task.spec.seats)


def _own_moves(position: Position, seat: int) -> list[tuple[Position, int]]:
    moves = []
    while (before := position.previous) is not None:
        if before.player in (seat, EVERYONE):
            move = position.moves[-1]
            moves.append((before, move[seat] if before.player == EVERYONE else move))
        position = before
    return moves[::-1]
