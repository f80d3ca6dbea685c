"""Every part that steps a game ends it at the same step."""

import numpy as np
import pytest
from toy_games import Endless, Gamble, OneStep

import selfplay
from selfplay import CHANCE, OVER, TRUNCATED, SelfplayError, load, make_task
from selfplay.rollouts.rollout import rollout
from selfplay.search.search import Search, search


def worth_ten(task, states, seats):
    """An evaluator with even priors."""
    priors = np.full((len(states), 2), 0.5, np.float32)
    return priors, np.full((len(states), task.spec.seats), 10, np.float32)


@pytest.mark.parametrize(("max_steps", "frames"), [(1, 1), (4, 2)])
def test_a_position_a_rollout_and_the_exact_tree_end_at_the_limit(max_steps, frames, rng):
    task = make_task(Endless(max_steps=max_steps), frame_stack=frames)
    end = task.replay([0] * max_steps)
    assert (end.player, end.done, end.previous.done) == (TRUNCATED, True, False)
    with pytest.raises(SelfplayError, match="the game is over"):
        end.play(0)
    episodes = rollout(task, [load("random")], np.zeros((2, 1), np.int64), rng)
    assert episodes.lengths.tolist() == [max_steps] * 2
    assert selfplay.exploit("random", task).best_responses == [max_steps]


def test_chance_finishes_the_last_step():
    task = make_task(Gamble())  # of one step
    assert [task.replay(moves).player for moves in ([1], [1, 1])] == [CHANCE, OVER]


@pytest.mark.parametrize(("time", "value"), [(2, 11), (3, 10)])
def test_search_stops_at_the_limit_and_bootstraps(time, value, rng):
    task = make_task(Endless(max_steps=3))
    found = search(task, task.start(1), worth_ten, Search(discount=1), rng, time)
    assert found.values[0, 0] == pytest.approx(value)


@pytest.mark.parametrize(("cut", "value"), [(True, 11), (False, 1)])
def test_search_bootstraps_where_a_game_truncates_itself(cut, value, rng):
    task = make_task(OneStep(cut=cut))
    found = search(task, task.start(1), worth_ten, Search(discount=1), rng)
    assert found.values[0, 0] == pytest.approx(value)


def test_a_searching_players_closing_look_may_be_from_any_seat(rng):
    task = make_task("openspiel:connect_four", max_steps=3)
    seen = rollout(task, [load("mcts:4")], np.zeros((2, 2), np.int64), rng, [0]).experience(0)
    assert seen.closing.sum() == 4
    assert np.isfinite(seen.notes["values"]).all()
