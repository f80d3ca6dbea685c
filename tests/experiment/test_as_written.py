"""Settings and arguments as people write them: each works, or gets one message."""

import shlex

import pytest
from click.testing import CliRunner

import selfplay
from selfplay import SelfplayError, load, make_task, match
from selfplay.base.yaml_text import read_yaml
from selfplay.cli import main
from selfplay.experiment.file import ExperimentFile, read_experiment


@pytest.fixture
def header(tmp_path):
    def read(**lines):
        lines = {"experiment_id": "x", "environment": "kuhn", "algorithms": "[ppo]"} | lines
        text = "".join(f"  {key}: {value}\n" for key, value in lines.items())
        (tmp_path / "file.yaml").write_text(f"experiment:\n{text}")
        return read_experiment(tmp_path / "file.yaml", {}, ExperimentFile)[0].experiment

    return read


@pytest.mark.parametrize(
    ("key", "written", "meant"),
    [
        ("time", "1h30", 5400),
        ("time", "2m30", 150),
        ("time", "5 minutes", 300),
        ("time", "1 Hour, 30 min", 5400),
        ("time", "00:30:00", 1800),
        ("time", "1:30:00", 5400),
        ("time", "1e2", 100),
        ("time", ".5h", 1800),
        ("episodes", "10,000", 10_000),
        ("episodes", "10_000", 10_000),
        ("episodes", "1e4", 10_000),
        ("episodes", "null", None),
        ("seed", "010", 10),
        ("checkpoints", "[100,200,300]", [100, 200, 300]),
        *(("experiment_id", id, id) for id in ("2026_01_05", "1.10", "2026-01-05", "007", "no")),
    ],
)
def test_a_value_means_what_was_meant(key, written, meant, header):
    assert getattr(header(**{key: written}), key) == meant


@pytest.mark.parametrize(
    ("key", "written", "message"),
    [
        ("time", "1:30", "could be 1h30m or 1m30s"),
        ("time", "1,5h", "no duration"),
        ("time", "5 fortnights", "no duration"),
        ("episodes", "yes", "valid integer"),
        ("episodes", "10.000", "could be a decimal one"),
        ("seed", "on", "must be a number"),
        ("checkpoints", "[2,500, 7,500]", "write 2500"),
        ("checkpoints", "[2,500,7,500]", "write 2,500 as 2500"),
        ("checkpoints", "[1,000]", "write 1000"),
        ("checkpoints", str(list(range(1, 1501))), "the most is 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_value_gets_a_message(key, written, message, header):
    with pytest.raises(SelfplayError, match=message):
        header(**{key: written})


def test_a_number_reaches_an_outside_environment_as_one():
    assert read_yaml("1e1", "it", "game.g") == 10.0
    assert read_yaml("1.10", "it", "experiment_id") == "1.10"


@pytest.mark.parametrize(("typed", "meant"), [("lr", "learning_rate"), ("gamma", "discount")])
def test_a_short_name_gets_a_suggestion(typed, meant, train):
    with pytest.raises(SelfplayError, match=f"did you mean '{meant}'"):
        train("kuhn", episodes=1, settings={f"agent.{typed}": 0.1})


def test_loose_arguments_work(train):
    assert match("random", "random", task="kuhn", games=1e1, seed=None).games == 10
    seen = []
    train("kuhn", episodes=1, callbacks=seen.append)
    assert len(seen) == 1
    assert train("kuhn", episodes=2, out="b", settings={"agent.batch_size": 1e12}).finished


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: load(None), "None is no player"),
        (lambda _: load("random", simulations=2.5), "simulations"),
        (lambda _: load("random").act(make_task("rps").replay()), "a list of positions"),
        (lambda _: match("random", "random", task="kuhn", games="many"), "games"),
        (lambda _: match("random", "random", task="kuhn", save_games=""), "a file's name"),
        (lambda _: selfplay.rank("random"), "a list of players"),
        (lambda train: train("kuhn", episodes=1, callbacks=[3]), "callbacks must be functions"),
        (
            lambda train: train("kuhn", "dqn", episodes=1, settings={"agent.batch_size": 1e12}),
            "batch_size",
        ),
    ],
)
def test_a_wrong_argument_gets_a_message(call, message, train):
    with pytest.raises(SelfplayError, match=message):
        call(train)


def test_a_folder_of_too_many_players_is_refused_before_any_is_read(tmp_path):
    for number in range(1001):
        (tmp_path / f"{number}.pt").touch()
    result = CliRunner().invoke(main, ["rank", str(tmp_path)])
    assert result.exit_code == 2 and "1,001 players" in result.stderr


AGENT = """
import selfplay

class Lazy(selfplay.Learner):
    def actor(self, progress): return selfplay.load("random")
    def player(self): return selfplay.load("random")
    def learn(self, experience, progress): return {}
    def state_dict(self): return {}
    def load_state_dict(self, state): pass

class Mine(selfplay.Agent):
    def learner(self, setup): return Lazy()
"""


def test_every_command_that_a_plug_in_agents_run_prints_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "lazy_agent.py").write_text(AGENT)
    words = "train --game kuhn --agent lazy_agent:Mine --episodes 4 --out run"
    printed = CliRunner().invoke(main, words).stdout.splitlines()
    commands = [shlex.split(line)[1:] for line in printed if line.startswith("  selfplay ")]
    assert len(commands) == 5
    for command in commands:
        in_the_terminal = ["--terminal"] if command[0] == "play" else []
        result = CliRunner().invoke(main, command + in_the_terminal, input="quit\n")
        assert result.exit_code == 0, (command, result.output)
