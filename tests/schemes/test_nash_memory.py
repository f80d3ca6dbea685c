import csv
from pathlib import Path

import numpy as np
import pytest
from stored import contents, stop_at

import selfplay
from selfplay import SelfplayError, exploit, load, solve_zero_sum
from selfplay.schemes.nash_memory import NashMemory, newcomers

SMALL = {
    "agent.games_per_iteration": 8,
    "agent.network.width": 8,
    "scheme.training_steps": 1,
    "scheme.payoff_matrix_trials": 10,
    "scheme.stopping_eps": 0,
    "scheme.testing_interval": 2,
    "scheme.exploit_steps": 1,
    "scheme.exploit_trials": 10,
    "scheme.exploit_n_rbbrs": 2,
}


def test_a_newcomer_is_scored_against_the_other_roles_mixture():
    p, q, value = solve_zero_sum([[0.8, 0.3], [0.4, 0.6]])
    assert [*p, *q, value] == pytest.approx([2 / 7, 5 / 7, 3 / 7, 4 / 7, 18 / 35])
    grown = np.array([[0.8, 0.3, 0.7], [0.4, 0.6, 0.0], [0.9, 0.2, 1.0]])
    assert newcomers(grown, p, q) == pytest.approx((0.5, 0.2))


@pytest.mark.parametrize(("rarest", "batches"), [(1, 1), (0.4, 2), (1 / 3, 3), (0.01, 4)])
def test_opponents_come_in_whole_batches(rarest, batches, rng):
    mixture = {"a": rarest, "b": 1 - rarest} if rarest < 1 else {"a": 1.0}
    assert np.shape(NashMemory().drawn(mixture, rng)) == (batches, 7)


def test_it_writes_its_tables_and_yields_the_supported_players(train):
    settings = SMALL | {"scheme.max_pnm_iterations": 5, "scheme.videos": True, "game.max_turns": 3}
    run = train("plark", "ppo", "nash-memory", episodes=10_000, settings=settings)
    assert run.finished == "reached 5 iterations"
    results = run.path / "results"
    payoffs = np.load(results / "payoffs_5.npy")
    p, q = (np.load(results / f"mixture_{role}_5.npy") for role in ("pelicans", "panthers"))
    assert payoffs.shape == (5, 5)
    assert (payoffs @ q).max() == pytest.approx((p @ payoffs).min())
    for mixture, ids, weights in zip(
        run.scheme_state["mixtures"], run.scheme_state["populations"], (p, q), strict=True
    ):
        assert list(mixture) == [ids[at] for at in np.flatnonzero(weights)]
    assert [len(load(run).members(seat)) for seat in (0, 1)] == [(p > 0).sum(), (q > 0).sum()]
    tests = list(csv.DictReader((results / "exploit_iter_4.csv").read_text().splitlines()))
    assert [row["iteration"] for row in tests] == ["2", "4"]
    assert float(tests[0]["pelicans_median"]) == np.median(
        [float(tests[0][f"pelicans_{k}"]) for k in "01"]
    )
    assert len(run.menagerie) == 10  # the responses of the tests stay outside
    assert all(
        (results / name).is_file() for name in ("values_iter_5.csv", "values.png", "game_2.gif")
    )


def test_it_stops_when_neither_newcomer_gains(train):
    run = train(
        "kuhn", "ppo", "nash-memory", episodes=1000, settings=SMALL | {"scheme.stopping_eps": 9}
    )
    assert (run.scheme_state["iteration"], run.finished) == (
        2,
        "neither new player gains on the mixtures",
    )


def test_populations_can_start_from_given_players(train):
    given = {"scheme.first_players": ["random"], "scheme.second_players": ["random", "random"]}
    run = train("kuhn", "ppo", "nash-memory", episodes=100, settings=SMALL | given)
    firsts, seconds = run.scheme_state["populations"]
    assert firsts[0] == "opponents/0.pt"
    assert len(seconds) > 2
    with pytest.raises(SelfplayError, match="is code"):
        train("kuhn", "ppo", "nash-memory", episodes=1, settings={"scheme.first_players": min})


def test_stopping_changes_nothing(train):
    same = {"episodes": 300, "settings": SMALL}
    whole = train("kuhn", "ppo", "nash-memory", out="whole", **same)
    for episodes in (1, 60, 150):
        train("kuhn", "ppo", "nash-memory", callbacks=stop_at(episodes), **same)
    assert contents(train("kuhn", "ppo", "nash-memory", **same).path) == contents(whole.path)


@pytest.mark.long
def test_it_makes_kuhn_hard_to_exploit(train):
    agent = {"games_per_iteration": 512, "batch_size": 256}
    scheme = {"payoff_matrix_trials": 4000, "exploit_n_rbbrs": 0}
    same = {"episodes": 250_000, "settings": {"agent": agent, "scheme": scheme}}
    runs = [train("kuhn", "ppo", "nash-memory", out=str(k), seed=k, **same) for k in range(3)]
    # From 0.46. One more response can move it by 0.05 either way, so one seed says little.
    assert np.median([exploit(run).exploitability for run in runs]) < 0.08


def test_it_needs_a_winner(train):
    with pytest.raises(SelfplayError, match="two seats and a winner"):
        train("ipd", "ppo", "nash-memory", episodes=1)


def test_a_bot_is_exploited_by_a_trained_response():
    bound = exploit(lambda _, legal: 0, "rps", episodes=1000, games=200)
    assert not bound.exact
    assert 0.5 < bound.exploitability <= 1


@pytest.mark.long
def test_a_trained_response_bounds_exploitability_from_below():
    def uniform(_, legal):
        return rng.choice(legal)

    rng = np.random.default_rng(0)
    bound = exploit(uniform, "kuhn", episodes=8000, games=4000, responses=2)
    assert not bound.exact
    assert 0.3 < bound.exploitability < 11 / 24 + bound.margin
    large = exploit("random", "connect4", episodes=3000, games=200)
    assert (large.exact, large.exploitability > 0.4) == (False, True)


@pytest.mark.long
def test_it_finds_the_replies_to_both_of_plarks_scripts(tmp_path):
    file = Path(__file__).parents[2] / "experiments" / "nash_memory.yaml"
    light = {"baselines": [], "checkpoints": 1}
    (run,) = selfplay.run_experiment(file, out=tmp_path, settings=light, quiet=True).runs
    pelicans, panthers = run.scheme_state["populations"]
    task = selfplay.make_task("plark", **run.settings["game"])
    for script, population in ("plark-north", pelicans[1:]), ("plark-buoys", panthers[2:]):
        best = max(selfplay.match(run.path / id, script, task).score for id in population)
        mixed = selfplay.match(run, script, task).score
        print(f"against {script}: the best member {best:.2f}, the mixture {mixed:.2f}")
        assert best > 0.75  # untrained, they have 0.37 and 0.06
