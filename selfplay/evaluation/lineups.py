"""The game between more than two teams, in which each picks a player. Its payoffs are a tensor.

`payoffs` is [players, ..., players, teams], with an axis of players for each team. A solver gives a
mixture for each team, as [teams, players].
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.special import softmax

from selfplay.base.arrays import Array
from selfplay.evaluation.results import Results
from selfplay.evaluation.solvers import log_fixation, stationary

MOST_LINEUPS = 256
TEMPERATURES = np.geomspace(1, 1e-4, 40)  # as shares of the range of the payoffs


def most_players(teams: int) -> int:
    """Of which all line-ups can be played. Their number grows as a power of this."""
    return max(2, int(MOST_LINEUPS ** (1 / teams) + 1e-9))


def payoffs_of(results: Results, players: Sequence[str], games: int, by_wins: bool) -> Array:
    """Shares of the wins or else returns, over `games` for each line-up."""
    teams = len(results.task.teams)
    shares, returns = results.of_lineups(list(product(players, repeat=teams)), games)
    return (shares if by_wins else returns).reshape(*[len(players)] * teams, teams)


def deviations(payoffs: Array, mixtures: Array) -> Array:
    """[teams, players]: what each player earns for a team, if the others keep to `mixtures`."""
    earned = []
    for team in range(len(mixtures)):
        own_first = np.moveaxis(payoffs[..., team], team, 0)
        others = np.delete(mixtures, team, 0)
        earned.append(reduce(np.matmul, others[::-1], own_first))
    return np.array(earned)


def nash_conv(payoffs: Array, mixtures: Array) -> float:
    """What the teams could gain in all, each by changing its player alone."""
    earned = deviations(payoffs, mixtures)
    return float((earned.max(1) - (earned * mixtures).sum(1)).sum())


def uniform(payoffs: Array) -> Array:
    return np.full((payoffs.shape[-1], len(payoffs)), 1 / len(payoffs))


def nash(payoffs: Array) -> Array:
    """The logit equilibrium (McKelvey and Palfrey, 1995), followed from hot to cold.

    It is approximate: the path can be lost at a fold, so the best point on it is kept.
    """
    scaled = payoffs / (np.ptp(payoffs) or 1)
    best = uniform(payoffs)

    def played(values: Array, temperature: float) -> Array:
        return np.asarray(softmax(values.reshape(best.shape) / temperature, 1))

    def surprise(values: Array, temperature: float) -> Array:
        return np.asarray(deviations(scaled, played(values, temperature)).ravel() - values)

    mixtures = best
    for temperature in TEMPERATURES:
        # The values that would give the last mixtures at this temperature are a close start.
        gaps = temperature * np.log(mixtures / mixtures.max(1, keepdims=True) + 1e-300)
        earned = deviations(scaled, mixtures)
        start = np.where(mixtures > 1e-6, earned.max(1, keepdims=True) + gaps, earned)
        values = least_squares(surprise, start.ravel(), method="lm", args=(temperature,)).x
        mixtures = played(values, temperature)
        if nash_conv(scaled, mixtures) < nash_conv(scaled, best):
            best = mixtures
    best = np.where(best > 1e-6, best, 0)
    return np.asarray(best / best.sum(1, keepdims=True))


def alpha_rank(payoffs: Array, alpha: float = 10.0, population: int = 50) -> Array:
    """With a population for each team (Omidshafiei et al., 2019)."""
    teams = payoffs.shape[-1]
    lineups = np.indices(payoffs.shape[:-1]).reshape(teams, -1).T
    by_lineup = payoffs.reshape(-1, teams)
    changed = lineups[:, None] != lineups  # [from, to, teams]
    gain = ((by_lineup - by_lineup[:, None]) * changed).sum(2)
    rates = np.where(changed.sum(2) == 1, log_fixation(alpha * gain, population), -np.inf)
    mass = stationary(rates)
    return np.array([np.bincount(players, mass) for players in lineups.T])


#: By the names of the meta-solvers for two teams.
SOLVERS: dict[str, Callable[..., Array]] = {
    "nash": nash,
    "max-entropy-nash": nash,
    "alpha-rank": alpha_rank,
    "uniform": uniform,
}
