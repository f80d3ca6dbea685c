import numpy as np
import pytest

from selfplay import make_task
from selfplay.search.search import Search, search

GO = make_task("go", size=5)
PASS = 25


def believing(value, pass_prior):
    """An evaluator that gives seat 0 this value everywhere."""

    def evaluate(task, states, seats):
        legal = task.observe(states, seats)[1]
        priors = legal * (1 - pass_prior) / (legal.sum(1, keepdims=True) - 1)
        priors[:, PASS] = pass_prior
        return priors.astype(np.float32), np.tile(np.float32([value, -value]), (len(states), 1))

    return evaluate


@pytest.mark.parametrize(
    ("concede", "value", "pass_prior", "passes"),
    [
        (True, -0.5, 0.9, True),
        (False, -0.5, 0.9, False),
        (True, 0.5, 0.9, False),  # it has dead stones to capture first
        (True, -0.5, 0.3, False),
    ],
)
def test_a_pass_that_loses_is_played_only_if_nothing_is_left_to_gain(
    concede, value, pass_prior, passes, rng
):
    behind_by_the_komi = GO.replay([12, 6, 18, PASS, PASS - 1, 8]).state
    settings = Search(simulations=20, concede=concede, skip_refuted=True)
    found = search(GO, behind_by_the_komi, believing(value, pass_prior), settings, rng)
    assert (found.actions[0] == PASS) == (found.policy[0].argmax() == PASS) == passes


def test_a_favourite_that_is_proven_to_lose_gets_no_more_simulations(rng):
    position = GO.replay([12, 6, 18, PASS])  # Black is behind, and a pass would end the game
    found = search(
        GO,
        position.state,
        believing(-0.5, 0.99),
        Search(simulations=50, skip_refuted=True),
        rng,
        lines=True,
    )
    passing = next(line for line in found.lines[0] if line.action == PASS)
    assert passing.proven and passing.visits == 1
    assert passing.prior == pytest.approx(0.99)
