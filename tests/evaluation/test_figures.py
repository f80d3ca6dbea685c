"""A figure means what it says."""

import numpy as np
import pytest

import selfplay
from selfplay import SelfplayError, load, make_task, match, rank_table
from selfplay.cli import printing
from selfplay.evaluation.game_tree import set_keys
from selfplay.evaluation.intervals import margin_of_mean
from selfplay.evaluation.ratings import elo_gain
from selfplay.evaluation.solvers import max_entropy_nash
from selfplay.search.evaluators import check_values


def test_two_games_that_are_repeated_count_as_two(scripted):
    result = match(scripted(1), scripted(0), task="rps", games=100, opening_moves=0)
    assert (result.score, round(result.interval[0], 2)) == (1, 0.34)


@pytest.mark.parametrize(
    "table",
    [[[0.5, 1], [0, 0.5]], [[0.5, 1, 1], [0, 0.5, 0.6], [0, 0.4, 0.5]], np.tri(6) - np.eye(6) / 2],
)
def test_elo_has_a_mean_of_zero_even_beside_a_clean_sweep(table):
    ratings = rank_table(table).elo
    assert abs(ratings.mean()) < 1e-6 and np.isfinite(ratings).all()


@pytest.mark.parametrize("players", [2, 3])
def test_the_interval_of_an_elo_gain_covers_95_percent(players, rng):
    covered = []
    for _ in range(600):
        lead = np.triu(rng.binomial(100, 0.5, (players, players)) / 100 - 0.5, 1)
        gain, margin = elo_gain(0.5 + lead - lead.T, 100 * (1 - np.eye(players)))
        covered.append(abs(gain) <= margin)
    assert 0.925 < np.mean(covered) < 0.975


@pytest.mark.parametrize("games", [1, 2, 5, 30])
def test_a_few_games_give_no_false_certainty(games, rng):
    samples = rng.choice([1.0, -1.0], (500, games), p=[0.9, 0.1])
    covered = [abs(each.mean() - 0.8) <= margin_of_mean(each, games, 1) for each in samples]
    assert np.mean(covered) > 0.87
    assert match("random", "random", task="kuhn", games=games).return_margin > 0.2


def test_closing_figures_have_intervals_and_three_seats_get_exploitability(tmp_path):
    task = make_task("openspiel:kuhn_poker", players=3)
    run = selfplay.train(task, episodes=20, out=tmp_path, quiet=True, checkpoints=1)
    last = run.history[-1]
    assert last["exploitability"] == pytest.approx(selfplay.exploit(run, task).exploitability)
    assert last["low_return_vs_random"] < last["return_vs_random"] < last["high_return_vs_random"]
    assert f"({last['low_return_vs_random']:.3f} to " in printing.run(run)
    assert last["high_return_vs_random"] - last["low_return_vs_random"] < 0.35


def test_search_refuses_to_guess_the_values_of_other_seats(make_learner):
    layout = make_learner(make_task("two-step"), "ppo").network.layout
    with pytest.raises(SelfplayError, match="a value for each seat"):
        check_values(layout, make_task("two-step"))


def test_the_settings_of_the_search_reach_the_stored_player(train):
    search = {"exploration": 3.0, "solve": False, "simulations": 2, "selection": "ucb1"}
    settings = {"agent.search": search, "agent.play_search.solve": True}
    player = load(train("tictactoe", "exit", episodes=2, settings=settings))
    kept = player.search
    assert (kept.exploration, kept.selection, kept.solve, kept.noise) == (3, "ucb1", True, False)
    assert player.using(8, seconds=10).act([make_task("tictactoe").replay([0, 3, 1, 4])]) == [2]


def test_information_sets_stay_apart_however_many_sequences_there_are():
    sequences = 2**24 + np.arange(1000)
    nothing = np.zeros((1000, 1), np.float32)
    assert len(set(set_keys(nothing, nothing, sequences))) == 1000


@pytest.mark.parametrize("seeds", [[142, 222], pytest.param(range(1000), marks=pytest.mark.long)])
def test_maximum_entropy_nash_solves_every_random_table(seeds):
    for seed in seeds:
        payoffs = np.random.default_rng(seed).random((20, 20))
        row, column = max_entropy_nash(payoffs)
        assert (payoffs @ column).max() - (row @ payoffs).min() < 1e-4
