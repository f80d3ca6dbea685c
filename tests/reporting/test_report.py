import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from browser import page
from click.testing import CliRunner
from scipy.special import expit

import selfplay
from selfplay.cli import main
from selfplay.reporting import charts, evidence
from selfplay.reporting.diagnosis import diagnose
from selfplay.reporting.payoffs import Payoffs, stored_payoffs
from selfplay.reporting.report import report
from selfplay.reporting.study import study

EXPERIMENT = Path(__file__).parents[2] / "experiments" / "rps_cycling.yaml"
HOSTILE = "<img src=x onerror=alert(1)> $\\frac{$ \"a\" 'b' {{ 7 * 7 }}"
PLAIN_PPO = {"agent.barrier": 0, "agent.anchor_weight": 0, "agent.averaging": 1}
STORED = (".pt", ".json", ".csv")
STEPS = np.arange(10)


def exact(leads, against_random=None):
    leads = np.array(leads, float)
    episodes = [1000 * (at + 1) for at in range(len(leads))]
    known = leads.mean(1) if against_random is None else np.array(against_random)
    return Payoffs(episodes, leads, 0 * leads, 0.5 + leads / 2, 100, against_random=known)


def sampled(leads, rng, games=50):
    """As a run would store them, with `games` in each seat. Without draws, noise is greatest."""
    tallies = [
        {"lineup": [str(row), str(column)], "games": games, "wins": [won, games - won]}
        | {"sums": [2 * won - games, games - 2 * won], "squares": [games, games]}
        for (row, column), won in np.ndenumerate(rng.binomial(games, 0.5 + leads / 2))
    ]
    checkpoints = {1000 * (at + 1): Path(str(at)) for at in range(len(leads))}
    run = SimpleNamespace(checkpoints=checkpoints, history=[{"nash": []}], results=lambda: tallies)
    return stored_payoffs(run)


def ladder(strengths):
    return 2 * expit(np.subtract.outer(strengths, strengths)) - 1


def wheel(angles, size=1.0):
    return size * np.sin(np.subtract.outer(angles, angles))


def history(**series):
    """Each series begins with the untrained player."""
    points = enumerate(zip(*series.values(), strict=True))
    return [{"episodes": 1000 * at, **dict(zip(series, p, strict=True))} for at, p in points]


FLAT, LEARNT = history(score_vs_random=[0.5] * 11), history(score_vs_random=[0.5] + [1.0] * 10)


def only(run):
    (finding,) = study(run).findings
    return finding


def test_ratings_explain_all_of_a_ladder_and_none_of_rock_paper_scissors():
    assert evidence.cyclic_share(exact(ladder(STEPS / 3))) == pytest.approx(0)
    game = exact([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    assert evidence.cyclic_share(game) == pytest.approx(1)
    assert evidence.upsets(game) == [(2, 0)]
    assert evidence.widest_circle(game) == evidence.Circle((0, 2, 1), 1.0)


def test_a_ladder_is_climbed_descended_or_level(rng):
    kinds = [diagnose(LEARNT, sampled(ladder(STEPS * slope), rng)).kind for slope in (0.3, -0.3, 0)]
    assert kinds == ["improving", "worse", "stalled"]


def test_always_beating_ones_past_is_no_circle_though_no_rating_fits_it():
    table = exact(np.sign(np.subtract.outer(STEPS, STEPS)))
    assert evidence.cyclic_share(table) > 0.2
    assert diagnose(history(exploitability=[1.0] * 11), table).kind == "improving"


def test_a_wheel_is_cycling_and_the_worst_defeat_is_named(rng):
    leads = wheel(STEPS * 1.1, 0.6)
    leads[7, 3], leads[3, 7] = -0.98, 0.98
    verdict = diagnose(FLAT, sampled(leads, rng))
    assert verdict.kind == "cycling"
    assert re.search(r"that at 8,000 games gets .* against that at 4,000", verdict.findings[-1])


def test_circles_count_after_a_good_start_but_not_once_they_are_left_behind(rng):
    def table(strengths, circling):
        leads = ladder(strengths)
        leads[np.ix_(circling, circling)] = wheel(np.arange(6) * 2.1, 0.8)
        return sampled(leads, rng)

    assert diagnose(LEARNT, table(STEPS.clip(0, 4), STEPS[4:])).kind == "cycling"
    assert diagnose(LEARNT, table(STEPS.clip(5, 9), STEPS[:6])).kind == "improving"


def test_tiny_circles_are_the_verdict_only_where_nothing_else_has_happened():
    table = exact(wheel(STEPS * 1.1, 0.001))
    aimless = diagnose(history(exploitability=[0.004] + [0.008] * 10), table)
    assert aimless.kind == "cycling"
    assert "small: a best response wins 0.008 a game" in aimless.findings[1]
    assert diagnose(history(exploitability=[0.46] + [0.008] * 10), table).kind == "settled"


def test_a_gain_since_the_start_is_denied_only_where_there_is_none():
    def denied(values):
        findings = diagnose(history(exploitability=values), exact(ladder(STEPS / 30))).findings
        return any("No yardstick shows a clear gain" in finding for finding in findings)

    assert denied([0.46] * 11)
    assert not denied(np.linspace(0.46, 0.25, 11))


def test_part_of_a_lap_is_told_from_progress_by_play_against_random():
    rock_then_paper, beaten = [[0, -1, -1], [1, 0, 0], [1, 0, 0]], history(exploitability=[1.0] * 4)
    assert diagnose(beaten, exact(rock_then_paper, [0, 0, 0])).kind == "cycling"
    assert diagnose(beaten, exact(rock_then_paper, [0, 0.4, 0.4])).kind == "improving"


def test_noise_alone_seldom_raises_an_alarm(rng):
    tables = [sampled(np.zeros((10, 10)), rng) for _ in range(500)]
    kinds = [diagnose(FLAT, table).kind for table in tables]
    assert "cycling" not in kinds
    assert kinds.count("stalled") > 0.92 * len(tables)
    # Tested one by one at 5%, some pair would pass in nine tables of ten.
    assert np.mean([bool(evidence.upsets(table)) for table in tables]) < 0.05
    assert np.mean([evidence.cyclic_share(table) for table in tables]) < 0.1


def test_a_long_run_is_thinned_and_keeps_its_ends(rng):
    table = sampled(ladder(np.arange(70) / 10), rng)
    assert (len(table.episodes), table.episodes[0], table.episodes[-1]) == (30, 1000, 70_000)
    assert table.winrates[-1, 0] > 0.95


def test_without_a_table_the_yardstick_decides(rng):
    def kind(values, name="return"):
        return diagnose(history(**{name: values + rng.normal(size=len(values))}), None).kind

    assert kind(5 * np.arange(11)) == "improving"
    assert kind(-5 * np.arange(11), "return_in_self_play") == "worse"
    assert kind(np.array([0] + [50] * 10)) == "stalled"
    assert kind(np.array([0] + [50] * 4)) == kind(5 * np.arange(3)) == "early"


def test_seeds_that_are_measured_at_other_episodes_share_an_axis():
    episodes, values = charts.across_seeds([[(0, 0), (10, 1), (20, 2)], [(0, 0), (5, 5)]])
    assert episodes.tolist() == [0, 5, 10, 20]
    np.testing.assert_equal(values, [[0, 0.5, 1, 2], [0, 5, np.nan, np.nan]])


@pytest.mark.parametrize(
    ("settings", "seed"),
    [
        ({}, 0),
        pytest.param({}, 1, marks=pytest.mark.long),
        pytest.param(PLAIN_PPO, 0, marks=pytest.mark.long),
    ],
)
def test_naive_self_play_on_rps_is_cycling(tmp_path, settings, seed):
    options = {"episodes": 10_000, "seed": seed, "settings": settings, "quiet": True}
    selfplay.train("rps", "ppo", "naive", out=tmp_path, **options)
    result = CliRunner().invoke(main, ["report", str(tmp_path)], catch_exceptions=False)
    assert f"{tmp_path.name}: Cycling" in result.stdout
    assert result.stdout.endswith(f"{tmp_path / 'report.html'}\n")
    assert "<h2>Cycling" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.long
def test_a_healthy_connect_four_run_is_not_cycling(train, tmp_path):
    options = {"episodes": 20_000, "checkpoints": 5, "benchmark_games": 400}
    run = train("connect4", "ppo", "naive", **options)
    finding = only(run)
    assert finding.verdict.kind == "improving"
    assert "cycling" not in report(run).read_text("utf-8").lower()
    # The page agrees with what training wrote.
    stored = np.loadtxt(run.path / "results/winrate_matrix.csv", str, delimiter=",")[1:, 1:]
    assert finding.table.winrates == pytest.approx(stored.astype(float))
    assert finding.table.nash_over_time()[-1] == pytest.approx(run.history[-1]["nash"], abs=1e-6)


def test_kuhn_is_healthy_and_its_exact_table_is_what_many_games_give(train):
    run = train("kuhn", "ppo", "naive", episodes=5000, checkpoints=4, benchmark_games=20_000)
    finding, played = only(run), stored_payoffs(run)
    assert finding.verdict.kind == "improving"
    assert finding.table.exact and not finding.table.by_wins
    assert finding.table.leads[-1, 0] > 10 * played.errors[-1, 0]
    assert (np.abs(finding.table.leads - played.leads) <= 4 * played.errors).all()
    assert "Mean return of the row" in report(run).read_text("utf-8")


def test_a_plug_in_game_is_imported_only_when_it_is_named(train, tmp_path, monkeypatch):
    code = "from selfplay.games import rps\nclass Throws(rps.RockPaperScissors): pass"
    (tmp_path / "throws.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    run = train("throws:Throws", "ppo", "naive", episodes=30, checkpoints=3)
    assert "--game throws:Throws" in only(run).caveat
    assert study(run, "throws:Throws").findings[0].table.exact


def test_a_run_is_reported_as_it_trains_and_is_left_as_it_was(train, tmp_path):
    pages = {}

    def files():
        return {p: p.read_bytes() for p in (tmp_path / "run").rglob("*") if p.suffix in STORED}

    def look(context):
        checkpoints = len(selfplay.Run.open(tmp_path / "run").checkpoints)
        if checkpoints not in pages:
            before = files()
            pages[checkpoints] = report(tmp_path / "run", tmp_path / "now.html").read_text("utf-8")
            assert before and files() == before

    train("rps", "ppo", "naive", episodes=90, checkpoints=3, callbacks=[look])
    assert list(pages) == [0, 1, 2]
    assert all("Too early to tell" in text and "not finished" in text for text in pages.values())
    assert ["<h3>Elo" in text for text in pages.values()] == [False, False, True]


def test_a_general_sum_experiment_has_cross_play_and_no_ratings(tmp_path):
    header = {"experiment_id": str(tmp_path / "ipd"), "environment": "ipd", "seeds": [0, 1]}
    header |= {"episodes": 12, "checkpoints": 3, "benchmarking_episodes": 4}
    header |= {"algorithms": ["ppo"], "self_play_training_schemes": ["naive"]}
    (tmp_path / "ipd.yaml").write_text(yaml.safe_dump({"experiment": header}))
    done = selfplay.run_experiment(tmp_path / "ipd.yaml", quiet=True)
    text = re.sub(r'src="[^"]*"', "", report(done.path).read_text("utf-8"))
    assert "Return in self-play" in text
    assert all(f"{cell.mean[0]:+.3f} ± {cell.error[0]:.3f}" in text for cell in done.cross_play)
    assert len(done.cross_play) == 2
    assert not re.search("Elo|Nash|Winrate|cyclic|Relative performance", text)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    shrunk = {"training_episodes": 5000, "save_interval": 1000, "agent.network.width": 16}
    out = tmp_path_factory.mktemp("experiment")
    file = yaml.safe_load(EXPERIMENT.read_text("utf-8"))
    file["self_play_training_schemes"] = {"psro": {"responses": 8, "payoff_games": 2}}
    (out / "file.yaml").write_text(yaml.safe_dump(file))
    return selfplay.run_experiment(out / "file.yaml", out=out, settings=shrunk, quiet=True)


def test_an_experiment_gives_each_run_a_verdict_and_compares_its_schemes(experiment):
    found = study(experiment.path)
    assert {finding.name: finding.verdict.kind for finding in found.findings} == {
        "run-0/naive-dqn": "cycling",
        "run-1/naive-dqn": "cycling",
        "run-0/psro-dqn": "settled",
        "run-1/psro-dqn": "settled",
    }
    curves = [[value for _, value in curve] for curve in found.relative["naive-dqn", "psro-dqn"]]
    assert curves == list(experiment.relative_performance.values())


def test_the_pages_stand_alone_and_keep_names_as_text(experiment, train, tmp_path):
    def bot(observation, legal):
        return 0

    bot.__qualname__ = HOSTILE
    named = train("rps", "ppo", "naive", out=HOSTILE, episodes=30, checkpoints=3, baselines=[bot])
    pages = report(experiment.path, tmp_path / "many.html"), report(named, tmp_path / "one.html")
    with page(width=380) as tab:
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        for path, pictures in zip(pages, (2 + 1 + 4 * 2, 2 + 2), strict=True):
            tab.goto(path.as_uri())
            drawn = tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
            assert drawn == [True] * pictures
            assert tab.evaluate("document.documentElement.scrollWidth") <= 380
        assert tab.inner_text("h1") == HOSTILE
        assert HOSTILE in tab.inner_text("#yardsticks") and HOSTILE in tab.inner_text("#settings")

        tab.goto(pages[0].as_uri())
        tab.click(".badge >> nth=-1")
        assert tab.is_visible("[id='run-1/psro-dqn'] .heatmap")
    assert {url for url in requests if not url.startswith("data:")} == {p.as_uri() for p in pages}


def test_mistakes_get_one_message(experiment, tmp_path):
    run = experiment.runs[0].path
    for arguments, message in (
        ([tmp_path / "nowhere"], "is not a folder"),
        ([tmp_path], "holds no run"),
        ([run, "--out", run / "manifest.json"], "must end in .html"),
    ):
        result = CliRunner().invoke(main, ["report", *map(str, arguments)])
        assert result.exit_code == 2 and message in result.stderr
