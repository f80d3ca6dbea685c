"""Moves by their names."""

import pytest

import selfplay
from selfplay import SelfplayError
from selfplay.games.tictactoe import TicTacToe


@pytest.mark.parametrize("game", ["tictactoe", "connect4", "othello", "go", "hex", "chess", "kuhn"])
def test_a_name_in_any_case_plays_its_action(game, rng):
    position = selfplay.make_task(game).replay()
    while not position.done and position.time < 20:
        action = int(rng.choice(position.legal_actions))
        name = str(action)
        if position.player != selfplay.CHANCE:
            name = position.task.action_name(position.player, action)
        for spelling in (name, name.upper(), name.lower(), str(action)):
            assert position.play(spelling).moves[-1] == action
        position = position.play(name)


def test_names_and_numbers_mix_when_all_move():
    task = selfplay.make_task("rps")
    assert task.replay([(task.action_name(0, 1).upper(), 2)]).moves == ((1, 2),)
    for wrong in ("rock", ("rock",), ("rock", "rock", "rock")):
        with pytest.raises(SelfplayError, match="has 2 action"):
            task.replay([wrong])


def test_an_exact_name_comes_before_another_case_and_before_a_number(monkeypatch):
    names = ["Ab", "aB", "0", *"defghi"]
    monkeypatch.setattr(TicTacToe, "action_name", lambda self, seat, action: names[action])
    task = selfplay.make_task("tictactoe")
    assert task.replay(["aB", "0", "AB"]).moves == (1, 2, 0)
    with pytest.raises(SelfplayError, match=r"any of the actions \[0, 1\]"):
        task.replay(["ab"])


@pytest.mark.parametrize("name", ["b2", "z9", "", pytest.param("9" * 5000, id="long")])
def test_an_illegal_name_lists_the_legal_ones(name):
    with pytest.raises(SelfplayError, match="legal moves are a1, b1, c1, a2, c2,"):
        selfplay.make_task("tictactoe").replay(["b2", name])
