"""SGF and PGN, as outside readers see them."""

import io
import json
import re
import subprocess

import chess.pgn
import mock_engine
import pytest
from programs import installed

import selfplay
from selfplay import SelfplayError
from selfplay.games.go.planes import STONES
from selfplay.players.simple import RandomPlayer

AWKWARD = 'a]b\\c"d];B[aa]\n[Result "é'
SGF_VALUE = re.compile(r"([A-Z]*)\[((?:[^\]\\]|\\.)*)\]")


def named(name):
    player = RandomPlayer()
    player.name = name
    return player


def saved(tmp_path, suffix, task, games=2):
    """The text of a match in that format, and the same games as JSON."""
    files = [tmp_path / f"games{suffix}", tmp_path / "games.jsonl"]
    for file in files:
        selfplay.match(named(AWKWARD), "random", task=task, games=games, save_games=file)
    return files[0].read_text("utf-8"), list(map(json.loads, files[1].read_text().splitlines()))


def values(sgf):
    return [(key, re.sub(r"\\(.)", r"\1", value)) for key, value in SGF_VALUE.findall(sgf)]


def test_sgf_holds_each_game_with_its_names_escaped(tmp_path):
    task = selfplay.make_task("go", size=5, komi=0.5)
    text, games = saved(tmp_path, ".SGF", task)
    records = text.split("(;FF[4]")[1:]
    for record, game in zip(records, games, strict=True):
        found = dict(values(record))
        assert [found["PB"], found["PW"]] == [name.replace("\n", " ") for name in game["players"]]
        assert (found["SZ"], found["KM"]) == ("5", "0.5")
        assert found["RE"][0] == ("B" if game["returns"][0] > 0 else "W")
        points = [value for key, value in values(record) if key in ("B", "W")]
        names = [f"{p[0]}{5 - 'abcde'.index(p[1])}" if p else "pass" for p in points]
        assert list(task.replay(names).moves) == game["moves"]


def test_gnu_go_reads_the_board_from_our_sgf(tmp_path):
    program = installed("gnugo")
    task = selfplay.make_task("go", size=7, komi=4.5)
    _, (game,) = saved(tmp_path, ".sgf", task, games=1)
    asked = f"loadsgf {tmp_path / 'games.sgf'}\nget_komi\nlist_stones black\nlist_stones white\n"
    done = subprocess.run([program, "--mode", "gtp"], input=asked, capture_output=True, text=True)
    _, komi, *stones = [answer.split() for answer in done.stdout.split("=")[1:]]
    assert komi == ["4.5"]
    planes = task.replay(game["moves"]).observation(0)[STONES:]
    for seat in (0, 1):
        ours = {task.action_name(seat, int(cell)) for cell in planes[seat].ravel().nonzero()[0]}
        assert set(stones[seat]) == ours


@pytest.mark.parametrize(
    ("game", "kind", "result"), [("hex", "11", r"[BW]\+"), ("othello", "2", r"[BW]\+\d+|0")]
)
def test_other_games_have_their_own_sgf(tmp_path, game, kind, result):
    text, (played,) = saved(tmp_path, ".sgf", game, games=1)
    found = dict(values(text))
    assert found["GM"] == kind and re.fullmatch(result, found["RE"]) and "KM" not in found
    assert sum(key in ("B", "W") for key, _ in values(text)) == len(played["moves"])


def test_sgf_records_a_resignation(tmp_path):
    engine = mock_engine.command("gtp", tmp_path / "log", "resign")
    selfplay.match(engine, "random", task="hex", games=2, save_games=tmp_path / "games.sgf")
    assert re.findall(r"RE\[(.*)\]", (tmp_path / "games.sgf").read_text()) == ["W+R", "B+R"]


@pytest.mark.parametrize("settings", [{}, {"fen": "4k3/PP6/8/8/8/8/6pp/4K3 b - - 0 7"}])
def test_pgn_is_read_back_move_for_move(tmp_path, settings):
    task = selfplay.make_task("chess", **settings)
    text, games = saved(tmp_path, ".pgn", task)
    file = io.StringIO(text)
    for game in games:
        read = chess.pgn.read_game(file)
        assert not read.errors
        names = [name.replace("\n", " ") for name in game["players"]]
        assert [read.headers["White"], read.headers["Black"]] == names
        assert read.headers["Result"] == {1: "1-0", 0: "1/2-1/2", -1: "0-1"}[game["returns"][0]]
        moves = [move.uci() for move in read.mainline_moves()]
        assert list(task.replay(moves).moves) == game["moves"]
    assert chess.pgn.read_game(file) is None


@pytest.mark.parametrize(("game", "file"), [("chess", "a.sgf"), ("tictactoe", "a.pgn")])
def test_the_wrong_format_is_refused_before_any_game(tmp_path, game, file):
    def never_asked(observation, legal):
        raise AssertionError

    with pytest.raises(SelfplayError, match="needs a game that speaks"):
        selfplay.match(never_asked, "random", task=game, save_games=tmp_path / file)
