import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from stored import contents, stop_at

from selfplay import SelfplayError, exploit, load, make_task
from selfplay.cli import main
from selfplay.evaluation import results
from selfplay.schemes.freezing import Freeze
from selfplay.schemes.pipeline import PipelinePSRO

QUICK = {
    "agent.games_per_iteration": 16,
    "agent.network.width": 8,
    "scheme.payoff_games": 20,
    "scheme.from_meta_nash": False,
    "scheme.freeze": {
        "unit": "iterations",
        "delay": 1,
        "interval": 1,
        "minimum": 0,
        "threshold": 9,
    },
}


def first_freeze(rule, rewards, waits=0):
    """The iteration, of 10 steps each, that freezes a learner, and why."""
    record = rule.fresh()
    for at, reward in enumerate(rewards):
        if reason := rule.reason(record, 10, reward * 2, 2, free=at >= waits):
            return at + 1, reason


def test_the_freeze_rule():
    rule = Freeze(delay=30, interval=20, minimum=0, threshold=0.01)
    assert first_freeze(rule, [0] * 20) == (5, "plateau")  # a baseline at 3, and no gain by 5
    assert first_freeze(rule, [0] * 20, waits=4) == (9, "plateau")  # from when it is the lowest
    assert first_freeze(rule, [0, 0, 0, 1, 1, 2, 2, 2, 2, 2]) == (9, "plateau")
    assert first_freeze(rule, range(20)) is None
    assert first_freeze(rule.with_defaults(cap=80), range(20)) == (8, "step cap")
    assert first_freeze(Freeze(delay=30, interval=20, minimum=100), [0] * 20) == (11, "plateau")


def test_the_freeze_unit_follows_values_and_not_which_keys_are_given():
    usual = Freeze().tuned().model_dump()
    for name, value in usual.items():
        assert Freeze(**{name: value}).tuned().model_dump() == usual
    assert Freeze(delay=500).tuned().model_dump() == Freeze(unit="steps", delay=500).model_dump()
    assert Freeze(unit="iterations", delay=3).tuned().model_dump() == usual | {"delay": 3}


def test_the_training_mixture_is_softened_and_pruned():
    (soft,) = PipelinePSRO().softened("ab", [{"a": 1.0}])
    assert soft == pytest.approx({"a": 0.95, "b": 0.05})
    assert PipelinePSRO(uniform=0).softened("ab", [{"a": 0.99995, "b": 5e-5}]) == [{"a": 1.0}]


def watch(train, scheme, **settings):
    """For each iteration, each level's learner, snapshot and opponents, and the fixed policies."""
    seen = []

    def note(context):
        levels = context.state["levels"]
        faced = [(k["learner"], k["snapshot"], set(k["mixtures"][0])) for k in levels]
        seen.append((faced, set(context.menagerie.ids())))

    run = train("kuhn", "ppo", scheme, episodes=600, settings=QUICK | settings, callbacks=[note])
    return run, seen


def table_of(run, version="latest"):
    return json.loads((run.path / f"results/tables/{version}.json").read_text())


@pytest.mark.parametrize("barrier", [False, True])
def test_each_level_faces_all_below_it_and_the_lowest_freezes(barrier, train):
    run, seen = watch(train, "pipeline-psro", **{"scheme.barrier": barrier})
    for levels, fixed in seen:
        for rank, (_, _, faced) in enumerate(levels):
            assert faced == fixed | {snapshot for _, snapshot, _ in levels[:rank]}
    table = table_of(run)
    assert [p["config"] for p in table["policies"][1:5]] == [f"learner_{k}" for k in (0, 1, 2, 0)]
    assert table["policies"][1]["tags"] | {"steps": 0} == {
        "reason": "plateau", "steps": 0, "episodes": 32, "origin": None,
    }  # fmt: skip
    payoffs = np.array(table["payoffs"])
    assert np.array_equal(payoffs, -payoffs.T)
    assert np.array_equal(table["games"], 40 * (1 - np.eye(len(payoffs))))
    assert np.array_equal(table_of(run, 3)["payoffs"], payoffs[:3, :3])
    tracked = run.scheme_state["statistics"][-1]["exploitability"]
    assert tracked == pytest.approx(exploit(run).exploitability)
    assert len(list(run.path.glob("snapshots/*"))) <= 6  # those of the two kept saves


def test_parallel_learners_ignore_one_another(train):
    run, seen = watch(train, "parallel-psro")
    assert all(faced <= fixed for levels, fixed in seen for _, _, faced in levels)
    assert Counter(count for count, _ in run.archived())[96] == 3


def test_dch_never_freezes_and_yields_its_levels(train):
    run, seen = watch(train, "dch", **{"scheme.levels": 3})
    assert len(run.menagerie) == 1
    assert set(run.scheme_state["result"][0]) <= seen[-1][1] | {s for _, s, _ in seen[-1][0]}
    assert [len(faced) for _, _, faced in seen[-1][0]] == [1, 2, 3]


def test_a_rectified_generation_has_a_child_for_each_supported_parent(train):
    run, _ = watch(train, "rectified-psro", **{"scheme.meta_solver": "uniform"})
    statistics, table = run.scheme_state["statistics"], table_of(run)
    assert [each["policies"] for each in statistics[:4]] == [1, 2, 4, 8]
    keys = [policy["key"] for policy in table["policies"]]
    assert [policy["tags"]["origin"] for policy in table["policies"][4:8]] == keys[:4]
    for level in run.scheme_state["levels"]:
        row = table["payoffs"][keys.index(level["origin"])]
        assert set(level["mixtures"][0]) == {k for k, p in zip(keys, row, strict=True) if p >= 0}


def test_a_new_level_can_start_from_one_of_its_opponents(train):
    copies = []

    def note(context):
        top = context.state["levels"][-1]
        if top["origin"] and not top["steps"]:
            weights = (
                context.player(k).network.head.weight for k in (top["origin"], top["learner"])
            )
            copies.append(np.array_equal(*weights))

    settings = QUICK | {"scheme.from_meta_nash": True}
    train("kuhn", "ppo", "pipeline-psro", episodes=400, settings=settings, callbacks=[note])
    assert copies and all(copies)


@pytest.mark.parametrize(
    ("agent", "scheme", "more"),
    [
        ("sac", "pipeline-psro", {"scheme.payoff_noise": 0.01, "scheme.from_meta_nash": True}),
        ("dqn", "sequential-psro", {"agent.min_memory": 10}),
        ("ppo", "dch", {"scheme.levels": 2}),
        ("ppo", "rectified-psro", {}),
    ],
)
def test_stopping_changes_nothing(agent, scheme, more, train):
    same = {"episodes": 400, "settings": QUICK | more}
    whole = train("kuhn", agent, scheme, out="whole", **same)
    train("kuhn", agent, scheme, callbacks=stop_at(200), save_every=0, **same)
    assert contents(train("kuhn", agent, scheme, **same).path) == contents(whole.path)


def test_restoring_replays_nothing_and_rebuilding_everything(train, monkeypatch, tmp_path):
    old = train("kuhn", "ppo", "pipeline-psro", episodes=400, settings=QUICK, out="old")
    table, played, real = old.path / "results/tables/4.json", [], results._tallies
    monkeypatch.setattr(results, "_tallies", lambda *a: played.extend(a[2]) or real(*a))
    same = {"episodes": 1, "settings": QUICK}
    restored = train("kuhn", "ppo", "sequential-psro", restore=table, out="restored", **same)
    assert (played, table_of(restored)["payoffs"]) == ([], table_of(old, 4)["payoffs"])
    rebuilt = train("kuhn", "ppo", "sequential-psro", rebuild=table, out="rebuilt", **same)
    assert len(played) == 16
    assert table_of(rebuilt)["payoffs"] != table_of(old, 4)["payoffs"]
    words = ["train", "--game", "kuhn", "--episodes", "1", "--out", str(tmp_path / "declined")]
    asked = CliRunner().invoke(main, [*words, "--rebuild", str(table)], input="n\n")
    assert "4 policies" in asked.stderr
    assert not (tmp_path / "declined").exists()
    with pytest.raises(SelfplayError, match="plays kuhn"):
        train("leduc", "ppo", "psro", restore=old, episodes=1, out="other")


def test_a_new_policy_costs_only_its_own_matches(monkeypatch):
    known, played, real = (
        results.Results(make_task("rps"), lambda _: load("random"), 0),
        [],
        results._tallies,
    )
    ids = [str(at) for at in range(30)]
    known.table(ids[:-1], ids[:-1], 2)
    monkeypatch.setattr(results, "_tallies", lambda *a: played.extend(a[2]) or real(*a))
    before = known.table(ids, ids, 2)
    assert len(played) == len(set(played)) == 2 * 29
    known.forget("3")
    ids.remove("3")
    after = known.table([*ids, "new"], [*ids, "new"], 2).returns[:-1, :-1]
    assert np.array_equal(after, np.delete(np.delete(before.returns, 3, 0), 3, 1))


@pytest.mark.long
@pytest.mark.parametrize("agent", ["ppo", "sac"])
def test_pipeline_psro_makes_kuhn_hard_to_exploit(agent, train):
    settings = {"agent.games_per_iteration": 512, "agent.batch_size": 256, "scheme.levels": 2}
    settings |= {"scheme.payoff_games": 4000, "agent.network.width": 32}
    run = train("kuhn", agent, "pipeline-psro", episodes=200_000, settings=settings)
    assert run.history[-1]["exploitability"] < 0.08  # from 0.46


@pytest.mark.long
@pytest.mark.parametrize(
    ("scheme", "most"),
    [("sequential-psro", 0.1), ("parallel-psro", 0.15), ("rectified-psro", 0.25), ("dch", 0.25)],
)
def test_each_variant_makes_kuhn_harder_to_exploit(scheme, most, train):
    settings = {"agent.games_per_iteration": 512, "agent.batch_size": 256}
    settings |= {"scheme.payoff_games": 4000, "agent.network.width": 32}
    # Parallel learners all find the same response, so they need more games.
    episodes = 600_000 if scheme == "parallel-psro" else 200_000
    run = train("kuhn", "ppo", scheme, episodes=episodes, settings=settings)
    print(scheme, f"{run.history[-1]['exploitability']:.3f}")
    assert run.history[-1]["exploitability"] < most  # from 0.46


def test_a_team_can_be_the_learner(train):
    settings = QUICK | {"agent.members": 2, "scheme.from_meta_nash": True}
    assert len(train("kuhn", "ppo", "pipeline-psro", episodes=300, settings=settings).menagerie) > 2
