"""Matrix games and the Coin Game, and what they added to rollouts: metrics, outcomes and noise."""

import pickle

import numpy as np
import pytest

from selfplay import SelfplayError, make_task
from selfplay.checks.games import check_game
from selfplay.games.coin import Coin
from selfplay.games.matrix import PrisonersDilemma
from selfplay.players.simple import RandomPlayer
from selfplay.rollouts.episodes import Episodes
from selfplay.rollouts.rollout import rollout
from selfplay.rules.task import CHANCE, TRUNCATED

RIGHT, LEFT, DOWN, UP = range(4)
RED, BLUE = range(2)


def random_games(task, games, seed=0, **options):
    lineups = np.zeros((games, task.spec.seats), np.int64)
    return rollout(task, [RandomPlayer()], lineups, np.random.default_rng(seed), **options)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ipd", [-1, -1, -3, 0, 0, -3, -2, -2]),
        ("matching-pennies", [1, -1, -1, 1, -1, 1, 1, -1]),
        ("stag-hunt", [3, 3, 0, 2, 2, 0, 1, 1]),
        ("chicken", [0, 0, -1, 1, 1, -1, -10, -10]),
        ("asymmetric-chicken", [2, 0, -1, 1, 2.5, -1, -10, -10]),
        ("bos", [3, 2, 0, 0, 0, 0, 2, 3]),
        ("asymmetric-bos", [4, 1, 0, 0, 0, 0, 2, 2]),
        ("bos-pd", [3.5, 1, 0, 0, -3, 2, 0, 0, 1, 3, -3, 2, 2, -3, 2, -3, -1, -1]),
    ],
)
def test_payoffs_and_observations(name, cells):
    task = make_task(name, compiled=False)
    count = task.spec.actions
    after = [task.replay([divmod(joint, count)]) for joint in range(count**2)]
    assert [paid for position in after for paid in position.returns] == cells
    for seat in 0, 1:
        seen = [position.observation(seat) for position in [*after, task.replay()]]
        assert np.array_equal(seen, np.eye(count**2 + 1))
    assert task.spec.zero_sum == (name == "matching-pennies")


def test_egocentric_seats_see_their_own_action_first():
    position = make_task("bos-pd", egocentric=True, compiled=False).replay([(0, 2)])
    assert [position.observation(seat).argmax() for seat in (0, 1)] == [2, 6]


def test_a_matrix_game_reports_its_joint_actions(scripted, rng):
    task, players = make_task("ipd"), [scripted(0, 0, 1), scripted(0, 1, 1, 1, 0)]
    episodes = rollout(task, players, np.array([[0, 1]]), rng)
    shares = {name: 20 * float(share[0]) for name, share in episodes.metrics.items()}
    assert shares == pytest.approx({"CC": 1, "CD": 1, "DC": 16, "DD": 2})
    end = task.replay(episodes.games()[0])
    assert (end.player, len(end.moves)) == (TRUNCATED, 20)
    assert "defect (+0)" in task.text(end.state, 0) and task.action_name(0, 0) == "cooperate"


@pytest.mark.parametrize(
    ("game", "settings"),
    [(PrisonersDilemma, {}), (Coin, {}), (Coin, {"asymmetric": True, "both_take": False})],
)
def test_the_games_keep_their_contract(game, settings):
    assert "they play the same" in list(check_game(game, game, settings))[-1]


@pytest.mark.parametrize(
    ("colour", "move", "paid", "paid_if_asymmetric"),
    [
        (RED, (RIGHT, UP), [1, 0], [4, 0]),
        (BLUE, (RIGHT, UP), [1, -2], [4, -2]),
        (RED, (UP, LEFT), [-2, 1], [-2, 1]),
        (BLUE, (UP, LEFT), [0, 1], [0, 1]),
        (RED, (RIGHT, LEFT), [-1, 1], [2, 1]),
        (BLUE, (RIGHT, LEFT), [1, -1], [4, -1]),
        (RED, (DOWN, DOWN), [0, 0], [0, 0]),
    ],
)
def test_what_a_coin_pays(colour, move, paid, paid_if_asymmetric):
    moves = [0, 2, colour, 1, move]  # red, the coin and blue, along the top row
    assert make_task("coin").replay(moves).returns == paid
    assert make_task("coin", asymmetric=True).replay(moves).returns == paid_if_asymmetric


def test_coins_alternate_and_land_on_free_cells():
    task = make_task("coin")
    assert task.replay([4]).legal_actions == [0, 1, 2, 3, 5, 6, 7, 8]
    taken = task.replay([0, 4, RED, 2, (LEFT, DOWN)])  # red wraps round
    assert (taken.player, taken.legal_actions) == (CHANCE, [0, 1, 3, 4, 5, 6, 8])
    position = taken.play(5)
    for seat in 0, 1:
        assert np.argwhere(position.observation(seat)).tolist() == [[0, 0, 2], [1, 2, 1], [3, 1, 2]]
    assert task.text(position.state, None) == ".  .  R\n.  .  b\n.  B  .\n1 of 20 steps played"
    picture = task.picture(position.state, None)
    red, blue, coin, empty = picture[[40, 200, 120, 40], [210, 130, 200, 40]].astype(int)
    assert red.argmax() == 0 and blue.argmax() == coin.argmax() == 2 and np.ptp(empty) == 0


def test_egocentric_blue_sees_itself_as_red():
    position = make_task("coin", egocentric=True).replay([0, 4, RED, 2])
    assert np.array_equal(position.observation(1), position.observation(0)[[1, 0, 3, 2]])


def test_chance_can_pick_one_taker():
    tie = make_task("coin", both_take=False).replay([0, 2, RED, 1, (RIGHT, LEFT)])
    assert tie.task.chance(tie.state).tolist() == [[0.5, 0.5] + [0] * 7]
    assert [tie.play(taker).returns for taker in (RED, BLUE)] == [[1, 0], [-2, 1]]


@pytest.mark.parametrize("frames", [1, 2])
def test_coin_metrics(frames):
    task = make_task("coin", steps=2, frame_stack=frames)
    end = task.replay([0, 8, RED, 1, (RIGHT, UP), 2, (RIGHT, DOWN), 4])
    figures = {name: float(values[0]) for name, values in task.metrics(end.state).items()}
    assert np.isnan(figures.pop("own_colour_seat_1"))
    assert figures == {"pick_speed_seat_0": 1, "own_colour_seat_0": 0.5, "pick_speed_seat_1": 0}
    joined = Episodes.join([random_games(task, 3), random_games(task, 4)])
    assert {len(values) for values in joined.metrics.values()} == {7}


def test_a_game_may_say_who_won():
    class Kindest(PrisonersDilemma):
        def outcomes(self, states):
            return np.tile([1.0, 0.0], (len(states), 1))

    episodes = random_games(make_task(Kindest, compiled=False), 20)
    assert (episodes.returns[:, 0] < episodes.returns[:, 1]).any()
    assert Episodes.join([episodes, episodes]).scores.tolist() == [[1, 0]] * 40
    plain = random_games(make_task("tictactoe"), 50)
    assert not plain.metrics and np.array_equal(plain.scores, (plain.returns + 1) / 2)


def test_a_rollout_can_stop_early():
    episodes = random_games(make_task("coin"), 3, steps=4)
    assert episodes.lengths.tolist() == [4, 4, 4] and len(episodes.rewards) == 4


def test_reward_noise_is_independent_seeded_and_leaves_the_score_alone():
    task = pickle.loads(pickle.dumps(make_task("tictactoe", reward_noise="1e-1")))
    clean, noisy = random_games(make_task("tictactoe"), 2000), random_games(task, 2000)
    noise, played = noisy.rewards - clean.rewards, np.arange(9)[:, None] < clean.lengths
    assert not noise[~played].any() and task.settings == {"reward_noise": 0.1}
    assert noise[played].mean() == pytest.approx(0, abs=0.003)
    assert np.cov(noise[played].T) == pytest.approx(0.01 * np.eye(2), abs=5e-4)
    assert np.array_equal(noisy.scores, clean.scores)
    assert np.array_equal(random_games(task, 2000).rewards, noisy.rewards)


def test_noise_leaves_a_given_task_as_it_was():
    task = make_task("ipd", frame_stack=2)
    assert (make_task(task, reward_noise=1).reward_noise, task.reward_noise) == (1, 0)


@pytest.mark.parametrize("spread", [-1, "loud", float("nan")])
def test_bad_reward_noise(spread):
    with pytest.raises(SelfplayError, match="reward_noise must be"):
        make_task("ipd", reward_noise=spread)
