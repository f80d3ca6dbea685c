"""The two plain baselines: tabular Q-learning, and evolution strategies."""

import numpy as np
import pytest
from stored import contents, stop_at

from selfplay import make_task, match
from selfplay.rollouts.rollout import rollout


@pytest.mark.parametrize(("repeated", "rate"), [(False, 0.5), (True, 1 - 0.5**3)])
def test_a_q_update_by_hand(repeated, rate, make_learner, scripted, rng):
    task = make_task("rps", rounds=2)
    settings = {"learning_rate": 0.5, "discount": 0.9, "repeated_updates": repeated}
    learner = make_learner(task, "tabular-q", **settings)
    episodes = rollout(task, [scripted(1), scripted(0)], np.array([[0, 1]]), rng, [0])
    episodes.decisions[0]["policy"][:] = 1 / 3
    learner.learn(episodes.experience(0), 0)
    # Paper wins both rounds, and the second is learnt first.
    expected = np.array([[0, rate * (1 + 0.9 * rate), 0], [0, rate, 0]])
    assert learner.q_values == pytest.approx(expected)


def test_a_table_learns_tic_tac_toe(train):
    assert match(train("tictactoe", "tabular-q", episodes=30_000), "random").score > 0.9


def test_evolution_strategies_learn_a_response(train):
    settings = {"scheme.against": "rps-rock", "scheme.benchmark": False}
    run = train("rps", "es", "fixed", episodes=4000, settings=settings)
    assert match(run, "rps-rock").score > 0.95


@pytest.mark.long
def test_evolution_strategies_learn_tic_tac_toe_by_self_play(train):
    score = match(train("tictactoe", "es", episodes=100_000), "random", games=4000).score
    print(f"score {score:.3f}")
    assert score > 0.7


@pytest.mark.parametrize("agent", ["tabular-q", "es"])
def test_stopping_changes_nothing(agent, train):
    same = {"episodes": 60, "settings": {"agent.games_per_iteration": 10}}
    whole = train("kuhn", agent, out="whole", **same)
    train("kuhn", agent, callbacks=stop_at(30), save_every=0, **same)
    assert contents(train("kuhn", agent, **same).path) == contents(whole.path)
