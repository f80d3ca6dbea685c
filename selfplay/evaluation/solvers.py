"""Meta-solvers: plain functions from the row player's payoffs to a mixture for each side.

A solver may give one mixture, for both sides. Its keyword parameters are its settings, which are
converted by their annotations.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from selfplay.base import registry
from selfplay.base.arrays import Array, kernel
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import settings_model
from selfplay.evaluation.nash import nash_averaging, solve_zero_sum

Solver = Callable[[Array], tuple[Array, Array]]
MAX_PROFILES = 1600


def nash(payoffs: Array) -> tuple[Array, Array]:
    """An equilibrium, by linear programming."""
    return solve_zero_sum(payoffs)[:2]


def uniform(payoffs: Array) -> tuple[Array, Array]:
    """Everyone alike, which makes PSRO fictitious play."""
    rows, columns = payoffs.shape
    return np.full(rows, 1 / rows), np.full(columns, 1 / columns)


def max_entropy_nash(payoffs: Array) -> tuple[Array, Array]:
    """The equilibrium that is spread most widely, so that copies share their weight."""
    rows, columns = payoffs.shape
    if _symmetric(payoffs):
        mixture = nash_averaging((payoffs - payoffs.T) / 2)[0]
        return mixture, mixture
    # Less its value, the table embeds in a symmetric game whose equilibria are the two sides'
    # mixtures at any two weights. Entropy is then greatest where each side's is.
    table = payoffs - solve_zero_sum(payoffs)[2]
    game = np.block([[np.zeros((rows, rows)), table], [-table.T, np.zeros((columns, columns))]])
    row, column = np.split(nash_averaging(game)[0], [rows])
    return row / row.sum(), column / column.sum()


def fictitious_play(payoffs: Array, iterations: int = 20_000) -> tuple[Array, Array]:
    """Each side's average over its best replies to the other's average so far."""
    counts = _fictitious(np.ascontiguousarray(payoffs, float), iterations)
    return counts[0] / counts[0].sum(), counts[1] / counts[1].sum()


@kernel
def _fictitious(payoffs: Array, iterations: int) -> tuple[Array, Array]:
    """How often each row and each column was the best reply."""
    rows = np.zeros(payoffs.shape[0])
    columns = np.zeros(payoffs.shape[1])
    earned = np.zeros_like(rows)  # by each row, against the columns so far
    conceded = np.zeros_like(columns)
    for _ in range(iterations):
        row = earned.argmax()
        column = conceded.argmin()
        rows[row] += 1
        columns[column] += 1
        for at in range(len(rows)):
            earned[at] += payoffs[at, column]
        for at in range(len(columns)):
            conceded[at] += payoffs[row, at]
    return rows, columns


def replicator(
    payoffs: Array, iterations: int = 20_000, step: float = 0.005, exploration: float = 1e-6
) -> tuple[Array, Array]:
    """Projected replicator dynamics (Lanctot et al., 2017), averaged over time."""

    def evolved(mixture: Array, fitness: Array) -> Array:
        grown = np.maximum(mixture + step * mixture * (fitness - fitness @ mixture), exploration)
        return np.asarray(grown / grown.sum())

    row, column = uniform(payoffs)
    row_total = np.zeros_like(row)
    column_total = np.zeros_like(column)
    for _ in range(iterations):
        row, column = evolved(row, payoffs @ column), evolved(column, -row @ payoffs)
        row_total += row
        column_total += column
    return row_total / iterations, column_total / iterations


def alpha_rank(payoffs: Array, alpha: float = 10.0, population: int = 50) -> tuple[Array, Array]:
    """Where evolution spends its time (Omidshafiei et al., 2019); one population if symmetric."""
    rows, columns = payoffs.shape
    if _symmetric(payoffs):
        mixture = stationary(log_fixation(alpha * (payoffs.T - payoffs), population))
        return mixture, mixture
    if payoffs.size > MAX_PROFILES:
        raise SelfplayError(
            f"alpha-rank over unlike seats takes at most {MAX_PROFILES:,} pairings, and this table "
            f"has {payoffs.size:,}; use another meta_solver"
        )
    row, column = np.indices(payoffs.shape).reshape(2, -1)
    same_row = row[:, None] == row
    same_column = column[:, None] == column
    rise = payoffs.ravel() - payoffs.ravel()[:, None]  # [from, to]
    logs = log_fixation(alpha * np.where(same_column, rise, -rise), population)
    joint = stationary(np.where(same_row ^ same_column, logs, -np.inf)).reshape(rows, columns)
    return joint.sum(1), joint.sum(0)


def _symmetric(payoffs: Array) -> bool:
    """Whether both sides face the same game: opposite cells have a constant sum."""
    rows, columns = payoffs.shape
    return bool(rows == columns and np.ptp(payoffs + payoffs.T) < 1e-9)


def log_fixation(gain: Array, population: int) -> Array:
    """Of (1 - exp(-gain)) / (1 - exp(-population * gain)): the chance that a mutant takes over."""
    size = np.maximum(np.abs(gain), 1e-12)
    ratio = np.expm1(-size) / np.expm1(-population * size)
    return np.asarray(np.log(ratio) + (population - 1) * np.minimum(gain, 0))


def stationary(log_rates: Array) -> Array:
    """By state elimination (Grassmann et al., 1985), which never subtracts, so tiny rates count."""
    rates = np.exp(np.maximum(log_rates, -200)) * np.isfinite(log_rates)
    for last in range(len(rates) - 1, 0, -1):
        rates[:last, last] /= rates[last, :last].sum()
        rates[:last, :last] += np.outer(rates[:last, last], rates[last, :last])
    mass = np.ones(len(rates))
    for state in range(1, len(rates)):
        mass[state] = mass[:state] @ rates[:state, state]
        mass[: state + 1] /= mass[: state + 1].sum()
    return mass


def solver(name: registry.Named, settings: Mapping[str, Any]) -> Solver:
    """The named function with its settings, and with its answers checked."""
    function = name.target or registry.find("solver", name)
    name.target = function  # a resumed run may not import what its manifest names, so keep it
    if not callable(function):
        raise SelfplayError(f"{name} is no meta-solver: it must be a function of the payoffs")
    keywords = dict(settings_model(function).parse(settings, str(name)))

    def solve(payoffs: Array) -> tuple[Array, Array]:
        answer = function(payoffs.copy(), **keywords)
        two = isinstance(answer, tuple | list) and len(answer) > 1 and np.ndim(answer[0])
        sides = answer[:2] if two else (answer, answer)
        row, column = (np.asarray(side, float).ravel() for side in sides)
        for mixture, size in zip((row, column), payoffs.shape, strict=True):
            if len(mixture) != size or not _is_distribution(mixture):
                raise SelfplayError(
                    f"the meta-solver {name} must give {size} probabilities that add up to 1 for "
                    f"a table of shape {payoffs.shape}, but gave {np.round(mixture, 3)}"
                )
        return row.clip(0), column.clip(0)

    return solve


def _is_distribution(mixture: Array) -> bool:
    return bool(mixture.min() > -1e-6 and abs(mixture.sum() - 1) < 1e-4)
