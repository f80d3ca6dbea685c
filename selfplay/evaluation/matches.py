"""Matches: seats alternate, each is reported, and a draw counts half."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import stdtrit

from selfplay.base import storage
from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.engines.player import EnginePlayer
from selfplay.engines.records import Record, writer_for
from selfplay.players.player import Player
from selfplay.players.simple import Exploring
from selfplay.rollouts.episodes import Episodes
from selfplay.rollouts.rollout import rollout_in_threads
from selfplay.rules.outcomes import DRAW, LOSS, WIN
from selfplay.rules.task import Task

Z = 1.959964  # all intervals are 95% ones
BATCH = 2**15  # games in flight at once
SLOW_BATCH = 256  # the same, where each is an environment of its own
MAX_GAMES = 10_000_000


@dataclass(frozen=True)
class Match:
    """Everything is from the first player's side, except `returns`."""

    score: float  # wins plus half the draws, over games
    interval: tuple[float, float]
    games: int
    wins: int
    draws: int
    losses: int
    by_seat: list[float | None]  # None for a seat that it never took
    returns: list[float]  # each player's mean
    return_margin: float  # half the width of the interval round returns[0]
    distinct: int  # games that differ in their moves
    opening_moves: int
    players: list[dict[str, Any]]  # names, search budgets and temperatures
    resignations: int = 0  # by either side


def opening_moves(task: Task, players: Sequence[Player]) -> int:
    """Random first moves, for players that would otherwise repeat one game."""
    if task.spec.has_chance or task.spec.controls:
        return 0
    if not all(player.deterministic for player in players):
        return 0
    return min(4, task.profile.longest // 4)  # few enough to leave the game undecided


def play(
    task: Task, players: Sequence[Player], lineups: Array, rng: Generator, opening: int
) -> Episodes:
    """Games for measuring, in batches of bounded size."""
    for player in players:
        player.check(task)
    searches = any(player.searches for player in players)
    threads = min(torch.get_num_threads(), len(lineups) // 100) if searches else 1
    if any(isinstance(player, EnginePlayer) for player in players):
        threads = 1  # its processes fill the cores, and a failure then ends the match at once
    if opening:
        players = [Exploring(player, opening=(opening, opening)) for player in players]
    most = SLOW_BATCH if task.spec.slow else BATCH
    batches = np.array_split(lineups, math.ceil(len(lineups) / most))
    return Episodes.join([rollout_in_threads(task, players, b, rng, threads) for b in batches])


def play_match(
    task: Task,
    players: Sequence[Player],
    games: int,
    rng: Generator,
    opening: int | None = None,
    only_seat: int | None = None,
    watch: Callable[[list[list[str]], Episodes], None] | None = None,
) -> Match:
    """One player a seat, or two: the first against copies of the second.

    Seats rotate, unless the first player is kept in `only_seat`, or a player fits only its own.
    `watch` gets the names in each game's seats, and the games.
    """
    seats = task.spec.seats
    if len(players) not in (seats, min(2, seats)):
        raise SelfplayError(f"{task.name} has {seats} seat(s), but got {len(players)} player(s)")
    if not 1 <= games <= MAX_GAMES:
        raise SelfplayError(f"games must be from 1 to {MAX_GAMES:,}, got {games}")
    opening = opening_moves(task, players) if opening is None else opening
    if only_seat is None:
        only_seat = _forced_seat(task, players)
    # The first player's seat in each game; the others follow it round the table.
    seat = np.arange(games) % seats if only_seat is None else np.full(games, only_seat)
    lineups = np.minimum((np.arange(seats) - seat[:, None]) % seats, len(players) - 1)
    episodes = play(task, players, lineups, rng, opening)
    if watch:
        watch([[players[index].name for index in row] for row in lineups], episodes)

    returns = episodes.returns.astype(float)
    own_scores = episodes.scores[np.arange(games), seat]
    score = float(own_scores.mean())
    distinct = episodes.distinct()
    evidence = games
    if all(player.deterministic for player in players) and not task.spec.has_chance:
        evidence = episodes.distinct(seat)  # a repeated game tells nothing new
    return Match(
        score=score,
        interval=wilson(score, evidence),
        games=games,
        wins=int((own_scores == WIN).sum()),
        draws=int((own_scores == DRAW).sum()),
        losses=int((own_scores == LOSS).sum()),
        by_seat=[float(own_scores[seat == s].mean()) if s in seat else None for s in range(seats)],
        returns=[float(returns[lineups == index].mean()) for index in range(len(players))],
        return_margin=margin_of_mean(returns[lineups == 0], evidence, task.spec.max_return),
        distinct=distinct,
        opening_moves=opening,
        players=[player.describe() for player in players],
        resignations=len(episodes.resigned),
    )


def _forced_seat(task: Task, players: Sequence[Player]) -> int | None:
    """The first player's seat, where spaces or roles leave it only one."""
    seats_differ = task.coding is not None and not task.coding.alike
    if seats_differ and not all(player.fits_unlike_seats for player in players):
        return 0
    if not task.spec.seats == len(players) == 2:
        return None
    first, second = players
    fitting = [seat for seat in (0, 1) if _fits(first, seat) and _fits(second, 1 - seat)]
    if not fitting:
        raise SelfplayError(f"{first.name} and {second.name} both need the same seat")
    return fitting[0] if len(fitting) == 1 else None


def _fits(player: Player, seat: int) -> bool:
    return not player.seats or seat in player.seats


def write_games(path: Path, task: Task, names: list[list[str]], episodes: Episodes) -> None:
    """As SGF or PGN if that is the file's suffix, and otherwise as a line of JSON each."""
    games = enumerate(zip(names, episodes.games(), episodes.returns.tolist(), strict=True))
    records = (Record(*parts, resigned=episodes.resigned.get(game)) for game, parts in games)
    writer = writer_for(path.suffix, task)
    if writer:
        storage.write(path, lambda file: file.writelines(map(str.encode, writer(records))))
    else:
        storage.write_json_lines(path, "game", (_json_line(task, record) for record in records))


def _json_line(task: Task, record: Record) -> dict[str, Any]:
    line = {"game": task.name, "settings": task.settings, **vars(record)}
    if record.resigned is None:
        del line["resigned"]
    return line


def wilson(score: float, games: int) -> tuple[float, float]:
    """Wilson's interval, which stays honest at 0 and 1. With draws it errs on the wide side."""
    pull = Z * Z / games
    centre = (score + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * score * (1 - score) + pull * pull / 4) / (1 + pull)
    return min(score, max(0.0, centre - margin)), max(score, min(1.0, centre + margin))


def margin_of_mean(returns: Array, games: int, max_return: float) -> float:
    """Half the width of Student's interval, or what a result that never came up could add.

    A few games may all end alike by luck, and their spread would then promise too much.
    """
    unseen_share = 1 - wilson(1.0, games)[0]
    unseen = unseen_share * (max_return + float(np.abs(returns).max()))
    if games < 2:
        return unseen
    error = float(returns.std()) / math.sqrt(games - 1)
    return max(unseen, float(stdtrit(games - 1, 0.975)) * error)
