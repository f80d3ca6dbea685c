import subprocess
import sys
from pathlib import Path

import pytest
from stored import contents, stop_at

from selfplay import SelfplayError, load
from selfplay.base.yaml_text import read_yaml

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "trust"


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark forks")
def test_a_slice_of_the_trust_benchmark():
    command = [sys.executable, BENCHMARK, "kills", "faults", "--kills", "12"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (done.stdout.count(" 3 kills"), done.stdout.count("Falling back")) == (4, 5)


def test_retention_bounds_the_disk_and_changes_nothing_else(train):
    settings = {"agent.games_per_iteration": 1, "scheme.window": 3}
    same = {"episodes": 30, "settings": settings, "save_every": 0}
    everything = train("rps", "ppo", "delta-uniform", out="all", **same)
    train("rps", "ppo", "delta-uniform", keep=2, callbacks=stop_at(15), **same)
    run = train("rps", "ppo", "delta-uniform", keep=2, **same)
    assert [count for count, _ in run.archived()] == [26, 27, 28, 29, 30]
    assert len(list(run.path.glob("menagerie/*/*"))) == 6  # one more for the save before
    assert contents(run.path)[1:3] == contents(everything.path)[1:3]


def test_retention_spares_whatever_a_table_holds(train):
    settings = {"scheme.payoff_games": 2, "scheme.responses": 20}
    run = train("rps", "ppo", "psro", episodes=20, keep=0, settings=settings)
    assert len(run.menagerie) == 21


def test_loading_falls_back_to_the_save_before(train, capsys):
    run = train("rps", episodes=4, save_every=0)
    max(run.path.glob("saves/*-players.pt")).write_bytes(b"")
    assert load(run).game.name == "rps"
    assert "Falling back to the save at 3 games" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &a [*a]", "holds it"),
        ("a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(30)), "deep"),
    ],
)
def test_yaml_beyond_the_limits_is_refused(text, message):
    with pytest.raises(SelfplayError, match=message):
        read_yaml(text, "it")


def test_aliases_within_the_limits_work():
    assert read_yaml("a: &a {x: 1}\nb: {<<: *a, y: 2}", "it")["b"] == {"x": 1, "y": 2}
