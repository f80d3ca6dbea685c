import numpy as np
import pytest
import torch
from toy_games import ExtraTurn, Gamble, ThreeSeats

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.networks.bodies import StandardBody
from selfplay.networks.network import Layout, Network
from selfplay.search.evaluators import NetworkEvaluator, Playouts
from selfplay.search.search import Search, search
from selfplay.search.selection import halving_schedule

SELECTIONS = ["ucb1", "puct", "gumbel"]


def find(game, moves, rng, **settings):
    task = make_task(game)
    return search(task, task.replay(moves).state, Playouts(rng), Search(**settings), rng)


@pytest.mark.parametrize("solve", [False, True])
@pytest.mark.parametrize("selection", SELECTIONS)
class TestEverySelection:
    def test_wins_at_once(self, selection, solve, rng):
        found = find("connect4", [0, 6, 0, 6, 0, 5], rng, selection=selection, solve=solve)
        assert found.actions[0] == found.policy[0].argmax() == 0

    def test_blocks_a_threat(self, selection, solve, rng):
        settings = {"selection": selection, "solve": solve, "simulations": 1000}
        assert find("connect4", [0, 6, 0, 6, 0], rng, **settings).actions[0] == 0

    def test_takes_an_extra_turn_that_wins(self, selection, solve, rng):
        found = find(ExtraTurn(), [], rng, selection=selection, solve=solve)
        assert found.actions[0] == 1
        assert found.values[0, 0] == -found.values[0, 1] > 0.8

    @pytest.mark.parametrize(("chances", "action"), [(3, 1), (1, 0)])
    def test_weighs_chance_by_its_odds(self, selection, solve, chances, action, rng):
        settings = {"selection": selection, "solve": solve, "simulations": 400}
        found = find(Gamble(chances=chances), [], rng, **settings)
        assert found.actions[0] == action
        assert found.values[0, 0] == pytest.approx(0.5 * action, abs=0.08)

    def test_policies_are_legal_distributions(self, selection, solve, rng):
        task = make_task("tictactoe")
        positions = [task.replay(rng.permutation(9)[:4]) for _ in range(50)]
        states = np.concatenate([position.state for position in positions])
        for simulations in (1, 5, 60):
            settings = Search(selection=selection, solve=solve, simulations=simulations, noise=True)
            found = search(task, states, Playouts(rng), settings, rng)
            legal = task.observe(states, task.turn(states))[1]
            assert (found.policy * legal).sum(1) == pytest.approx(1, abs=1e-5)
            assert legal[np.arange(50), found.actions].all()


def test_each_of_three_seats_plays_for_itself(rng):
    found = find(ThreeSeats(), [1], rng, selection="ucb1", discount=1)
    assert found.actions[0] == 1
    assert found.values[0] == pytest.approx([-1, 1, 0])


def test_proofs_solve_tic_tac_toe(rng):
    found = find("tictactoe", [0], rng, selection="ucb1", exploration=10, simulations=60_000)
    assert found.policy[0, 4] == 1  # the centre alone holds the draw
    assert found.values[0] == pytest.approx([0, 0])


def test_sequential_halving_visits_in_rounds():
    assert halving_schedule(4, 16)[:, 4].tolist() == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]


def test_a_batch_too_large_for_memory_is_searched_in_parts(monkeypatch, rng):
    monkeypatch.setattr("selfplay.search.search.TREE_BYTES", 50_000)
    task = make_task("tictactoe")
    states = np.concatenate([task.replay(m).state for m in ([0, 3, 1, 4], [3, 0, 4, 1]) * 4])
    assert search(task, states, Playouts(rng), Search(), rng).actions.tolist() == [2, 5] * 4
    with pytest.raises(SelfplayError, match="holds at most"):
        search(task, states, Playouts(rng), Search(simulations=10_000), rng)


@pytest.mark.parametrize(("game", "why"), [("kuhn", "hidden information"), ("rps", "simultaneous")])
def test_search_is_refused_where_it_would_cheat(game, why):
    with pytest.raises(SelfplayError, match=f"has {why}"):
        selfplay.match("mcts:10", "random", task=game)


def test_more_simulations_win():
    assert selfplay.match(load("mcts:300"), load("mcts:10"), task="connect4", games=40).score > 0.85


def lively(body, rng):
    layout = Layout(
        body=StandardBody(body=body, width=70), observation=(2, 6, 7), actions=7, head="bounded"
    )
    network = Network(layout).initialise(rng).requires_grad_(False)
    for weight in network.parameters():
        weight += torch.from_numpy(rng.normal(0, 0.05, weight.shape))
    return network


@pytest.mark.parametrize("cache_bytes", [0, 5_000, 1_000_000])
def test_the_cache_changes_no_answer(cache_bytes, rng):
    task, network = make_task("connect4"), lively("mlp", rng)
    cached, plain = NetworkEvaluator(network, cache_bytes), NetworkEvaluator(network, 0)
    for _ in range(20):
        states = np.concatenate([task.replay(rng.integers(7, size=3)).state for _ in range(30)])
        asked = task, states, task.turn(states)
        for ours, theirs in zip(cached(*asked), plain(*asked), strict=True):
            assert ours == pytest.approx(theirs, abs=1e-5)


def test_a_long_games_sudden_win_is_found_against_the_priors(rng):
    line = "e6 f4 e3 f6 g5 d6 e7 f5 c5"  # the shortest game of Othello
    *opening, wipe_out = ["abcdefgh".index(c) + 8 * (int(r) - 1) for c, r in line.split()]
    task = make_task("othello")

    def blind(task, states, turns):
        odds = task.observe(states, turns)[1] * np.where(np.arange(65) == wipe_out, 1e-9, 1)
        return (odds / odds.sum(1, keepdims=True)).astype("f"), np.zeros((len(states), 2), "f")

    state = task.replay(opening).state
    assert search(task, state, blind, Search(simulations=4), rng).actions == [wipe_out]
    assert search(task, state, blind, Search(simulations=4, solve=False), rng).actions != [wipe_out]
    never = Search(simulations=4, look_ahead=False)
    assert search(task, state, blind, never, rng).actions != [wipe_out]


def test_a_short_game_looks_ahead_only_if_asked(rng):
    task = make_task("connect4")
    state = task.replay([0, 6, 0, 6, 0, 5]).state
    usual, asked = (
        search(task, state, Playouts(rng), Search(simulations=1, look_ahead=choice), rng)
        for choice in (None, True)
    )
    assert usual.priors[0, 0] < 0.2 < 0.9 < asked.priors[0, 0]


def test_the_first_releases_names_for_settings_still_work():
    old = Search(sharpness=2, first_play=0.3)
    assert old == Search(c_scale=2, fpu_reduction=0.3)
    assert (old.sharpness, old.first_play) == (2, 0.3)


def test_a_prior_temperature_flattens_the_priors_of_legal_moves(rng):
    task = make_task("connect4")

    def sure(task, states, seats):
        priors = np.tile(np.float32([81, 9, 9, 1, 0, 0, 0]) / 100, (len(states), 1))
        return priors, np.zeros((len(states), 2), np.float32)

    found = search(task, task.start(1), sure, Search(simulations=2, prior_temperature=2), rng)
    assert found.priors[0] == pytest.approx(np.array([9, 3, 3, 1, 0, 0, 0]) / 16, abs=1e-6)
