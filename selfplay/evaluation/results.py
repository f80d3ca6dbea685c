"""Results between named players, kept so that only new pairings are played."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any

import numpy as np

from selfplay.arrays import Array
from selfplay.evaluation.matches import BATCH, opening_moves, play, scores
from selfplay.player import Player
from selfplay.task import Task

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
    def of(returns: Array) -> Tally:
        wins = (scores(returns) == 1).sum(0).tolist()
        moments = returns.sum(0).tolist(), np.square(returns).sum(0).tolist()
        return Tally(len(returns), wins, len(returns) - sum(wins), *moments)


@dataclass(frozen=True)
class Table:
    """Row players against column players, from the row's side; each array is [rows, columns]."""

    games: Array
    winrates: Array  # a draw counts half
    returns: Array  # means


class Results:
    def __init__(
        self, task: Task, find: Callable[[str], Player], seed: int, opening: int | None = None
    ) -> None:
        self.task, self.find, self.seed = task, find, seed
        self.opening = opening  # random first moves; by default, where games would all be alike
        self.tallies: dict[Lineup, Tally] = {}

    def table(self, rows: Sequence[str], columns: Sequence[str], games: int) -> Table:
        """About `games` for each pair, half in each seat. A player is level with itself."""
        pairs = [(row, column) for row in rows for column in columns if row != column]
        # An odd game goes to the order that sorts first, so both views of a pair agree.
        self._fill({p: max(1, (games + (p[0] < p[1])) // 2) for q in pairs for p in (q, q[::-1])})
        cells = np.zeros((3, len(rows), len(columns)))
        for i, row in enumerate(rows):
            for j, column in enumerate(columns):
                if row == column:
                    cells[1, i, j] = 0.5
                else:
                    first, second = self._cell((row, column), 0), self._cell((column, row), 1)
                    cells[:, i, j] = (first + second) / [1, 2, 2]  # seats weigh the same
        return Table(*cells)

    def by_seat(self, firsts: Sequence[str], seconds: Sequence[str], games: int) -> Table:
        """`games` for each pair, with the row always in seat 0."""
        self._fill({(first, second): games for first in firsts for second in seconds})
        cells = np.array(
            [[self._cell((first, second), 0) for second in seconds] for first in firsts]
        )
        return Table(*cells.transpose(2, 0, 1))

    def _cell(self, lineup: Lineup, seat: int) -> Array:
        tally = self.tallies[lineup]
        points = tally.wins[seat] + tally.draws / 2
        return np.array([tally.games, points / tally.games, tally.sums[seat] / tally.games])

    def _fill(self, wanted: dict[Lineup, int]) -> None:
        """Play the line-ups that have too few games, several to a batch."""
        todo = [k for k, n in wanted.items() if k not in self.tallies or self.tallies[k].games < n]
        size = max(1, min(PAIRINGS_AT_ONCE, BATCH // max(wanted.values(), default=1)))
        for start in range(0, len(todo), size):
            by_opening: dict[int, list[Lineup]] = {}
            for lineup in todo[start : start + size]:
                opening = opening_moves(self.task, [self.find(name) for name in lineup])
                by_opening.setdefault(opening if self.opening is None else self.opening, []).append(
                    lineup
                )
            for opening, lineups in by_opening.items():
                self._play(lineups, [wanted[lineup] for lineup in lineups], opening)

    def _play(self, lineups: list[Lineup], counts: list[int], opening: int) -> None:
        names = sorted({name for lineup in lineups for name in lineup})
        seating = np.repeat([[names.index(name) for name in row] for row in lineups], counts, 0)
        # A generator of their own, so that measuring never alters a run.
        rng = np.random.default_rng([self.seed, *sha256(repr(lineups).encode()).digest()])
        returns = play(
            self.task, [self.find(name) for name in names], seating, rng, opening
        ).returns
        for lineup, part in zip(lineups, np.split(returns, np.cumsum(counts)[:-1]), strict=True):
            self.tallies[lineup] = Tally.of(part.astype(float))

    def dump(self) -> list[dict[str, Any]]:
        return [{"lineup": list(lineup), **asdict(tally)} for lineup, tally in self.tallies.items()]

    def restore(self, dumped: list[dict[str, Any]]) -> None:
        for entry in map(dict, dumped):
            lineup = tuple(entry.pop("lineup"))
            self.tallies[lineup] = Tally(**entry)
