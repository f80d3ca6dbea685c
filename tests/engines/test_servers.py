"""`selfplay engine`: each protocol command by command, and whole games with outside clients."""

import subprocess
import sys

import chess
import chess.engine
import numpy as np
import pytest
from click.testing import CliRunner
from programs import installed

import selfplay
from selfplay.cli import main
from selfplay.engines.clock import ByoYomi, seconds_for_move
from selfplay.engines.served import Served
from selfplay.players.files import save_player

OURSELVES = [sys.executable, "-m", "selfplay", "engine"]
MATE_IN_ONE = "6k1/5ppp/8/8/8/8/8/R3K3 w Q - 0 1"


def served(typed, player, *options):
    result = CliRunner().invoke(main, ["engine", str(player), "--seed", "0", *options], input=typed)
    assert result.exit_code == 0, result.output
    return result.stdout


def gtp(typed, game="go", player="random"):
    """The answers, to commands that semicolons separate."""
    output = served(typed.replace("; ", "\n"), player, "--game", game)
    assert output.endswith("\n\n")
    return [answer.strip() for answer in output.split("\n\n")[:-1]]


def uci(typed, player="mcts:200"):
    return served(typed.replace("; ", "\n"), player, "--game", "chess").splitlines()


@pytest.fixture
def budgets(monkeypatch):
    """The seconds that each move was allowed."""
    allowed = []
    choose = Served.choose

    def noting(self, position, seconds, *rest):
        allowed.append(seconds)
        return choose(self, position, seconds, *rest)

    monkeypatch.setattr(Served, "choose", noting)
    return allowed


@pytest.fixture
def network(tmp_path, make_learner):
    learner = make_learner(selfplay.make_task("go", size=3), "exit")
    save_player(learner.player(), tmp_path / "go.pt")
    return tmp_path / "go.pt"


def test_gtp_has_the_required_commands_and_its_own_grammar():
    typed = "7 protocol_version # why\r; ; \tname; known_command undo; known_command x; 8 x; 9"
    assert gtp(typed) == [
        "=7 2", "= selfplay", "= true", "= false", "?8 unknown command", "?9 unknown command",
    ]  # fmt: skip
    required = "protocol_version name version known_command list_commands quit boardsize"
    required += " clear_board komi play genmove"
    assert set(required.split()) <= set(gtp("list_commands")[0].split())
    assert gtp("quit; name") == ["="]


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("play b", "? syntax error"),
        ("play red a1", "? syntax error"),
        ("komi nan", "? syntax error"),
        ("time_left b 1 -1", "? syntax error"),
        ("play b z99", "? illegal move"),
        ("play b a1; play w A1", "? illegal move"),
        ("boardsize 99", "? unacceptable size"),
        ("undo", "? cannot undo"),
        ("boardsize 3; komi 0.5; play B b2; final_score", "= B+8.5"),
        ("boardsize 3; play b a1; play b c3; komi 2; final_score", "= B+7"),
        ("boardsize 3; play w b2; play b a1; komi 0; undo; final_score", "= W+9"),
        ("play b pass; play w pass; genmove b", "= pass"),
        ("boardsize 3; play b pass; play w pass; play b pass; play w b2; final_score", "= W+16.5"),
        ("boardsize 3; play b pass; play b b2; final_score", "= B+1.5"),
        ("boardsize 3; komi 0; reg_genmove b; final_score", "= 0"),
    ],
)
def test_gtp_answers(typed, answer):
    assert gtp(typed)[-1] == answer


def test_other_games_over_gtp():
    assert gtp("komi 0; boardsize 9; play w e3; play b D3", "othello") == [
        "=", "? unacceptable size", "? illegal move", "=",
    ]  # fmt: skip
    answers = gtp("boardsize 2 2; play b a1; final_score; play w b1; play b a2; genmove w", "hex")
    assert answers == ["=", "=", "? cannot score", "=", "=", "= resign"]


def test_a_network_searches_on_its_own_board_only(network, budgets):
    typed = "boardsize 9\nboardsize 3\nkomi 0.5\ntime_settings 1 0 0\ngenmove b\nshowboard\n"
    refusal, *_, board, _ = served(typed, network).split("\n\n")
    assert refusal == "? unacceptable size" and "komi is 0.5" in board
    assert budgets[1:] == [seconds_for_move(1)]  # after the search that warms it up


def test_what_a_bot_prints_stays_out_of_the_protocol(tmp_path, monkeypatch):
    (tmp_path / "chatty.py").write_text(
        "def bot(seen, legal):\n    print('hm')\n    return legal[0]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert gtp("genmove b; genmove w", player="chatty:bot") == ["= A1", "= B1"]


def test_gtp_clocks_set_the_time_for_a_move(budgets):
    gtp(
        "genmove b; time_settings 300 0 0; genmove w; time_left b 20 4; genmove b; "
        "time_settings 0 10 1; genmove w; time_settings 0 1 0; genmove b"
    )
    assert budgets == pytest.approx([1, 10, 5, 9, 1], abs=0.05)


def test_a_clock_never_runs_out(rng):
    for _ in range(200):
        period_moves = int(rng.integers(0, 26))
        period = rng.uniform(1, 60) if period_moves else 0
        clock = ByoYomi(rng.uniform(2, 600), period, period_moves)
        for _ in range(300):
            seconds = clock.seconds_for_move()
            assert 0 < seconds < clock.remaining + (0 if clock.moves_left else period)
            clock.spend(seconds)


def test_uci_clocks_set_the_time_for_a_move(budgets):
    uci(
        "go movetime 1000; go wtime 60000 btime 1 winc 500; position startpos moves e2e4; "
        "go wtime 1 btime 10000 movestogo 5; go btime -5; go infinite",
        "random",
    )
    assert budgets == pytest.approx([0.9, 2.5, 2, 0, None], abs=0.05)


def test_uci_finds_a_mate_and_reports_its_line():
    *_, info, best = uci(f"uci; isready; position fen {MATE_IN_ONE}; go")
    assert best == "bestmove a1a8" and info.endswith("pv a1a8") and "nodes 200" in info


@pytest.mark.parametrize(
    "position",
    ["startpos moves e2e5", "fen nonsense", "", "startpos moves f2f3 e7e5 g2g4 d8h4"],
)
def test_uci_gives_no_move_in_a_bad_position_and_goes_on(position):
    lines = uci(f"nonsense; position {position}; go; position startpos moves e2e4; go", "random")
    assert lines[0].startswith("info string") and lines[-2] == "bestmove 0000"
    assert lines[-1][len("bestmove ") + 1] in "78"


def test_uci_plays_on_when_nobody_claims_a_draw():
    repeated = "position startpos moves" + " g1f3 g8f6 f3g1 f6g8" * 2
    typed = f"{repeated}; go; {repeated} e2e4; go; position startpos; go"
    ranks = [line[len("bestmove ") + 1] for line in uci(typed, "random")]
    assert [rank in "12" for rank in ranks] == [True, False, True] and "0" not in ranks


def test_uci_stops_an_endless_search():
    lines = uci("go infinite; isready; stop; isready", "mcts:1000000")
    assert lines[0] == "readyok" and sum(line.startswith("bestmove") for line in lines) == 1


def test_a_game_without_a_protocol_is_refused():
    result = CliRunner().invoke(main, ["engine", "random", "--game", "connect4"])
    assert result.exit_code == 2 and "neither GTP nor UCI" in result.stderr


@pytest.mark.long
def test_python_chess_plays_a_game_on_the_clock():
    command = [*OURSELVES, "mcts:1000000", "--game", "chess", "--seed", "0"]
    rng = np.random.default_rng(0)
    board = chess.Board()
    with chess.engine.SimpleEngine.popen_uci(command, timeout=600) as engine:
        while board.ply() < 30 and not board.is_game_over():
            played = engine.play(
                board, chess.engine.Limit(white_clock=2), info=chess.engine.INFO_ALL
            )
            assert played.info["pv"][0] == played.move and played.info["nodes"] < 1_000_000
            board.push(played.move)
            if not board.is_game_over():
                board.push(rng.choice(list(board.legal_moves)))
        with engine.analysis(chess.Board(MATE_IN_ONE)) as endless:
            endless.stop()
            assert endless.wait().move in chess.Board(MATE_IN_ONE).legal_moves
        found = engine.play(chess.Board(MATE_IN_ONE), chess.engine.Limit(time=1))
        assert found.move.uci() == "a1a8"


@pytest.mark.long
def test_gomill_referees_a_match_against_gnu_go(tmp_path):
    ours = [*OURSELVES, "mcts:200", "--game", "go", "--seed", "0"]
    rules = ["--chinese-rules", "--capture-all-dead", "--positional-superko"]
    theirs = [installed("gnugo"), "--mode", "gtp", *rules]
    (tmp_path / "match.ctl").write_text(
        f"competition_type = 'playoff'\n"
        f"players = {{'ours': Player({ours}), 'theirs': Player({theirs})}}\n"
        f"matchups = [Matchup('ours', 'theirs', board_size=5, komi=0.5, alternating=True,\n"
        f"                    scorer='internal', number_of_games=2)]\n"
    )
    subprocess.run([installed("ringmaster"), tmp_path / "match.ctl", "run", "--quiet"], check=True)
    records = [file.read_text() for file in (tmp_path / "match.games").iterdir()]
    assert len(records) == 2
    assert not any("+F]" in record or "Void" in record for record in records)  # no forfeit
