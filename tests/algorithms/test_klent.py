from dataclasses import replace

import numpy as np
import pytest
import torch
from toy_games import ExtraTurn

import selfplay
from selfplay import View, make_task
from selfplay.algorithms.common.final_board import final_boards
from selfplay.rollouts.rollout import rollout


def test_it_plays_the_improved_policy(make_learner, rng):
    task = make_task("tictactoe")
    learner = make_learner(task, "klent", opening_moves=0, precision="float32")
    logits, advantages = rng.normal(size=9), rng.normal(0, 0.1, 9)
    with torch.no_grad():
        learner.network.head.weight.zero_()
        learner.network.head.bias[:] = torch.from_numpy(np.hstack([logits, 0.25, advantages]))
    decision = learner.actor(0).begin(np.array([1]), rng)(View.at([task.replay([0])], 1))

    expected = np.exp((advantages + 0.1 * logits) / 0.13) * (np.arange(9) > 0)
    expected /= expected.sum()
    assert decision.policy[0] == pytest.approx(expected, abs=1e-5)
    assert decision.notes["value"][0] == pytest.approx(np.tanh(0.25) + expected @ advantages, 1e-4)


@pytest.fixture
def won_game(scripted, rng):
    """Tic-tac-toe, which seat 0 wins with its third move; each mover expected 0.2."""
    players, lineups = [scripted(0, 3, 1, 4, 2)], np.zeros((1, 2), np.int64)
    experience = rollout(make_task("tictactoe"), players, lineups, rng, [0]).experience(0)
    notes = {"value": np.full(5, 0.2, np.float32), "explored": np.zeros(5, bool)}
    return replace(experience, notes=notes)


def test_returns_change_sign_with_the_mover(make_learner, won_game):
    learner = make_learner(make_task("tictactoe"), "klent", td_lambda=0.5)
    assert learner._returns(won_game) == pytest.approx([0, -0.2, 0.2, -0.6, 1], abs=1e-6)


def test_a_margin_is_part_of_the_result(make_learner, won_game):
    learner = make_learner(make_task("tictactoe"), "klent", td_lambda=1, margin_weight=0.5)
    won_game.episodes.metrics["margin"] = np.array([3.0])
    result = 0.5 + 0.5 * np.tanh(1)
    assert learner._returns(won_game) == pytest.approx(result * np.array([1, -1, 1, -1, 1]))


def test_the_final_board_is_each_seats_last_view(won_game):
    assert np.array_equal(final_boards(won_game), won_game.observations[[4, 3, 4, 3, 4]])


def test_an_extra_turn_keeps_its_sign(train):
    task, settings = make_task(ExtraTurn()), {"agent": {"opening_moves": 0, "reuse": 4}}
    player = selfplay.load(train(task, "klent", episodes=3000, settings=settings))
    assert player.network.infer(task.replay().observation()[None])[1][0, 0] > 0.8


def test_it_learns_hex_through_its_action_values(train):
    def trained(name, **more):
        agent = {"network": {"channels": 16, "depth": 1}, "reuse": 2, **more}
        settings = {"game.size": 5, "agent": agent}
        return train("hex", "klent", episodes=1000, out=name, settings=settings)

    learner, blind = trained("learner"), trained("blind", value_weight=0)
    assert selfplay.match(learner, "random", games=400).score > 0.9
    assert selfplay.match(learner, blind, games=400).score > 0.9
