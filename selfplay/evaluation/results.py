"""Results between named players, kept so that only new pairings are played."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.pools import Parcel, Pool
from selfplay.evaluation.matches import BATCH, opening_moves, play
from selfplay.players.player import Player
from selfplay.rules.task import Task

Lineup = tuple[str, ...]  # a name for each seat
PAIRINGS_AT_ONCE = 16


@dataclass(frozen=True)
class Tally:
    """The games of one ordered line-up; lists have an entry a seat."""

    games: int
    wins: list[int]
    draws: int
    sums: list[float]  # of returns
    squares: list[float]

    @staticmethod
    def of(returns: Array, scores: Array) -> Tally:
        wins, returns = (scores == 1).sum(0).tolist(), returns.astype(float)
        moments = returns.sum(0).tolist(), np.square(returns).sum(0).tolist()
        return Tally(len(returns), wins, len(returns) - sum(wins), *moments)


@dataclass(frozen=True)
class Table:
    """Row players against column players, from the row's side; each array is [rows, columns]."""

    games: Array
    winrates: Array  # a draw counts half
    returns: Array  # means


class Results:
    """For games of two seats. Missing pairings are played as jobs on `pool`."""

    def __init__(
        self, task: Task, find: Callable[[str], Player], seed: int, opening: int | None = None
    ) -> None:
        self.task, self.seed, self.pool = task, seed, Pool()
        self.opening = opening  # random first moves; by default, where games would all be alike
        self.parcel: Callable[[str], Parcel[Player]] = lambda name: Parcel(partial(find, name))
        self.tallies: dict[Lineup, Tally] = {}
        self._task = Parcel(lambda: task)
        # The tallies again as arrays, so that a large table costs no Python for each cell.
        self._slots: dict[str, int] = {}
        self._free: list[int] = []
        self._cells = np.zeros((2, 3, 0, 0))  # [seat, a field of `Table`, seat 0's, seat 1's]

    def table(self, rows: Sequence[str], columns: Sequence[str], games: int) -> Table:
        """About `games` for each pair, half in each seat. A player is level with itself."""
        names = np.array(list(rows), str)[:, None], np.array(list(columns), str)
        same = names[0] == names[1]
        # An odd game goes to the order that sorts first, so both views of a pair agree.
        shares = [np.maximum(1, (games + (a < b)) // 2) * ~same for a, b in (names, names[::-1])]
        short = self._short(rows, columns, shares[0]) | self._short(columns, rows, shares[1].T)
        self._fill(dict(sorted(short.items(), key=lambda item: sorted(item[0], reverse=True))))
        first, second = self._block(0, rows, columns), self._block(1, columns, rows)
        cells = (first + second.transpose(0, 2, 1)) / np.array([1, 2, 2])[:, None, None]
        cells[:, same] = [[0], [0.5], [0]]
        return Table(*cells)

    def by_seat(self, firsts: Sequence[str], seconds: Sequence[str], games: int) -> Table:
        """`games` for each pair, with the row always in seat 0."""
        self._fill(self._short(firsts, seconds, np.full((len(firsts), len(seconds)), games)))
        return Table(*self._block(0, firsts, seconds))

    def forget(self, name: str) -> None:
        if name in self._slots:
            for other in self._slots:
                self.tallies.pop((name, other), None)
                self.tallies.pop((other, name), None)
            self._free.append(slot := self._slots.pop(name))
            self._cells[..., slot, :] = self._cells[..., slot] = 0

    def dump(self) -> list[dict[str, Any]]:
        return [{"lineup": list(lineup), **vars(tally)} for lineup, tally in self.tallies.items()]

    def restore(self, dumped: list[dict[str, Any]]) -> None:
        for entry in map(dict, dumped):
            lineup = tuple(entry.pop("lineup"))
            self._enter(lineup, Tally(**entry))

    def _slot(self, name: str) -> int:
        if name not in self._slots:
            if not self._free:
                size = self._cells.shape[-1]
                more = 16 + size // 2
                self._cells = np.pad(self._cells, [(0, 0), (0, 0), (0, more), (0, more)])
                self._free = list(range(size, size + more))
            self._slots[name] = self._free.pop()
        return self._slots[name]

    def _block(self, seat: int, firsts: Sequence[str], seconds: Sequence[str]) -> Array:
        rows, columns = ([self._slot(name) for name in names] for names in (firsts, seconds))
        return np.asarray(self._cells[seat][:, np.array(rows, int)[:, None], columns])

    def _short(
        self, firsts: Sequence[str], seconds: Sequence[str], wanted: Array
    ) -> dict[Lineup, int]:
        """The line-ups that have fewer games than `wanted` [firsts, seconds]."""
        short = np.argwhere(self._block(0, firsts, seconds)[0] < wanted).tolist()
        return {(firsts[i], seconds[j]): int(wanted[i, j]) for i, j in short}

    def _enter(self, lineup: Lineup, tally: Tally) -> None:
        self.tallies[lineup], games = tally, tally.games
        first, second = map(self._slot, lineup)
        self._cells[:, :, first, second] = [
            (games, (wins + tally.draws / 2) / games, total / games)
            for wins, total in zip(tally.wins, tally.sums, strict=True)
        ]

    def _fill(self, wanted: dict[Lineup, int]) -> None:
        size = max(1, min(PAIRINGS_AT_ONCE, BATCH // max(wanted.values(), default=1)))
        todo, players = list(wanted.items()), dict[str, Parcel[Player]]()
        jobs = []
        for start in range(0, len(todo), size):
            share = dict(todo[start : start + size])
            names = sorted({name for lineup in share for name in lineup})
            parcels = {name: players.setdefault(name, self.parcel(name)) for name in names}
            jobs.append(partial(_tallies, self._task, parcels, share, self.seed, self.opening))
        for tallies in self.pool.run(jobs):
            for lineup, tally in tallies.items():
                self._enter(lineup, tally)


def _tallies(
    get_task: Callable[[], Task],
    parcels: dict[str, Parcel[Player]],
    wanted: dict[Lineup, int],
    seed: int,
    opening: int | None,
) -> dict[Lineup, Tally]:
    """Plays several line-ups to a batch."""
    task, players = get_task(), {name: get() for name, get in parcels.items()}
    by_opening: dict[int, list[Lineup]] = {}
    for lineup in wanted:
        usual = opening_moves(task, [players[name] for name in lineup])
        by_opening.setdefault(usual if opening is None else opening, []).append(lineup)
    tallies, names = dict[Lineup, Tally](), list(players)
    for moves, lineups in by_opening.items():
        counts = [wanted[lineup] for lineup in lineups]
        seating = np.repeat([[names.index(name) for name in row] for row in lineups], counts, 0)
        # A generator of their own, so that neither measuring nor the workers alter a run.
        rng = np.random.default_rng([seed, *sha256(repr(lineups).encode()).digest()])
        episodes = play(task, list(players.values()), seating, rng, moves)
        parts = (np.split(a, np.cumsum(counts)[:-1]) for a in (episodes.returns, episodes.scores))
        tallies |= dict(zip(lineups, map(Tally.of, *parts), strict=True))
    return tallies
