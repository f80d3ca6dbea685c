"""`selfplay analyze`."""

import json

import pytest
from click.testing import CliRunner

import selfplay
from selfplay.cli import main
from selfplay.players.files import save_player

THREAT = ["a1", "a2", "b1", "b2"]  # the first seat wins at c1


def analyze(player, *arguments, game="tictactoe"):
    return CliRunner().invoke(main, ["analyze", str(player), "--game", game, *arguments])


@pytest.fixture
def network(tmp_path, make_learner):
    save_player(make_learner(selfplay.make_task("tictactoe"), "exit").player(), tmp_path / "a.pt")
    return tmp_path / "a.pt"


@pytest.mark.parametrize("moves", [THREAT, ["A1 A2 B1 B2"], ["a1, a2,1,4"]])
def test_the_winning_move_comes_first_and_every_line_can_be_played(moves):
    found = json.loads(analyze("mcts:300", "--moves", *moves, "--json", "--top", "3").output)
    assert (found["seat"], found["simulations"], len(found["moves"])) == (0, 300, 3)
    best = found["moves"][0]
    assert (best["move"], best["action"], best["chance"], best["line"]) == ("c1", 2, 1, ["c1"])
    for move in found["moves"]:
        position = selfplay.make_task("tictactoe").replay(THREAT + move["line"])
        assert position.moves[len(THREAT)] == move["action"]


def test_a_network_searches_unless_told_not_to(network):
    lines = analyze(network, "--moves", *THREAT).output.splitlines()
    assert ["c1", "100.0%", "proven"] in [line.split()[:3] for line in lines]
    alone = json.loads(analyze(network, "--simulations", "0", "--top", "9", "--json").output)
    assert alone["simulations"] == 0 and 0 <= alone["chance"] <= 1
    assert sum(move["probability"] for move in alone["moves"]) == pytest.approx(1, abs=1e-5)


def test_time_can_be_the_budget(network):
    found = json.loads(analyze(network, "--seconds", "0.01", "--json").output)
    assert len(found["moves"]) == 5


def test_a_hidden_card_stays_hidden():
    shown = analyze("random", "--moves", "0", "1", "bet or call", game="kuhn").output
    assert "holds ?" in shown and "check or fold  50.0%" in shown


@pytest.mark.parametrize(
    ("game", "arguments", "message"),
    [
        ("tictactoe", ["--moves", "a1 a1"], "legal moves are b1"),
        ("tictactoe", ["--moves", *THREAT, "c1"], "the game is over"),
        ("tictactoe", ["a1"], "follow --moves"),
        ("kuhn", [], "chance moves next"),
        ("rps", [], "needs turns"),
    ],
)
def test_a_position_without_a_move_gets_a_message(game, arguments, message):
    result = analyze("random", *arguments, game=game)
    assert result.exit_code == 2 and message in result.stderr
