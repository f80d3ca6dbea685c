from itertools import chain, cycle, islice, product

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.base import registry
from selfplay.base.storage import write_csv
from selfplay.search.search import is_searchable
from selfplay.training.budget import Budget
from selfplay.training.plan import Options

LIGHT = {
    "ppo": {},
    "pg": {},
    "dqn": {"agent.min_memory": 8, "agent.batch_size": 8},
    "sac": {"agent.batch_size": 32},
    "exit": {"agent.search.simulations": 4, "agent.network": {"body": "mlp", "width": 8}},
    "mcts": {"agent.simulations": 2},
}
LIGHT_SCHEME = {
    "responses": 2,
    "payoff_games": 2,
    "payoff_matrix_trials": 2,
    "exploit_n_rbbrs": 0,
    "stopping_eps": 0,
    "populations": 1,
    "against": ["random"],
    "report_games": 2,
    "freeze": {"unit": "iterations", "delay": 1, "interval": 1, "minimum": 0, "threshold": 9},
}
LIKE_IPD = ("stag-hunt", "chicken", "asymmetric-chicken", "bos", "asymmetric-bos")
GAMES = [game for game in registry.installed("game") if game not in LIKE_IPD]
#: By what they ask of an agent.
KINDS_OF_SCHEME = {
    "archive one learner": [
        "naive", "fixed", "pfsp", "delta-uniform", "delta-limit-uniform", "full-history",
        "half-history", "last-quarter-history",
    ],
    "restart it": ["psro", "sequential-psro", "succession"],
    "meet snapshots": ["league", "pipeline-psro", "parallel-psro", "dch", "rectified-psro"],
    "keep to one seat": ["independent", "nash-memory", "level-1"],
}  # fmt: skip


def pair_off(firsts, seconds):
    """The fewest pairs in which each of both lists appears."""
    count = max(len(firsts), len(seconds))
    return set(islice(zip(cycle(firsts), cycle(seconds)), count))


def grid(firsts, seconds, quick):
    """Every pair; those outside `quick` are long tests."""
    return [
        pytest.param(*pair, marks=() if pair in quick else pytest.mark.long)
        for pair in product(firsts, seconds)
    ]


#: Each agent meets each kind of scheme, and each scheme some agent.
QUICK_AGENTS_AND_SCHEMES = {
    pair for schemes in KINDS_OF_SCHEME.values() for pair in pair_off(LIGHT, schemes)
}
#: Each game is trained by some agent, and each agent meets a game that it takes and, if there is
#: such a thing, one that it refuses.
QUICK_GAMES_AND_AGENTS = pair_off(GAMES, ["ppo", "dqn", "sac", "pg"]) | set(
    product(["tictactoe", "ipd"], registry.installed("agent"))
)


def test_every_scheme_is_of_some_kind():
    assert set(chain(*KINDS_OF_SCHEME.values())) == set(registry.installed("scheme"))


@pytest.mark.parametrize(
    ("agent", "scheme"), grid(LIGHT, registry.installed("scheme"), QUICK_AGENTS_AND_SCHEMES)
)
def test_every_agent_trains_under_every_scheme(agent, scheme, train):
    known = registry.find("scheme", scheme).model_fields
    settings = LIGHT[agent] | {f"scheme.{k}": v for k, v in LIGHT_SCHEME.items() if k in known}
    settings |= {"scheme.benchmarking_episodes": 4} if scheme == "fixed" else {}
    settings |= {"scheme.levels": 2} if "levels" in known and scheme != "sequential-psro" else {}
    settings |= {"scheme.live_games": 2} if "live_games" in known else {}
    settings["agent.games_per_iteration"] = 8
    run = train(
        "connect4",
        agent,
        scheme,
        episodes=30,
        checkpoints=[13],
        benchmark_games=2,
        settings=settings,
    )
    assert (run.episodes, list(run.checkpoints)) == (30, [13, 30])
    assert bool(run.menagerie) == (scheme not in ("naive", "fixed", "independent", "level-1"))
    if agent != "mcts" and len(run.learners) == 1:
        early = load(run, at=13).members(0)[0][1].network.head.weight
        assert not torch.equal(early, load(run, learner=run.learners[0]).network.head.weight)
    assert selfplay.match(run, "random", games=4).games == 4


@pytest.mark.parametrize(
    ("game", "agent"), grid(GAMES, registry.installed("agent"), QUICK_GAMES_AND_AGENTS)
)
def test_defaults_work_on_every_game_that_suits(game, agent, train, tmp_path):
    suits = {
        "lola": game in ("ipd", "bos-pd", "matching-pennies"),
        "lola-pg": make_task(game).spec.simultaneous,
        "amtft": game in ("ipd", "bos-pd", "coin", "two-step"),
        "ltft": game in ("ipd", "bos-pd", "coin", "two-step"),
        "afterstate": make_task(game).spec.perfect_information,
        "cfr": game in ("tictactoe", "rps", "kuhn", "leduc", "liars-dice", "two-step"),
    } | dict.fromkeys(("exit", "mcts"), is_searchable(make_task(game)))
    if suits.get(agent, suits.get(agent.partition("-")[0], True)):
        assert train(game, agent, episodes=2, benchmark_games=2).finished == "budget spent"
    else:
        with pytest.raises(
            SelfplayError, match=r"needs (turns|a general-sum|an iterated)|too large"
        ):
            train(game, agent, episodes=2)
        assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("game", "expected"), [("kuhn", "ppo"), ("ipd", "ppo"), ("connect4", "exit"), ("hex", "exit")]
)
def test_auto_picks_an_agent_and_says_why(game, expected, train, capsys):
    settings = {"agent.learning_rate": 0.002}
    run = train(game, "auto", episodes=2, quiet=False, baselines=[], settings=settings)
    assert run.settings["names"]["agent"] == expected
    assert run.settings["agent"] == {"learning_rate": 0.002}
    assert capsys.readouterr().err.startswith(f"Agent {expected} (")


def test_auto_resumes_with_the_agent_that_a_run_began_with(train):
    train("tictactoe", "dqn", episodes=2)
    assert train("tictactoe", "auto", episodes=4).settings["names"]["agent"] == "dqn"


def test_a_default_run_charts_yardsticks_and_its_own_past(tmp_path):
    run = selfplay.train("connect4", episodes=400, out=tmp_path, quiet=True)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [e.step for e in events.Scalars("Benchmarking/score_vs_mcts:100")] == [0, 200, 400]
    assert len(events.Scalars("Training/entropy")) == 50
    names = "score_vs_random", "winrate_vs_past", "elo", "elo_low", "nash_weight"
    assert {f"Benchmarking/{name}" for name in names} < set(events.Tags()["scalars"])
    assert {"Timing/steps_per_second", "PerEpisode/length"} < set(events.Tags()["scalars"])
    assert events.Tags()["images"] == ["Benchmarking/winrate_matrix"]
    assert len((run.path / "results" / "winrate_matrix.csv").read_text().splitlines()) == 3


def test_a_callback_logs_and_stops(train):
    def callback(context):
        context.log("Mine/doubled", 2 * context.metrics["PerEpisode/length"])
        if context.episodes >= 20:
            context.stop()

    run = train("rps", episodes=500, callbacks=[callback])
    assert (run.episodes, run.finished) == (20, None)
    events = EventAccumulator(str(run.path / "tensorboard")).Reload()
    assert [event.value for event in events.Scalars("Mine/doubled")] == [2, 2]


def test_a_time_budget_ends_with_a_checkpoint(train):
    run = train("kuhn", time="0.5s")
    assert run.finished == "budget spent"
    assert max(run.checkpoints) == run.episodes > 0


def test_objects_stand_for_names(train):
    from selfplay.algorithms.ppo.agent import PPO
    from selfplay.schemes.delta import DeltaUniform

    parts = make_task("rps", rounds=2), PPO(epochs=3), DeltaUniform(delta=0.1)
    run = train(*parts, episodes=4, settings={"agent.gae_tau": 0.5})
    assert run.settings["names"] == {"game": "rps", "agent": "ppo", "scheme": "delta-uniform"}
    assert run.settings["agent"] == {"epochs": 3, "gae_lambda": 0.5}


def test_a_scheme_can_seat_several_learners(train):
    class Rivals(selfplay.Scheme):
        def learners(self):
            return ["first", "second"]

        def lineups(self, context, games):
            return [(("first", "second"), games)]

    run = train("kuhn", "ppo", Rivals(), episodes=40)
    first, second = (load(run, learner=name).network.head.bias for name in ("first", "second"))
    assert first.any() and second.any()  # biases start at zero
    assert not torch.equal(first, second)


def test_training_leaves_global_generators_alone(train):
    before = torch.get_rng_state()
    train("kuhn", episodes=4, settings={"agent.network.body": "recurrent"})
    assert torch.equal(before, torch.get_rng_state())


def test_a_diverging_loss_stops_the_run_and_spares_the_last_save(train, tmp_path):
    with pytest.raises(SelfplayError, match="learning_rate"):
        train("kuhn", episodes=500, settings={"agent.learning_rate": 1e30})
    assert all(weight.isfinite().all() for weight in load(tmp_path / "run").network.parameters())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one budget"),
        ({"episodes": 5, "time": 5}, "one budget"),
        ({"episodes": 0}, "episodes"),
        ({"time": "soon"}, "no duration"),
        ({"episods": 5}, "did you mean 'episodes'"),
        ({"episodes": 5, "device": "cuda:99"}, "no device"),
        ({"episodes": 5, "settings": {"agent.learning_rat": 1}}, "did you mean 'learning_rate'"),
        ({"episodes": 5, "settings": {"agnt.clip": 1}}, "did you mean 'agent'"),
        ({"episodes": 5, "settings": {"agent.network.body": "conv"}}, "needs a board"),
        ({"episodes": 5, "init": "nowhere"}, "no player"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(options, message, train, tmp_path):
    with pytest.raises(SelfplayError, match=message):
        train("kuhn", **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("5m", 300), ("1h 30M", 5400), (2.5, 2.5)]
)
def test_durations(text, seconds):
    assert Options(time=text).time == seconds


def test_checkpoints_divide_any_stretch_evenly(rng):
    for _ in range(100):
        start, count = int(rng.integers(1000)), int(rng.integers(1, 12))
        budget = Budget("episodes", start + int(rng.integers(12, 5000)), start, start)
        marks = [start]
        while budget.progress < 1:
            marks.append(budget.next_checkpoint(count)[0])
            budget.episodes = marks[-1]
        assert (len(marks), marks[-1]) == (count + 1, budget.total)
        assert np.ptp(np.diff(marks)) <= 1


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "table.csv", [["=1+1", -2]])
    assert (tmp_path / "table.csv").read_text().strip() == "'=1+1,-2"
