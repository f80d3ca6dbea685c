import numpy as np
import pyspiel
import pytest
from scipy import ndimage

import selfplay
from selfplay.adapters.make import make_task
from selfplay.games.hex import game as planes

HEX = "selfplay.games.hex.game:Hex"
NEIGHBOURS = [[0, 1, 1], [1, 1, 1], [1, 1, 0]]
long = pytest.mark.long


@pytest.mark.parametrize(
    ("size", "swap", "games"),
    [
        (2, True, 30),
        (3, False, 30),
        (4, True, 40),
        (7, False, 20),
        (11, True, 5),
        (19, True, 2),
        *(pytest.param(size, size % 2 == 1, 50, marks=long) for size in range(2, 20)),
    ],
)
def test_random_games_match_openspiel(size, swap, games, rng):
    task = make_task(HEX, size=size, swap=swap)
    game = pyspiel.load_game("hex", {"board_size": size, "swap": swap})
    assert task.spec.actions == game.num_distinct_actions()
    for _ in range(games):
        ours, theirs = task.replay(), game.new_initial_state()
        while not theirs.is_terminal():
            legal = theirs.legal_actions()
            assert ours.player == theirs.current_player()
            assert ours.legal_actions == legal
            swaps = size**2 in legal and rng.random() < 0.5
            move = size**2 if swaps else rng.choice(legal)
            assert task.action_name(ours.player, move) == theirs.action_to_string(move)
            ours = ours.play(move)
            theirs.apply_action(move)
        assert ours.done
        assert ours.returns == theirs.returns()


def test_the_planes_agree_with_a_fresh_search_for_chains(rng):
    task = make_task(HEX, size=6)
    rim = np.zeros((6, 6), bool)
    rim[[0, -1]] = True
    for _ in range(5):
        position, board = task.replay(), np.full((6, 6), -1)
        while not position.done:
            seat, expected = position.player, []
            for side in (seat, 1 - seat):
                chains = ndimage.label(board == side, NEIGHBOURS)[0]
                lines = chains if side == 0 else chains.T
                joined = [np.isin(chains, lines[edge]) & (chains > 0) for edge in (0, -1)]
                expected += [board == side, *joined]
            expected += [rim, rim.T] if seat == 0 else [rim.T, rim]
            expected += [np.full((6, 6), flag) for flag in (seat == 0, seat == 1, False)]
            assert (position.observation() == expected).all()
            move = rng.choice(position.legal_actions)
            board.flat[move] = seat
            position = position.play(move)


@pytest.mark.parametrize("number", range(3))
def test_each_symmetry_maps_a_game_onto_a_game(number, rng):
    """A swap exchanges the colours, so it leads into the games that a transposition gives."""
    task = make_task(HEX, size=5, swap=True)
    symmetry = task.spec.symmetries[number]
    image_of = np.argsort(symmetry.actions)
    assert image_of[25] == 25
    for _ in range(10):
        first, second = rng.choice(25, 2, replace=False)
        if number == 0:
            opening = [image_of[first]]
        else:
            row, column = divmod(image_of[first], 5)
            opening = [5 * column + row, 25]
        position = task.replay([first, second])
        image = task.replay([*opening, image_of[second]])
        while not position.done:
            seen = position.observation().ravel()
            assert (image.observation().ravel() == seen[symmetry.cells]).all()
            move = rng.choice(position.legal_actions)
            position, image = position.play(move), image.play(image_of[move])
        assert image.returns[image.previous.player] == 1


def test_only_the_second_move_may_swap():
    task = make_task(HEX, size=3, swap=True)
    positions = [task.replay(moves) for moves in ([], [1], [1, 9], [1, 2])]
    assert [9 in position.legal_actions for position in positions] == [False, True, False, False]
    assert [position.observation()[planes.MAY_SWAP].sum() for position in positions] == [0, 9, 0, 0]


def test_the_text_and_the_picture_show_the_stones():
    task = make_task(HEX, size=3)
    position = task.replay([1, 6])
    lines = ["   a b c", " 1 . X .", "  2 . . .", "   3 O . ."]
    assert task.text(position.state, None).splitlines()[:4] == lines
    assert (task.picture(position.state, None) != task.picture(position.previous.state, None)).any()


@long
@pytest.mark.parametrize("settings", [{}, {"size": 3, "swap": True}])
def test_it_passes_the_check(settings):
    assert "play the same" in selfplay.check(HEX, settings=settings)[-1]
