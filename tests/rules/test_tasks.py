import pytest
from toy_games import Overreaching

from selfplay import SelfplayError, make_task


def test_a_position_answers_for_one_game():
    position = make_task("connect4").replay([3, 3, 4])
    assert (position.player, position.done, position.returns) == (1, False, [0, 0])
    assert position.legal_actions == list(range(7))
    assert position.observation(seat=0)[0, 0].tolist() == [0, 0, 0, 1, 1, 0, 0]
    assert position.observation()[0, 1, 3] == 1


@pytest.mark.parametrize(
    ("game", "moves", "message"),
    [
        ("connect4", [7], "7 is illegal"),
        ("tictactoe", [0, 3, 1, 4, 2, 5], "the game is over"),
        ("kuhn", [1, 1], "1 is illegal"),
        ("rps", [0], "has 2 action"),
    ],
)
def test_replay_refuses_what_the_rules_forbid(game, moves, message):
    with pytest.raises(SelfplayError, match=message):
        make_task(game).replay(moves)


@pytest.mark.parametrize("spelling", ["Connect4-v0", "CONNECT4", "connect_four"])
def test_other_spellings_name_the_same_game(spelling):
    assert make_task(spelling).name == "connect4"


def test_unknown_names_and_settings_get_a_suggestion():
    with pytest.raises(SelfplayError, match="did you mean 'leduc'"):
        make_task("leduk")
    with pytest.raises(SelfplayError, match="did you mean 'rounds'"):
        make_task("rps", round=3)
    with pytest.raises(SelfplayError, match="cannot load the game"):
        make_task("no_such_module:Game")


def test_rules_cannot_write_past_an_array():
    with pytest.raises(IndexError):
        make_task(Overreaching()).replay().observation()


def test_frames_are_each_seats_own_oldest_first():
    plain, stacked = make_task("tictactoe"), make_task("tictactoe", frame_stack=3)
    for seat in (0, 1):
        frames = stacked.replay([4]).observation(seat).reshape(3, 2, 3, 3)
        for frame, moves in zip(frames, ([], [], [4]), strict=True):
            assert (frame == plain.replay(moves).observation(seat)).all()


def test_the_first_frame_is_the_one_after_the_deal():
    first, second = make_task("kuhn", frame_stack=2).replay([2, 0]).observation().reshape(2, -1)
    assert (first == second).all()
