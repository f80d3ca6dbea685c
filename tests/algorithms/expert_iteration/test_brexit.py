from collections import Counter

import numpy as np
import pytest
import torch

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.algorithms.expert_iteration.brexit import combined, learnt_model, with_opponent
from selfplay.rollouts.rollout import rollout
from selfplay.schemes.fixed import Fixed
from selfplay.search.evaluators import Playouts

TASK = make_task("tictactoe")


def leftmost(observation, legal):
    return legal[0]


def test_the_loss_is_own_over_the_root_of_the_opponents_plus_that():
    own, opponent = torch.tensor(3.0, requires_grad=True), torch.tensor(4.0, requires_grad=True)
    (loss := combined(own, opponent)).backward()
    assert (loss.item(), own.grad.item(), opponent.grad.item()) == (5.5, 0.5, 1)


def test_the_model_supplies_priors_only_where_the_opponent_moves(rng):
    states = np.concatenate([TASK.replay([4]).state, TASK.replay([4, 0]).state])
    evaluate = with_opponent(Playouts(rng), 0, lambda view: np.eye(9)[[8]])
    theirs, ours = evaluate(TASK, states, np.array([1, 0]))[0]
    assert theirs[8] == pytest.approx(1, abs=1e-4)
    assert np.count_nonzero(theirs) == 8
    assert ours.max() < 0.2


def test_a_true_model_shows_the_search_what_the_opponent_will_allow(make_learner, rng):
    def first_value(**settings):
        learner = make_learner(TASK, "exit", opening_moves=0, random_moves=0, **settings)
        episodes = rollout(
            TASK, [learner.actor(0), load(leftmost)], np.tile([0, 1], (20, 1)), rng, [0]
        )
        seen = episodes.experience(0)
        return seen.notes["values"][seen.time == 2, 0].mean()

    assert first_value(use_true_agent_models_in_mcts=True) > first_value() + 0.1


@pytest.mark.parametrize("model", ["learnt", pytest.param("true", marks=pytest.mark.long)])
def test_brexit_learns_its_opponent_and_beats_it(model, train):
    key = {"learnt": "use_learnt_opponent_models_in_mcts", "true": "use_true_agent_models_in_mcts"}
    settings = {"agent": {"use_agent_modelling": True, key[model]: True, "mcts_budget": 16}}
    player = load(train(TASK, "exit", Fixed(opponents=leftmost), episodes=1200, settings=settings))
    assert selfplay.match(player.using(temperature=0), leftmost, games=2).score == 1
    states, seats = (
        np.concatenate([TASK.replay([move]).state for move in range(9)]),
        np.ones(9, int),
    )
    view = selfplay.View(seats, seats, *TASK.observe(states, seats))
    assert Counter(learnt_model(player.network, view).argmax(1).tolist()) == {0: 8, 1: 1}


def test_both_kinds_of_model_at_once_are_refused(make_learner):
    both = {"use_true_agent_models_in_mcts": True, "use_learnt_opponent_models_in_mcts": True}
    with pytest.raises(SelfplayError, match="not both"):
        make_learner(TASK, "exit", use_agent_modelling=True, **both)
