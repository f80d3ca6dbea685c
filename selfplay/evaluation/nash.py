"""Equilibria of zero-sum tables. Every answer is verified before it is returned."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth
from scipy.optimize import OptimizeResult, linprog, minimize
from scipy.special import logsumexp, softmax

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError

TOLERANCE = 1e-6  # on what a deviation may gain, as a share of the largest payoff


def solve_zero_sum(payoffs: ArrayLike) -> tuple[Array, Array, float]:
    """The row mixture, the column mixture and the value, for the row player's `payoffs`."""
    table, scale = _scaled(payoffs)
    rows, columns = table.shape
    solved = _maximise(np.hstack([-table.T, np.ones((columns, 1))]))
    row = _mixture(solved.x[:rows])
    column = _mixture(-solved.ineqlin.marginals)  # the dual solution
    _verify((table @ column).max() - (row @ table).min())
    return row, column, float(row @ table @ column * scale)


def nash_averaging(payoffs: ArrayLike, log_odds: bool = False) -> tuple[Array, Array]:
    """The maximum-entropy equilibrium, and each player's payoff against it (Balduzzi et al., 2018).

    `payoffs` is antisymmetric or, with `log_odds`, a winrate matrix.
    """
    table, scale = _scaled(payoffs)
    if log_odds and table.shape == table.T.shape:
        winrates = table * scale
        if winrates.min() < 0 or np.abs(winrates + winrates.T - 1).max() > TOLERANCE:
            raise SelfplayError("winrates must lie in [0, 1], and W[i, j] + W[j, i] must be 1")
        logs = np.log(winrates.clip(1e-10, 1 - 1e-10))
        table, scale = _scaled(logs - logs.T)
    if table.shape != table.T.shape or np.abs(table + table.T).max() > TOLERANCE:
        raise SelfplayError("Nash averaging needs a square table with A[i, j] = -A[j, i]")
    table = (table - table.T) / 2
    mixture = _maximum_entropy(table)
    _verify((table @ mixture).max())
    return mixture, table @ mixture * scale


def relative_performance(winrates: ArrayLike) -> list[float]:
    """The value to the rows of each leading square block of `winrates`, less a half."""
    table = np.asarray(winrates, float) - 0.5
    return [solve_zero_sum(table[:k, :k])[2] for k in range(1, max(table.shape) + 1)]


def _maximum_entropy(table: Array) -> Array:
    # Some equilibrium gives each player either weight or a strict loss (Tucker). It shows who can
    # be in the support, and on that support the dual of the entropy problem has a minimum.
    size = len(table)
    constraints = np.block(
        [[table, np.zeros((size, 1))], [table - np.eye(size), np.ones((size, 1))]]
    )
    inner = _mixture(_maximise(constraints).x[:size])
    support = inner > -(table @ inner)
    level = orth(table[np.ix_(support, support)], rcond=1e-10).T  # payoffs that must be zero
    if len(level) >= support.sum() - 1:
        return inner  # the only equilibrium
    rows = np.vstack([level, table[np.ix_(~support, support)]])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)

    def dual(prices: Array) -> tuple[float, Array]:
        return logsumexp(-prices @ rows), -rows @ softmax(-prices @ rows)

    prices = np.zeros(len(rows))
    if len(rows):
        bounds = [(None if row < len(level) else 0, None) for row in range(len(rows))]
        options = {"ftol": 0, "gtol": 1e-11, "maxiter": 10_000, "maxcor": 50}
        prices = minimize(dual, prices, jac=True, bounds=bounds, options=options).x
    mixture = np.zeros(size)
    mixture[support] = softmax(-prices @ rows)
    if (table @ mixture).max() > TOLERANCE:  # the search has stalled a little short
        return _nearest_equilibrium(table, mixture)
    return mixture


def _nearest_equilibrium(table: Array, mixture: Array) -> Array:
    """The one whose weights differ from those of `mixture` by least, where they differ most."""
    size = len(table)
    # With t as minus that difference. A mixture sums to one, so it can carry a constant term.
    above = np.eye(size) - mixture[:, None]
    constraints = np.block(
        [[table, np.zeros((size, 1))], [above, np.ones((size, 1))], [-above, np.ones((size, 1))]]
    )
    return _mixture(_maximise(constraints).x[:size])


def _maximise(constraints: Array) -> OptimizeResult:
    """Maximise t over a mixture p, subject to `constraints` @ (p, t) <= 0."""
    size = constraints.shape[1] - 1
    solved = linprog(
        c=[0] * size + [-1],
        A_ub=constraints,
        b_ub=np.zeros(len(constraints)),
        A_eq=[[1] * size + [0]],
        b_eq=[1],
        bounds=[(0, None)] * size + [(None, None)],
        method="highs-ipm" if size > 200 else "highs",  # twice as fast on a large table
    )
    if not solved.success:
        raise ArithmeticError(f"no equilibrium was found: {solved.message}")
    return solved


def _scaled(payoffs: ArrayLike) -> tuple[Array, float]:
    table = np.asarray(payoffs, float)
    if table.ndim != 2 or not table.size or not np.isfinite(table).all():
        raise SelfplayError("payoffs must be a non-empty table of finite numbers")
    scale = float(np.abs(table).max()) or 1.0
    return table / scale, scale


def _mixture(weights: Array) -> Array:
    weights = np.where(weights > 1e-12, weights, 0.0)
    return weights / float(weights.sum())


def _verify(gain: float) -> None:
    if gain > TOLERANCE:
        raise ArithmeticError(
            f"the solver's answer is no equilibrium: a deviation gains {gain:.1e}"
        )
