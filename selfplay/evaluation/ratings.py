"""From a table of results to a ranking: Nash averaging and Elo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.evaluation import lineups
from selfplay.evaluation.intervals import Z
from selfplay.evaluation.nash import nash_averaging
from selfplay.evaluation.results import Results
from selfplay.rules.task import Task

ROUNDING = 0.021  # by which opposite cells of a given table may disagree, as a share
COUNTLESS = 10**6  # games, for a table that gives none: too many for smoothing to matter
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


def can_rank(task: Task) -> bool:
    return task.contest and len(task.teams) > 1


def ranking(
    results: Results, players: Sequence[str], games: int, over_lineups: bool = True
) -> Ranking:
    """Rank `players`, first playing any pair that lacks its `games`.

    Among more than two teams, the Nash weights are those `over_lineups` or else, which takes no
    more games, those of the table of pairs.
    """
    task = results.task
    if not can_rank(task):
        raise SelfplayError(
            f"ranking needs rivals, as with zero-sum rewards or a constant sum, unlike {task.name}"
        )
    table = results.table(players, players, games)
    ratings, margins = elo(table.winrates, table.games)
    if len(task.teams) > 2 and over_lineups:
        nash, nash_ratings = _nash_over_lineups(results, players, ratings, games)
    elif task.by_wins:
        nash, nash_ratings = nash_averaging(smoothed(table.winrates, table.games), log_odds=True)
    else:
        nash, nash_ratings = nash_averaging(table.returns)
    return Ranking(
        list(players), table.winrates, table.returns, nash, nash_ratings, ratings, margins
    )


def _nash_over_lineups(
    results: Results, players: Sequence[str], ratings: Array, games: int
) -> tuple[Array, Array]:
    """Weights and payoffs, averaged over the teams. Only the best rated can take part, if many."""
    teams = len(results.task.teams)
    best = np.sort(np.argsort(-ratings)[: lineups.most_players(teams)])
    each = max(1, games // (2 * teams))  # as in the table of pairs, whose games count again
    payoffs = lineups.payoffs_of(results, [players[at] for at in best], each, results.task.by_wins)
    mixtures = lineups.nash(payoffs)
    earned = lineups.deviations(payoffs, mixtures)
    weights = np.zeros(len(players))
    weights[best] = mixtures.mean(0)
    gains = np.full(len(players), np.nan)
    gains[best] = (earned - (earned * mixtures).sum(1, keepdims=True)).mean(0)
    return weights, gains


def ranking_of_table(players: Sequence[str], table: Array, games: int | None) -> Ranking:
    """`table` holds winrates, as shares or percentages, or zero-sum payoffs.

    A NaN is filled from the cell opposite. Without the `games` of each pair nothing is smoothed,
    and Elo has no interval.
    """
    if table.shape != (len(players), len(players)):
        raise SelfplayError(f"a table for {len(players)} players cannot have shape {table.shape}")
    total = _pair_total(table)
    table = _filled(table, total)
    _check_pairs(players, table, total)
    lead = (table - table.T) / 2
    no_table = np.full(table.shape, np.nan)
    no_column = np.full(len(table), np.nan)
    if total == 0:
        nash, nash_ratings = nash_averaging(lead)
        return Ranking(list(players), no_table, lead, nash, nash_ratings, no_column, no_column)

    winrates = np.clip(0.5 + lead / total, 0, 1)
    counts = (games or COUNTLESS) * (1 - np.eye(len(table)))
    rated = smoothed(winrates, counts) if games else winrates
    nash, nash_ratings = nash_averaging(rated, log_odds=True)
    ratings, margins = elo(winrates, counts)
    if not games:
        margins = no_column
    return Ranking(list(players), winrates, no_table, nash, nash_ratings, ratings, margins)


def _pair_total(table: Array) -> float:
    """What opposite cells add up to: 0 for payoffs, 1 for shares, or else games or percent."""
    sums = table + table.T
    if np.isnan(sums).all():  # one triangle, without its diagonal
        known = table[~np.isnan(table)]
        if known.size and known.min() >= 0 and known.max() <= 1:
            return 1
        raise SelfplayError("fill the diagonal: with 0.5 for winrates, or 0 for payoffs")
    off_diagonal = sums[~np.eye(len(table), dtype=bool)]
    is_triangle = np.isnan(off_diagonal).all()
    typical = float(np.nanmedian(sums if is_triangle else off_diagonal))
    could_be_winrates = np.nanmin(table) >= 0 and 0 < np.nanmax(table) <= 100
    if is_triangle and typical == 0 and could_be_winrates:
        raise SelfplayError(
            "one triangle with 0 on the diagonal could be winrates or payoffs; for winrates put a "
            "half (0.5 or 50) there, and for payoffs fill the other triangle"
        )
    if np.nanmin(table) < 0:
        return 0
    return 100 if abs(typical - 100) <= 100 * ROUNDING else round(typical)


def _filled(table: Array, total: float) -> Array:
    """Blank cells follow from their opposites, and a blank or zero diagonal means level."""
    table = np.where(np.isnan(table), total - table.T, table)
    diagonal = np.diagonal(table)
    np.fill_diagonal(table, np.where(np.isnan(diagonal) | (diagonal == 0), total / 2, diagonal))
    return table


def _check_pairs(players: Sequence[str], table: Array, total: float) -> None:
    slack = ROUNDING * (total or np.nanmax(np.abs(table)))
    fine = np.abs(table + table.T - total) <= slack  # never where there is a NaN
    if total > 0:
        fine &= table >= 0
    if fine.all():
        return
    row, column = np.argwhere(~fine)[0]
    pair = f"{players[row]} against {players[column]}"
    cells = table[[row, column], [column, row]]
    if np.isnan(cells).all():
        raise SelfplayError(f"the table has no result for {pair}")
    raise SelfplayError(
        f"{pair} is {cells[0]:g} and the reverse is {cells[1]:g}; winrates must be shares that "
        "add up to 1 (a draw counts half), and payoffs must add up to 0"
    )


def smoothed(winrates: Array, games: Array) -> Array:
    """With one draw added to each pairing, so that an unbeaten player's odds are finite."""
    return np.asarray((winrates * games + 0.5) / (games + 1))


def elo(winrates: Array, games: Array) -> tuple[Array, Array]:
    """Bradley-Terry ratings on the Elo scale, and their margins from the likelihood's curvature."""
    ratings, covariance = _bradley_terry(winrates, games)
    return ratings, Z * np.sqrt(np.diag(covariance))


def elo_gain(winrates: Array, games: Array) -> tuple[float, float]:
    """The last player's rating less the first's, and its margin. Their errors are correlated."""
    ratings, covariance = _bradley_terry(winrates, games)
    variance = covariance[0, 0] + covariance[-1, -1] - 2 * covariance[0, -1]
    return float(ratings[-1] - ratings[0]), float(Z * np.sqrt(variance))


def _bradley_terry(winrates: Array, games: Array) -> tuple[Array, Array]:
    """Ratings with a mean of zero, and their covariance."""
    counts = np.where(games > 0, games + 1, 0)
    points = (smoothed(winrates, games) * counts).sum(1)
    strengths = np.zeros(len(games))
    # Only differences can be known, so all is worked out in a basis of those.
    differences = helmert(len(games))
    for _ in range(200):
        expected = expit(strengths[:, None] - strengths)
        weights = counts * expected * expected.T
        curvature = differences @ (np.diag(weights.sum(1)) - weights) @ differences.T
        covariance = differences.T @ np.linalg.pinv(curvature, hermitian=True) @ differences
        step = covariance @ (points - (counts * expected).sum(1))
        strengths += step / max(1.0, np.abs(step).max())  # Newton's method, damped
        if np.abs(step).max() < 1e-7:
            break
    return strengths * ELO_PER_LOGIT, covariance * ELO_PER_LOGIT**2
