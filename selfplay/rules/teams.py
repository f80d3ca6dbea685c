"""Who plays with whom. Where a game has no partners, each seat is a team of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError

T = TypeVar("T")
Partition = tuple[tuple[int, ...], ...]  # the seats of each team


@dataclass(frozen=True)
class Teams:
    members: Partition

    @staticmethod
    def of(seats: int, members: Partition = ()) -> "Teams":
        return Teams(members or tuple((seat,) for seat in range(seats)))

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def by_seat(self) -> Array:
        """[seats]: each one's team."""
        team_of = {seat: team for team, seats in enumerate(self.members) for seat in seats}
        return np.array([team_of[seat] for seat in sorted(team_of)])

    @property
    def first_seats(self) -> list[int]:
        return [seats[0] for seats in self.members]

    def partners(self, seat: int) -> tuple[int, ...]:
        """The seats of its team, itself included."""
        return self.members[int(self.by_seat[seat])]

    def seating(self, by_team: Sequence[T]) -> list[T]:
        """One thing for each team, repeated for each seat."""
        return [by_team[team] for team in self.by_seat.tolist()]

    def means(self, by_seat: Array) -> Array:
        """From [games, seats] to [games, teams]."""
        return np.stack([by_seat[:, list(seats)].mean(1) for seats in self.members], 1)

    @cached_property
    def zero_sum_values(self) -> Array:
        """[seat, other]: what the other gets when the seat gets 1. Rivals share the loss evenly."""
        together = self.by_seat[:, None] == self.by_seat
        partners = together.sum(1, keepdims=True)
        rivals = np.maximum(1, len(together) - partners)
        return np.where(together, 1, -partners / rivals).astype(np.float32)


def checked_partition(teams: Sequence[Sequence[int]], seats: int) -> Partition:
    """`teams` in order of their first seats. None at all means that there are no partners."""
    try:
        members = sorted(tuple(sorted(int(seat) for seat in team)) for team in teams)
    except (TypeError, ValueError):
        members = [()]
    listed = sorted(seat for team in members for seat in team)
    if members and not (all(members) and listed == list(range(seats))):
        raise SelfplayError(
            f"teams must list each of the {seats} seats once, as in ((0, 2), (1, 3)); got {teams}"
        )
    return tuple(members)


def partners_in(returns: Array) -> Partition:
    """The teams that `returns` [games, seats] show: seats that win and lose together, always."""
    seats = returns.shape[1]
    ahead = returns > returns.min(1, keepdims=True)
    behind = returns < returns.max(1, keepdims=True)
    # Two seats that never win have equal returns too, and need be no partners.
    is_telling = ahead.any(0) & behind.any(0)
    alike = (returns[:, :, None] == returns[:, None]).all(0) & is_telling | np.eye(
        seats, dtype=bool
    )
    members = tuple(sorted({tuple(np.flatnonzero(row).tolist()) for row in alike}))
    return members if len(members) < seats else ()
