import numpy as np
import pytest
from scipy.optimize import linprog

from selfplay import SelfplayError, nash_averaging, relative_performance, solve_zero_sum
from selfplay.evaluation.ratings import elo

C = [[0.5, 0.9, 0.2], [0.1, 0.5, 0.7], [0.8, 0.3, 0.5]]
RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def close(expected):
    return pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("table", "log_odds", "mixture", "ratings"),
    [
        (RPS, False, [1 / 3] * 3, 0),
        (RPS[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])], False, [1 / 3, 1 / 3, 1 / 6, 1 / 6], 0),
        (RPS[np.ix_([0, 0, 1, 2], [0, 0, 1, 2])], False, [1 / 6, 1 / 6, 1 / 3, 1 / 3], 0),
        ([[0, 1, 2], [-1, 0, 1], [-2, -1, 0]], False, [1, 0, 0], [0, -1, -2]),
        ([[0, -1, 2], [1, 0, -3], [-2, 3, 0]], False, [1 / 2, 1 / 3, 1 / 6], 0),
        ([[0, 0, 1], [0, 0, -2], [-1, 2, 0]], False, [2 / 3, 1 / 3, 0], 0),
        ([[0.5, 0.75], [0.25, 0.5]], True, [1, 0], [0, -1.098612]),
        (C, True, [0.191228, 0.312876, 0.495896], 0),
        (np.full((4, 4), 0.5), True, [0.25] * 4, 0),
        ([[0.5, 1], [0, 0.5]], True, [1, 0], [0, -23.025851]),
        ([[0]], False, [1], 0),
    ],
)
def test_nash_averaging(table, log_odds, mixture, ratings):
    found = nash_averaging(table, log_odds)
    assert found[0] == close(mixture)
    assert found[1] == close(ratings)


def test_no_equilibrium_of_a_degenerate_table_has_more_entropy(rng):
    for _ in range(300):
        size = rng.integers(2, 12)
        upper = np.triu(rng.integers(-2, 3, (size, size)) * (rng.random((size, size)) < 0.4), 1)
        copies = rng.integers(size, size=size + 2)
        table = (upper - upper.T)[np.ix_(copies, copies)] * 10.0 ** rng.integers(-3, 3)
        mixture, ratings = nash_averaging(table)
        assert ratings.max() <= 1e-6 * np.abs(table).max()
        # Entropy is concave, so it is enough that no other equilibrium lies uphill.
        slope, count = -np.log(mixture + 1e-300), len(table)
        best = linprog(-slope, table, np.zeros(count), np.ones((1, count)), [1])
        assert -best.fun <= slope @ mixture + 1e-4


@pytest.mark.parametrize("table", [C, [[0, 1, 2]], [], [[np.nan]]])
def test_other_tables_are_refused(table):
    with pytest.raises(SelfplayError):
        nash_averaging(table)


def test_zero_sum_solutions():
    row, column, value = solve_zero_sum([[2, -1], [-1, 1]])
    assert [*row, *column, value] == close([0.4, 0.6, 0.4, 0.6, 0.2])
    assert solve_zero_sum(C)[0] == close([2 / 9, 1 / 3, 4 / 9])


def test_relative_performance():
    winrates = (RPS + 1) / 2
    assert relative_performance(winrates[:1, 1:2]) == close([-0.5])
    assert relative_performance(winrates[:, [0, 1, 1]]) == close([0, 0, 1 / 6])
    assert relative_performance([[0.8, 0.3], [0.4, 0.6]]) == close([0.3, 1 / 70])


def test_elo_intervals_cover_the_truth(rng):
    truth, games = np.array([-150.0, 0, 30, 120]), 200 * (1 - np.eye(4))
    expected, covered = 1 / (1 + 10 ** ((truth - truth[:, None]) / 400)), []
    for _ in range(200):
        upper = np.triu(rng.binomial(200, expected) / 200 - 0.5, 1)
        ratings, margins = elo(0.5 + upper - upper.T, games)
        covered.append(np.abs(ratings - truth) <= margins)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)
