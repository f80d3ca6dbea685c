"""`balance`, `levels`, and the temperature that a run chooses."""

import json

import pytest
from card_games import highest
from click.testing import CliRunner

import selfplay
from selfplay import SelfplayError, load
from selfplay.cli import main


def command(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_balance_finds_the_known_figures_of_random_tic_tac_toe():
    (random,) = selfplay.balance("random", task="tictactoe", games=4000, seed=1).strengths
    known = [(random.shares[0], 0.6484), (random.draws, 0.1270), (random.length, 7.6262)]
    assert all(abs(value - truth) < high - low < 0.1 for (value, low, high), truth in known)
    assert (random.favoured, random.usual_lengths) == (0, (5, 9))
    assert selfplay.balance(task=highest(), games=600).strengths[0].favoured is None


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    options = {"episodes": 6000, "checkpoints": 4, "baselines": [], "quiet": True}
    return selfplay.train("tictactoe", out=tmp_path_factory.mktemp("run"), **options)


def test_a_run_stands_for_several_strengths(run):
    strengths = json.loads(command("balance", run.path, "--games", 200, "--json"))["strengths"]
    assert [each["player"] for each in strengths][::3] == ["random", str(run.path)]
    assert "is favoured" in command("balance", run.path, "--games", 200)


def test_levels_have_their_winrates_on_other_games(run, tmp_path):
    wanted = ["--level", "easy=60%", "--level", "fair=0.75", "--level", "none=0.1"]
    text = command("levels", run.path, *wanted, "--out", tmp_path, "--games", 3000)
    for name, winrate in (("easy", 0.6), ("fair", 0.75)):
        played = selfplay.match(tmp_path / f"{name}.pt", "random", games=5000, seed=9)
        assert played.score == pytest.approx(winrate, abs=0.03)
    assert text.count("out of reach") == 1
    usual = selfplay.levels(run, tmp_path).levels
    assert sorted(usual, key=lambda level: level.score) == usual
    assert [level.name for level in usual] == ["easy", "medium", "hard"]


def test_levels_refuses_what_it_cannot_make(run, tmp_path):
    with pytest.raises(SelfplayError, match="needs plain letters"):
        selfplay.levels(run, tmp_path, {"../easy": 0.5})
    with pytest.raises(SelfplayError, match="from 0 to 1"):
        selfplay.levels(run, tmp_path, {"easy": 30})
    with pytest.raises(SelfplayError, match="no temperature"):
        selfplay.levels("random", tmp_path, task="tictactoe")


def test_a_run_plays_colder_where_that_wins_and_not_where_it_must_mix(tmp_path):
    def trained(game, episodes):
        return selfplay.train(
            game,
            episodes=episodes,
            out=tmp_path / game,
            checkpoints=1,
            quiet=True,
            benchmark_games=2000,
        )

    euchre = trained("euchre", 6000)
    chosen = euchre.history[-1]["temperature"]
    assert load(euchre).describe()["temperature"] == chosen < 1
    assert load(euchre, simulations=4).describe()["temperature"] == 0
    assert selfplay.match(euchre, load(euchre, temperature=1), games=4000).returns[0] > 0
    assert trained("rps", 2000).history[-1]["temperature"] == 1
