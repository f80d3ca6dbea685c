"""`balance`: whether a game is fair, and how long it lasts, at several strengths of play."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from selfplay.adapters.make import GameLike
from selfplay.api.arguments import checked_task, seeded_generator
from selfplay.base import remote
from selfplay.base.arrays import Array, Generator
from selfplay.base.calls import with_checked_numbers
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.intervals import margin_of_mean, wilson
from selfplay.evaluation.matches import MAX_GAMES, opening_moves, play
from selfplay.players.player import Player
from selfplay.rules.outcomes import DRAW
from selfplay.rules.task import Task
from selfplay.store.loading import PlayerLike, load, run_of

Estimate = tuple[float, float, float]  # a value, and the ends of its interval


@dataclass(frozen=True)
class Strength:
    """One player's games against itself. Lists have an entry for each team."""

    player: str
    shares: list[Estimate]  # of the wins
    returns: list[Estimate]
    draws: Estimate
    length: Estimate  # in steps
    usual_lengths: tuple[int, int]  # between which nine games in ten lie
    favoured: int | None  # the team that is ahead beyond doubt, if one is


@dataclass(frozen=True)
class Balance:
    teams: list[list[int]]
    games: int  # at each strength
    strengths: list[Strength]


@with_checked_numbers
def balance(
    *players: PlayerLike, task: GameLike = None, games: int = 2000, seed: int = 0
) -> Balance:
    """Each player plays itself. A lone run brings random play and two checkpoints along."""
    if not 2 <= games <= MAX_GAMES:
        raise SelfplayError(f"games must be from 2 to {MAX_GAMES:,}, got {games}")
    loaded = [load(player) for player in with_weaker(players)]
    task = checked_task(task, loaded)
    rng = seeded_generator(seed)
    strengths = [_strength(task, player, games, rng) for player in loaded]
    return Balance([list(seats) for seats in task.teams.members], games, strengths)


def with_weaker(players: Sequence[PlayerLike]) -> list[PlayerLike]:
    if not players:
        return ["random"]
    only = players[0]
    if len(players) > 1 or isinstance(only, Player) or callable(only):
        return list(players)
    if not Path(remote.local(only)).is_dir():
        return list(players)
    past = list(run_of(only).checkpoints.values())[:-1]
    first_and_middle = dict.fromkeys([past[0], past[len(past) // 2]]) if past else {}
    return ["random", *first_and_middle, only]


def _strength(task: Task, player: Player, games: int, rng: Generator) -> Strength:
    teams = task.teams
    lineups = np.zeros((games, task.spec.seats), np.int64)
    episodes = play(task, [player], lineups, rng, opening_moves(task, [player]))
    is_fixed = player.deterministic and not task.spec.has_chance
    evidence = episodes.distinct() if is_fixed else games  # a repeated game tells nothing new

    def share(values: Array) -> Estimate:
        return float(values.mean()), *wilson(float(values.mean()), evidence)

    def mean(values: Array, largest: float) -> Estimate:
        centre = float(values.mean())
        margin = margin_of_mean(values - centre, evidence, largest)
        return centre, centre - margin, centre + margin

    by_team = teams.means(episodes.returns.astype(float))
    shares = [share(episodes.shares[:, seat]) for seat in teams.first_seats]
    returns = [mean(column, task.spec.max_return) for column in by_team.T]
    judged = shares if task.by_wins else returns
    even = np.mean([value for value, _, _ in judged])
    best = max(range(len(teams)), key=lambda team: judged[team][0])
    shortest, longest = np.quantile(episodes.lengths, [0.05, 0.95], method="nearest").tolist()
    return Strength(
        player=player.name,
        shares=shares,
        returns=returns,
        draws=share((episodes.scores == DRAW).all(1)),
        length=mean(episodes.lengths, 0),
        usual_lengths=(shortest, longest),
        favoured=best if judged[best][1] > even else None,
    )
