import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

import selfplay
from selfplay.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def test_a_run_ends_with_commands_that_work(run):
    trained = run("train --game kuhn --episodes 200 --out 'my run' --set agent.learning_rate=1e-2")
    assert trained.exit_code == 0
    assert "exploitability" in trained.stderr  # the progress bar
    assert "200 games" in trained.stdout
    lines = [line.strip() for line in trained.stdout.splitlines()]
    steps = [line.removeprefix("selfplay ") for line in lines if line.startswith("selfplay ")]
    steps = [step + " --terminal" * step.startswith("play") for step in steps]  # or it would serve
    assert [run(step).exit_code for step in steps] == [0] * 5
    assert len(json.loads(run("rank 'my run' --json").stdout)["nash"]) == 2
    assert len(json.loads(run("rank 'my run' random random --json").stdout)["nash"]) == 3


def test_simulations_reach_network_players_only(run):
    run("train --game tictactoe --episodes 2 --out t")
    result = json.loads(run("match t mcts:7 --games 6 --simulations 3 --json").stdout)
    assert [player["simulations"] for player in result["players"]] == [3, 7]
    assert 0 <= result["score"] <= 1


def test_exploit(run):
    result = json.loads(run("exploit random --game kuhn --json").stdout)
    assert result["exploitability"] == pytest.approx(11 / 24)
    assert "2.3736" in run("exploit random --game leduc").stdout


def test_list(run):
    assert all(name in run("list").stdout for name in ("othello", "exit", "delta-limit-uniform"))
    listed = run("list ppo --game leduc").stdout
    assert "agent.network.width" in listed
    assert "* mixed " in listed and "  classic " in listed
    assert "*" not in run("list ppo").stdout


def test_a_preset_is_picked_by_its_flag_and_printed_first(run):
    trained = run("train --game kuhn --episodes 2 --preset classic")
    preset, path = trained.stderr.splitlines()[:2]
    assert preset.startswith("Preset classic of ppo (")
    assert path.startswith("Self-play runs on ")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train", "--game"),
        ("train --game conect4 --episodes 1", "did you mean 'connect4'"),
        ("train --game kuhn --agent exit --episodes 1", "hidden information"),
        ("train --game kuhn --episodes 1 --set agent.clip", "key=value"),
        ("train --game kuhn --episodes 1 --set agent.learning_rate=fast", "agent.learning_rate"),
        ("train --game kuhn --episodes 1 --preset mixd", "did you mean 'mixed'"),
        ("train absent.yaml", "no experiment file"),
        ("match absent random", "no player"),
        ("match random random --game rps --set rounds=2", "game.NAME"),
        ("exploit random --game connect4 --responses 0", "from 1 to 100"),
        ("list pop", "did you mean 'ppo'"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(line, message, run):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, **options
    ).stdout


def test_help_imports_no_torch():
    code = """
import sys
from selfplay.cli import main
main(["train", "--help"], standalone_mode=False)
print({"torch", "numba"} & set(sys.modules))
"""
    assert python(code).endswith("set()\n")


def test_a_second_run_compiles_nothing(tmp_path):
    code = """
import tempfile, selfplay
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    selfplay.train("connect4", "exit", episodes=2, benchmark_games=2, out=tempfile.mkdtemp(dir="."))
print(len(recorder.buffer))
"""
    selfplay.train("connect4", "exit", episodes=2, benchmark_games=2, out=tmp_path / "first")
    assert python(code, cwd=tmp_path) == "0\n"


def test_every_public_name_loads():
    assert all(getattr(selfplay, name) is not None for name in selfplay.__all__)
