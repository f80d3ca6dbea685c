"""Teams, constant sums and more than two sides, in matches and rankings."""

import numpy as np
import pyspiel
import pytest
from card_games import Kuhn, highest
from open_spiel.python import policy
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.egt import alpharank

import selfplay
from selfplay import SelfplayError, Spec, make_task, match
from selfplay.base import registry
from selfplay.cli import printing
from selfplay.evaluation import lineups
from selfplay.evaluation.intervals import wilson
from selfplay.evaluation.seating import rotations
from selfplay.players.simple import RandomPlayer
from selfplay.rules.outcomes import Rivalry, as_duel
from selfplay.rules.teams import Teams

PAIRS = ((0, 2), (1, 3))


@pytest.mark.parametrize("how", [{"teams": PAIRS}, {"partners": True}])
def test_each_of_two_players_gets_a_team(how, scripted):
    task = highest(seats=4, faces=2, consolation=-1, **how)
    assert task.teams.members == PAIRS
    for players in ([scripted(2), scripted(0)], [scripted(2), scripted(0)] * 2):
        result = match(players, task, games=100)
        assert (result.wins, result.draws, result.score, result.even) == (100, 0, 1, 0.5)
        assert result.returns[:2] == [1, -1]
    assert "the team of scripted[2] is ahead" in printing.match(result, task)


def test_partners_stay_partners_as_they_move_round():
    four = [RandomPlayer()] * 4
    neighbours = highest(seats=4, teams=((0, 1), (2, 3)))
    assert rotations(neighbours, four, None).tolist() == [[0, 1, 2, 3], [2, 3, 0, 1]]
    assert rotations(neighbours, four, 0).tolist() == [[0, 1, 2, 3]]
    assert rotations(neighbours, four[:2], 3).tolist() == [[1, 1, 0, 0]]
    landlord = highest(teams=((0,), (1, 2)))
    assert rotations(landlord, four[:2], None).tolist() == [[0, 1, 1], [1, 0, 0]]
    assert rotations(landlord, four[:3], None).tolist() == [[0, 1, 2]]
    with pytest.raises(SelfplayError, match="give 2 or 4"):
        rotations(neighbours, four[:3], None)


@pytest.mark.parametrize("teams", [((0, 1),), ((0, 1), (1, 2)), (0, 1, 2), ((0, 1, 2), ())])
def test_teams_must_hold_each_seat_once(teams):
    with pytest.raises(SelfplayError, match="each of the 3 seats once"):
        Spec((1,), 1, 1, seats=3, teams=teams)


def test_a_partner_is_valued_as_oneself():
    assert Teams(PAIRS).zero_sum_values[1].tolist() == [-1, 1, -1, 1]
    assert Teams(((0,), (1, 2))).zero_sum_values[:2].tolist() == [[1, -0.5, -0.5], [-2, 1, 1]]


@pytest.mark.parametrize(
    ("returns", "contest", "by_wins"),
    [
        ([[1, 0], [0, 1], [0, 0]], True, True),
        ([[3, 0], [0, 3], [1, 1]], True, True),
        ([[40, 24], [30, 34], [32, 32]], True, False),
        ([[1, 1, 0], [0, 0, 1]], True, True),
        ([[1, 0], [0, 1], [1, 1], [0, 0]], False, False),  # each succeeds or fails alone
        ([[-3, 0], [0, -3], [-1, -1], [-2, -2]], False, False),  # a dilemma
        ([[3, 2], [2, 3], [0, 0]], False, False),
    ],
)
def test_a_contest_is_known_by_its_returns(returns, contest, by_wins):
    found = Rivalry.of(np.array(returns))
    assert (found.contest, found.by_wins) == (contest, by_wins)


@pytest.mark.parametrize("game", registry.installed("game"))
def test_no_general_sum_game_of_ours_passes_for_a_contest(game):
    if not registry.find("game", game)().spec().zero_sum:
        assert not make_task(game).contest


def test_even_play_scores_one_over_the_teams():
    task = highest(seats=3)
    result = match("random", "random", task, games=1500)
    assert result.interval[0] < 1 / 3 == result.even < result.interval[1]
    assert "even play scores 0.333" in printing.match(result, task)
    assert as_duel(1 / 3, 3) == pytest.approx(0.5)


@pytest.mark.parametrize("settings", [{"seats": 2}, {"seats": 3}, {"seats": 4, "teams": PAIRS}])
def test_a_prize_for_the_winner_is_ranked(settings, scripted):
    ranked = selfplay.rank([scripted(0), scripted(1), scripted(2)], highest(**settings), games=120)
    assert np.all(np.diff(ranked.elo) > ranked.elo_margin[1:])
    assert ranked.nash == pytest.approx([0, 0, 1], abs=1e-3)
    assert ranked.winrates + ranked.winrates.T == pytest.approx(np.ones((3, 3)))


def test_nash_over_lineups_solves_three_handed_matching_pennies():
    """Jordan's game with uneven stakes: 0 matches 1, 1 matches 2, and 2 differs from 0."""
    a, b, c = np.indices((2, 2, 2))
    payoffs = np.stack([(a == b) * (1 + a), (b == c) * (1 + 2 * b), (c != a) * 1], 3).astype(float)
    assert lineups.nash(payoffs)[:, 0] == pytest.approx([1 / 2, 2 / 3, 3 / 4], abs=2e-3)


def test_nash_over_lineups_leaves_little_to_gain(rng):
    tables = [rng.random((3, 3, 3, 3)) for _ in range(6)]
    assert np.median([lineups.nash_conv(each, lineups.nash(each)) for each in tables]) < 1e-3


def test_alpha_rank_over_lineups_equals_openspiels(rng):
    payoffs = rng.random((2, 2, 2, 3))
    _, _, mass, _, _ = alpharank.compute(list(np.moveaxis(payoffs, 3, 0)), m=10, alpha=2.0)
    joint = mass.reshape(2, 2, 2)
    expected = [joint.sum((1, 2)), joint.sum((0, 2)), joint.sum((0, 1))]
    assert lineups.alpha_rank(payoffs, 2.0, 10) == pytest.approx(np.array(expected), abs=1e-6)


def test_nash_conv_is_exact_for_three_seats():
    game = pyspiel.load_game("kuhn_poker(players=3)")
    expected = nash_conv(game, policy.UniformRandomPolicy(game))
    assert selfplay.exploit("random", make_task(Kuhn, seats=3)).nash_conv == pytest.approx(expected)


def test_a_deal_is_played_from_every_side(scripted, tmp_path):
    for task in (make_task("kuhn"), make_task(Kuhn)):
        result = match(scripted(1), scripted(1), task, games=200)
        assert (result.score, result.returns, result.deals) == (0.5, [0, 0], 100)
        assert np.ptp(result.interval) < np.ptp(wilson(0.5, 200)) / 3
    assert match("random", "random", task="kuhn", games=200, seat=0).deals == 0


@pytest.mark.parametrize("games", [20, 200])
def test_the_narrower_intervals_cover_the_truth(games):
    players = [RandomPlayer(), selfplay.load(lambda observation, legal: legal[-1])]
    task = make_task("kuhn")
    # Against a player that never folds, it folds a quarter of hands in seat 0, and half in seat 1.
    score = (0.75 * 0.5 + 0.5 * 0.5) / 2
    mean_return = -(0.25 + 0.5) / 2
    results = [match(players, task, games=games, seed=seed) for seed in range(400)]
    assert np.mean([each.interval[0] <= score <= each.interval[1] for each in results]) > 0.93
    errors = [abs(each.returns[0] - mean_return) / each.return_margin for each in results]
    assert np.mean(np.less(errors, 1)) > 0.93
    assert np.mean([np.ptp(each.interval) for each in results]) < np.ptp(wilson(score, games))
