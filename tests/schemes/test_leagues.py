import json
from statistics import median
from types import SimpleNamespace

import pytest
from stored import contents, stop_at

from selfplay import match
from selfplay.schemes.league import League
from selfplay.schemes.pfsp import PFSP

SMALL = {"agent.games_per_iteration": 8, "agent.network.width": 8, "scheme.archives": 5}


def record(**winrates):
    return {id: [share * 1e9, 1e9] for id, share in winrates.items()}


def test_pfsp_weighs_opponents_by_the_square_of_its_losses():
    odds = PFSP().hardest(record(a=0.9, b=0.3), ["a", "b", "stranger"])
    assert odds == pytest.approx({"a": 0.01 / 0.75, "b": 0.49 / 0.75, "stranger": 0.25 / 0.75})


def rivals(learner, **winrates):
    owners = {"old": "main", "new": "main", "hunter": "main_exploiter", "wide": "league_exploiter"}
    entries = {id: SimpleNamespace(learner=owner) for id, owner in owners.items()}
    state = {"records": {learner: record(**winrates)}, "current": {"main": "now"}}
    menagerie = SimpleNamespace(ids=lambda: list(owners), entries=entries)
    odds = League().rivals(SimpleNamespace(state=state, menagerie=menagerie), learner)
    return {id: round(weight, 4) for id, weight in odds.items() if weight > 1e-6}


def test_whom_each_member_of_the_league_meets():
    assert rivals("main", old=1, new=1, hunter=0, wide=0) == {
        "main": 0.35,
        "hunter": 0.4,
        "wide": 0.25,
    }
    assert rivals("main", old=1, new=1, hunter=1, wide=0) == {"main": 0.5, "wide": 0.5}
    assert rivals("main_exploiter", main=0.3) == {"now": 1}
    assert rivals("main_exploiter", main=0.1, old=0.5, new=0.1) == {"old": 0.7353, "new": 0.2647}
    assert rivals("league_exploiter", old=1, new=0, hunter=0.5, wide=1) == {
        "new": 0.8,
        "hunter": 0.2,
    }


def test_a_league_archives_each_role_for_its_own_reason(train):
    settings = SMALL | {"scheme.main_agents": 2, "scheme.beaten": 0.01}
    run = train("rps", "ppo", "league", episodes=160, settings=settings)
    assert run.learners == ["main", "main-2", "main_exploiter", "league_exploiter"]
    players = json.loads((run.path / "manifest.json").read_text())["menagerie"]["players"]
    reasons = {(p["learner"], p["tags"]["reason"]) for p in players if p["role"] == "archived"}
    assert reasons == {
        ("main", "untrained"),
        ("main", "period"),
        ("main-2", "period"),
        ("main_exploiter", "exploited"),
        ("league_exploiter", "exploited"),
    }


@pytest.mark.parametrize("scheme", ["pfsp", "league"])
def test_stopping_changes_nothing(scheme, train):
    same = {"episodes": 240, "settings": SMALL}
    whole = train("kuhn", "ppo", scheme, out="whole", **same)
    train("kuhn", "ppo", scheme, callbacks=stop_at(120), **same)
    assert contents(train("kuhn", "ppo", scheme, **same).path) == contents(whole.path)


@pytest.mark.long
def test_pfsp_learns(train):
    runs = [
        train("tictactoe", "ppo", "pfsp", episodes=60_000, seed=seed, out=str(seed))
        for seed in range(3)
    ]
    # From 0.5. Seeds differ by as much as the margin over the bound, so one says little.
    assert median(match(run, "random", games=10_000).score for run in runs) > 0.85
    assert len(runs[0].menagerie) == 51


@pytest.mark.long
def test_a_league_learns(train):
    run = train("tictactoe", "ppo", "league", episodes=90_000, settings={"scheme.archives": 5})
    assert match(run, "random").score > 0.85
    players = json.loads((run.path / "manifest.json").read_text())["menagerie"]["players"]
    reasons = {(p["learner"], p["tags"]["reason"]) for p in players if p["role"] == "archived"}
    assert {("main", "period"), ("league_exploiter", "timeout")} <= reasons


@pytest.mark.long
def test_an_exploiter_that_beats_the_main_agent_is_archived_and_reset(train):
    seen, settings = [], {"agent.games_per_iteration": 256, "scheme.league_exploiters": 0}

    def hobble_main(context):
        context.reset("main")
        seen.extend(e.tags.get("reason") for e in context.menagerie.entries.values())
        if "exploited" in seen:
            assert context.state["records"]["main_exploiter"] == {}
            context.stop()

    settings |= {"scheme.archives": 2, "agent.entropy_weight": 0.01}
    train("connect4", "ppo", "league", episodes=50_000, settings=settings, callbacks=[hobble_main])
    assert "exploited" in seen
