"""From a table of results to a ranking: Nash averaging and Elo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from selfplay.arrays import Array
from selfplay.errors import SelfplayError
from selfplay.evaluation.matches import Z
from selfplay.evaluation.nash import nash_averaging
from selfplay.evaluation.results import Results

ELO_PER_LOGIT = 400 / np.log(10)


@dataclass(frozen=True)
class Ranking:
    players: list[str]
    winrates: Array  # [players, players]: the row's against the column
    returns: Array  # [players, players]: the row's mean against the column
    nash: Array  # the maximum-entropy equilibrium
    nash_ratings: Array  # payoffs against it: log-odds, or returns where stakes vary
    elo: Array  # with mean zero
    elo_margin: Array  # half the width of each interval


def ranking(results: Results, players: Sequence[str], games: int) -> Ranking:
    """Rank `players`, first playing any pair that lacks its `games`."""
    task = results.task
    if not task.spec.duel:
        raise SelfplayError(f"ranking needs two seats and zero-sum rewards, unlike {task.name}")
    table = results.table(players, players, games)
    if task.spec.win_draw_loss:
        nash, ratings = nash_averaging(smoothed(table.winrates, table.games), log_odds=True)
    else:  # a poker player can win most hands and still lose money
        nash, ratings = nash_averaging(table.returns)
    rated = elo(table.winrates, table.games)
    return Ranking(list(players), table.winrates, table.returns, nash, ratings, *rated)


def smoothed(winrates: Array, games: Array) -> Array:
    """With one draw added to each pairing, so that an unbeaten player's odds are finite."""
    return np.asarray((winrates * games + 0.5) / (games + 1))


def elo(winrates: Array, games: Array) -> tuple[Array, Array]:
    """Bradley-Terry ratings on the Elo scale, and their margins from the likelihood's curvature."""
    counts = (games + 1) * (games > 0)
    points, strengths = (smoothed(winrates, games) * counts).sum(1), np.zeros(len(games))
    for _ in range(200):
        expected = expit(strengths[:, None] - strengths)
        weights = counts * expected * (1 - expected)
        covariance = np.linalg.pinv(np.diag(weights.sum(1)) - weights, 1e-11, hermitian=True)
        step = covariance @ (points - (counts * expected).sum(1))
        strengths += step / max(1.0, np.abs(step).max())  # Newton's method, damped
        if np.abs(step).max() < 1e-9:
            break
    return strengths * ELO_PER_LOGIT, Z * np.sqrt(np.diag(covariance)) * ELO_PER_LOGIT
