import numpy as np
import pytest
from toy_games import OneStep, ThreeSeats

import selfplay
from selfplay import Spec, make_task
from selfplay.pictures import showing
from selfplay.rules.outcomes import scores


@pytest.mark.parametrize(
    ("returns", "expected"),
    [
        ([1, -1], [1, 0]),
        ([0, 0], [0.5, 0.5]),
        ([3, 7], [0, 1]),
        ([5, 5], [0.5, 0.5]),
        ([1, 0, -1], [1, 0, 0]),
        ([1, 1, -2], [1, 1, 0]),
        ([1, -1, 1, -1], [1, 0, 1, 0]),
    ],
)
def test_the_highest_returns_win_unless_all_are_level(returns, expected):
    assert scores(np.array([returns])).tolist() == [expected]


def test_scores_follow_neither_units_nor_the_order_of_seats(rng):
    returns = rng.integers(-2, 3, (200, 4))
    order = rng.permutation(4)
    assert np.array_equal(scores(3 * returns[:, order] + 10), scores(returns)[:, order])


def test_a_lone_seat_wins_only_a_game_that_can_be_lost():
    puzzle = Spec((1,), 2, 1, seats=1, zero_sum=False)
    assert scores(np.array([[1], [0], [-1]]), puzzle).ravel().tolist() == [1, 0.5, 0]
    match = selfplay.match("random", task=make_task(OneStep()), games=4)
    assert (match.wins, match.losses, match.returns) == (0, 0, [1])


def test_the_page_and_the_film_name_the_winner_by_the_same_rule():
    task = make_task(ThreeSeats())
    said = [showing.result(task.replay(moves), list("ABC")) for moves in ([1, 1, 1], [0, 1, 0])]
    assert said == ["A draw", "B wins 1"]
