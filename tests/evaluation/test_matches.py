import numpy as np
import pytest
from toy_games import ThreeSeats

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.evaluation.intervals import wilson
from selfplay.evaluation.results import Results


def test_seats_alternate_and_each_is_reported():
    result = selfplay.match(load("random"), load("random"), make_task("tictactoe"), games=8001)
    assert result.score == pytest.approx(0.5, abs=0.02)
    assert result.by_seat == pytest.approx([0.65, 0.35], abs=0.02)
    assert result.wins + result.draws + result.losses == 8001
    assert result.score == (result.wins + result.draws / 2) / 8001
    assert result.interval[0] < result.score < result.interval[1]


def test_a_seed_repeats_a_match():
    first, again, other = (
        selfplay.match("random", "random", task="leduc", seed=s) for s in (1, 1, 2)
    )
    assert first == again != other


def test_greedy_games_vary_or_count_as_two(make_learner):
    task = make_task("connect4")
    players = [make_learner(task, "dqn").player() for _ in range(2)]
    assert selfplay.match(*players, task, games=40).distinct > 30
    repeated = selfplay.match(*players, task, games=40, opening_moves=0)
    assert repeated.distinct == 2
    assert repeated.interval[1] - repeated.interval[0] > 0.45


def test_one_player_for_each_of_three_seats(scripted):
    result = selfplay.match(
        [scripted(1), scripted(0), scripted(0)], make_task(ThreeSeats()), games=9
    )
    assert (result.score, result.returns) == (1, [1, -1, 0])


def test_wilson_interval():
    assert wilson(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson(1, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_rock_paper_and_scissors_rank_level(scripted):
    ranked = selfplay.rank([scripted(throw) for throw in range(3)], "rps", games=5)
    assert ranked.winrates.tolist() == [[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]]
    assert ranked.nash == pytest.approx([1 / 3] * 3)
    assert ranked.elo == pytest.approx(0, abs=1e-6)


def test_an_unbeaten_player_has_a_finite_rating_and_all_the_nash_mass(scripted):
    ranked = selfplay.rank([scripted(0), scripted(1), scripted(0)], "rps")
    assert ranked.nash.tolist() == [0, 1, 0]
    assert np.isfinite([ranked.elo, ranked.elo_margin, ranked.nash_ratings]).all()
    assert ranked.elo.argmax() == 1


def test_poker_is_ranked_by_money():
    ranked = selfplay.rank(["random", "random"], "leduc")
    assert ranked.nash_ratings == pytest.approx(ranked.returns @ ranked.nash)
    assert ranked.returns[0, 1] != 0


def test_only_new_pairings_are_played():
    results = Results(make_task("tictactoe"), lambda name: load("random"), seed=0)
    first = results.table("ab", "ab", 21)
    before = dict(results.tallies)
    second = results.table("abc", "abc", 21)
    assert all(results.tallies[lineup] is tally for lineup, tally in before.items())
    assert (second.winrates[:2, :2] == first.winrates).all()
    assert second.winrates + second.winrates.T == pytest.approx(1)
    assert (second.games == 21 * (1 - np.eye(3))).all()


def test_mistakes_are_named(make_learner):
    player = make_learner(make_task("kuhn"), "ppo").player()
    with pytest.raises(SelfplayError, match=r"plays kuhn .* not leduc"):
        selfplay.match(player, "random", task="leduc")
    with pytest.raises(SelfplayError, match="name one"):
        selfplay.match("random", "random")
    with pytest.raises(SelfplayError, match="games must be"):
        selfplay.match(player, "random", games=0)
    with pytest.raises(SelfplayError, match="2 seat"):
        selfplay.match(player)
