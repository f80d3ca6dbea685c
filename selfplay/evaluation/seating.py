"""Who sits where in the games of a match."""

from collections.abc import Sequence

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.rules.teams import Teams


def rotations(task: Task, players: Sequence[Player], only_seat: int | None) -> Array:
    """[rotations, seats]: the line-ups that a match goes through, as indices into `players`.

    There is a player for each seat or for each team; or two, the first against copies of the
    second. Teams move round the table together, unless the first player is kept in `only_seat`,
    or a player fits only its own.
    """
    seats = task.spec.seats
    teams = task.teams
    if len(players) not in (seats, len(teams), min(2, seats)):
        counts = " or ".join(map(str, sorted({min(2, seats), len(teams), seats})))
        raise SelfplayError(
            f"{task.name} has {seats} seat(s), but got {len(players)} player(s); give {counts}"
        )
    if only_seat is not None and not 0 <= only_seat < seats:
        raise SelfplayError(f"{task.name} has no seat {only_seat}; seats count from 0")
    if len(teams) == 1:  # partners with nobody to beat
        teams = Teams.of(seats)
    lineups: Array
    if len(players) > len(teams):
        lineups = _by_seat(teams)
    else:
        places = (teams.by_seat - np.arange(len(teams))[:, None]) % len(teams)
        lineups = np.minimum(places, len(players) - 1)
    if only_seat is not None:
        lineups = np.asarray(lineups[lineups[:, only_seat] == 0])
        if not len(lineups):
            raise SelfplayError("with a player for each seat, list them in order and keep seat 0")
        return lineups
    return _fitting(task, players, lineups)


def _by_seat(teams: Teams) -> Array:
    """Each team's players take the next team's seats, if the teams are of one size."""
    if len(set(map(len, teams.members))) > 1:
        return np.arange(len(teams.by_seat))[None]
    members = np.array(teams.members)
    lineups = np.empty((len(teams), members.size), np.int64)
    for shift, lineup in enumerate(lineups):
        lineup[np.roll(members, -shift, 0)] = members
    return lineups


def _fitting(task: Task, players: Sequence[Player], lineups: Array) -> Array:
    """Those that spaces and roles allow."""
    seats_differ = task.coding is not None and not task.coding.alike
    if seats_differ and not all(player.fits_unlike_seats for player in players):
        return lineups[:1]
    fits = [
        all(_fits(players[index], seat) for seat, index in enumerate(lineup)) for lineup in lineups
    ]
    if not any(fits):
        names = " and ".join(player.name for player in players)
        raise SelfplayError(f"{names} both need the same seat")
    return lineups[fits]


def _fits(player: Player, seat: int) -> bool:
    return not player.seats or seat in player.seats
