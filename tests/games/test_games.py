import numpy as np
import pyspiel
import pytest

from selfplay.adapters.make import make_task
from selfplay.rules.task import CHANCE, EVERYONE

REPEATED = "repeated_game(stage_game=matrix_rps(),num_repetitions=5)"
PEERS = [
    ("tictactoe", {}, "tic_tac_toe"),
    ("connect4", {}, "connect_four"),
    ("othello", {}, "othello"),
    ("rps", {}, "matrix_rps"),
    ("rps", {"rounds": 5}, REPEATED),
    ("kuhn", {}, "kuhn_poker"),
    ("leduc", {}, "leduc_poker"),
    ("liars-dice", {}, "liars_dice"),
    ("euchre", {}, "euchre"),
]


@pytest.mark.parametrize(("name", "settings", "peer"), PEERS)
def test_random_games_match_openspiel(name, settings, peer):
    task, game = make_task(name, **settings), pyspiel.load_game(peer)
    rng = np.random.default_rng(0)
    for _ in range(150):
        ours, theirs = task.replay(), game.new_initial_state()
        while not theirs.is_terminal():
            assert ours.player == theirs.current_player()
            if ours.player == EVERYONE:
                legal = [theirs.legal_actions(seat) for seat in (0, 1)]
                assert [ours.legal_for(seat) for seat in (0, 1)] == legal
                move = tuple(int(rng.choice(actions)) for actions in legal)
                theirs.apply_actions(move)
            else:
                assert ours.legal_actions == sorted(theirs.legal_actions())
                if ours.player == CHANCE:
                    chances = task.chance(ours.state)[0, ours.legal_actions]
                    assert chances == pytest.approx([p for _, p in theirs.chance_outcomes()])
                move = int(rng.choice(ours.legal_actions))
                theirs.apply_action(move)
            ours = ours.play(move)
        assert ours.done
        assert ours.returns == theirs.returns()
        assert max(ours.returns) <= task.spec.max_return


@pytest.mark.parametrize("name", ["tictactoe", "connect4"])
def test_a_symmetric_game_gives_the_symmetric_observation(name):
    task, rng = make_task(name), np.random.default_rng(0)
    for symmetry in task.spec.symmetries * 5:
        position = image = task.replay()
        while not position.done:
            seen = position.observation().ravel()
            assert (seen[symmetry.cells] == image.observation().ravel()).all()
            action = rng.choice(position.legal_actions)
            position = position.play(action)
            image = image.play(list(symmetry.actions).index(action))
        assert image.returns == position.returns


def test_othello_symmetries_keep_legal_moves_with_the_board():
    task = make_task("othello")
    start = task.replay()
    seen, legal = (array[0] for array in task.observe(start.state, np.array([0])))
    same = [s for s in task.spec.symmetries if (seen[s.cells] == seen).all()]
    assert len(same) == 3
    assert all((legal[s.actions] == legal).all() for s in same)
    assert all(s.actions[64] == 64 for s in task.spec.symmetries)


@pytest.mark.parametrize(
    ("name", "deals"), [("kuhn", [[1, 0], [1, 2]]), ("leduc", [[2, 0], [2, 5]])]
)
def test_the_opponents_card_stays_hidden(name, deals):
    first, second = (make_task(name).replay(deal) for deal in deals)
    assert (first.observation(0) == second.observation(0)).all()
    assert (first.observation(1) != second.observation(1)).any()


def test_repeated_rps_shows_own_throw_first():
    position = make_task("rps", rounds=3, recall=2).replay([(0, 1), (2, 2)])
    assert position.observation(0).reshape(4, 4).argmax(1).tolist() == [3, 3, 1, 2]
    assert position.observation(1).reshape(4, 4).argmax(1).tolist() == [3, 3, 2, 1]


@pytest.mark.parametrize(("name", "mean"), [("tictactoe", 0.2968), ("kuhn", 0.125)])
def test_playouts_average_the_known_value_of_random_play(name, mean):
    task = make_task(name)
    states = task.start(40_000)
    returns = task.playout(states, 100, np.random.default_rng(0))
    assert returns.mean(0) == pytest.approx([mean, -mean], abs=0.02)
    assert (states == task.start(1)).all()
