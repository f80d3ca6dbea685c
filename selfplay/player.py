"""A player turns a batch of positions into actions. It is frozen: it never learns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from selfplay.arrays import Array, Generator
from selfplay.errors import SelfplayError
from selfplay.task import EVERYONE, Position, Task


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

    def take(self, rows: Array) -> View:
        states = None if self.states is None else self.states[rows]
        parts = self.slots[rows], self.seats[rows], self.observations[rows], self.legal[rows]
        return View(*parts, self.time, self.task, states)


@dataclass(frozen=True)
class Decision:
    actions: Array  # [n]
    policy: Array  # [n, actions]
    notes: dict[str, Array] = field(default_factory=dict)  # [n, ...] each, kept for the learner


Decide = Callable[[View], Decision]


@dataclass(frozen=True)
class GameInfo:
    """The game that a player was made for."""

    name: str
    settings: dict[str, Any] = field(compare=False)
    version: int
    observation: tuple[int, ...]
    actions: int

    @classmethod
    def of(cls, task: Task) -> GameInfo:
        spec = task.spec
        return cls(task.name, task.settings, spec.version, spec.observation, spec.actions)

    def __str__(self) -> str:
        sizes = f"observation {self.observation}, {self.actions} actions"
        return f"{self.name} (version {self.version}, {sizes})"


class Player(ABC):
    name: str = "player"
    game: GameInfo | None = None  # None: plays any game
    remembers: bool = False  # whether a decision depends on earlier ones in the game
    deterministic: bool = False
    searches: bool = False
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

    def describe(self) -> dict[str, Any]:
        """The plain values that a match records about this player."""
        return {"name": self.name}

    def policy(
        self, positions: Sequence[Position], simulations: int | None = None, seat: int | None = None
    ) -> Array:
        """Action probabilities [positions, actions], given each position's history."""
        if not positions:
            return np.zeros((0, self.game.actions if self.game else 0), np.float32)
        task, player = positions[0].task, self.using(simulations)
        for used in {position.task for position in positions}:
            player.check(used)
        movers = np.array([position.mover(seat) for position in positions])
        policy = np.zeros((len(positions), task.spec.actions))
        for mover in np.unique(movers).tolist():
            rows = np.flatnonzero(movers == mover)
            for weight, member in player.members(mover):
                reach, probabilities = _follow(
                    member, [positions[row] for row in rows.tolist()], mover, player.remembers
                )
                # Where no member would have played this way, they keep their prior weights.
                policy[rows] += weight * np.maximum(reach, 1e-200)[:, None] * probabilities
        return np.asarray(policy / policy.sum(1, keepdims=True), np.float32)

    def act(
        self, positions: Sequence[Position], simulations: int | None = None, seat: int | None = None
    ) -> list[int]:
        """The best action in each position; `simulations=0` means the network alone."""
        policy = self.policy(positions, simulations, seat)
        actions = []
        for position, row in zip(positions, policy, strict=True):
            best = np.flatnonzero(row == row.max())
            # A tie goes by the position, so that the answer is fixed but favours no action.
            actions.append(int(best[crc32(repr(position).encode()) % len(best)]))
        return actions

    def start(self, seat: int = 0, seed: int | None = None) -> Seated:
        """Sit down for one game of the caller's own loop."""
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
        view = View(slots, seats, *task.observe(states, seats), step, task, states)
        policy[slots] = decide(view).policy
        for slot in np.flatnonzero(lengths > step + 1):
            reach[slot] *= policy[slot, paths[slot][step][1]]
    return reach, policy


def _own_moves(position: Position, seat: int) -> list[tuple[Position, int]]:
    moves = []
    while (before := position.previous) is not None:
        if before.player in (seat, EVERYONE):
            move = position.moves[-1]
            moves.append((before, move if isinstance(move, int) else move[seat]))
        position = before
    return moves[::-1]


class Seated:
    """A player in one seat of one game, with its memory of that game."""

    def __init__(self, player: Player, seat: int, seed: int | None) -> None:
        self._game = player.game
        self._decide = player.begin(np.array([seat]), np.random.default_rng(seed))
        self._view = View(np.array([0]), np.array([seat]), np.empty(0), np.empty(0), time=-1)

    def act(self, observation: ArrayLike, legal: ArrayLike) -> int:
        """Sample an action. `legal` is a list of actions, or a mask."""
        seen = np.array(observation, np.float32)
        if self._game and seen.shape not in (self._game.observation, (seen.size,)):
            raise SelfplayError(f"an observation of shape {seen.shape} does not fit {self._game}")
        if self._game and seen.size != np.prod(self._game.observation):
            raise SelfplayError(f"an observation of {seen.size} numbers does not fit {self._game}")
        seen, mask = seen.reshape(1, -1), self._mask(np.asarray(legal))
        self._view = replace(self._view, observations=seen, legal=mask, time=self._view.time + 1)
        return int(self._decide(self._view).actions[0])

    def _mask(self, legal: Array) -> Array:
        # A list of actions is of whole numbers, and never repeats one.
        if legal.dtype.kind in "bf" or legal.dtype.itemsize == 1 or len(set(legal)) < len(legal):
            legal = np.flatnonzero(legal)
        if not len(legal):
            raise SelfplayError("there is no legal action to choose")
        actions = self._game.actions if self._game else legal.max() + 1
        if legal.min() < 0 or legal.max() >= actions:
            raise SelfplayError(f"legal actions {legal.tolist()} are not all in 0-{actions - 1}")
        return np.isin(np.arange(actions), legal)[None]
