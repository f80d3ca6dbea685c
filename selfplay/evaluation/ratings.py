"""From a table of results to a ranking: Nash averaging and Elo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.matches import Z
from selfplay.evaluation.nash import nash_averaging
from selfplay.evaluation.results import Results

ROUNDING = 0.021  # by which opposite cells of a given table may disagree, as a share
ELO_PER_LOGIT = 400 / np.log(10)


@dataclass(frozen=True)
class Ranking:
    """From a given table, whatever that does not determine is NaN."""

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


def ranking_of_table(players: Sequence[str], table: Array, games: int | None) -> Ranking:
    """`table` holds winrates, as shares or percentages, or zero-sum payoffs.

    A NaN is filled from the cell opposite. Without the `games` of each pair nothing is smoothed,
    and Elo has no interval.
    """
    if table.shape != (len(players), len(players)):
        raise SelfplayError(f"a table for {len(players)} players cannot have shape {table.shape}")
    sums, known = table + table.T, table[~np.isnan(table)]
    if np.isnan(sums).all():  # one triangle, without its diagonal
        total = 1 if known.size and known.min() >= 0 and known.max() <= 1 else math.nan
    else:
        apart = sums[~np.eye(len(table), dtype=bool)]
        middle = np.nanmedian(sums if np.isnan(apart).all() else apart)
        total = min((0, 1, 100), key=lambda total: abs(total - middle))
    if math.isnan(total):
        raise SelfplayError("fill the diagonal: with 0.5 for winrates, or 0 for payoffs")
    table = np.where(np.isnan(table), total - table.T, table)
    diagonal = np.diagonal(table)
    np.fill_diagonal(table, np.where(np.isnan(diagonal) | (diagonal == 0), total / 2, diagonal))
    slack = ROUNDING * (total or np.nanmax(np.abs(table)))
    wrong = ~(np.abs(table + table.T - total) <= slack) | (total > 0) & (table < 0)
    for row, column in np.argwhere(wrong)[:1]:
        pair, cells = (
            f"{players[row]} against {players[column]}",
            table[[row, column], [column, row]],
        )
        if np.isnan(cells).all():
            raise SelfplayError(f"the table has no result for {pair}")
        raise SelfplayError(
            f"{pair} is {cells[0]:g} and the reverse is {cells[1]:g}; winrates must be shares that "
            "add up to 1 (a draw counts half), and payoffs must add up to 0"
        )
    lead, unknown = (table - table.T) / 2, np.full(table.shape, np.nan)
    if not total:
        return Ranking(list(players), unknown, lead, *nash_averaging(lead), unknown[0], unknown[0])
    winrates, counts = 0.5 + lead / total, (games or 10**6) * (1 - np.eye(len(table)))
    nash = nash_averaging(smoothed(winrates, counts) if games else winrates, log_odds=True)
    ratings, margins = elo(winrates, counts)
    return Ranking(
        list(players), winrates, unknown, *nash, ratings, margins if games else unknown[0]
    )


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
