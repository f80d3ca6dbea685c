from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from selfplay import make_task
from selfplay.methods.scheme import share_out
from selfplay.schemes.delta import DeltaLimitUniform, DeltaUniform, FullHistory, LastQuarterHistory


def archive_of(size, rng=None):
    menagerie = SimpleNamespace(ids=lambda: [str(index) for index in range(size)])
    return SimpleNamespace(menagerie=menagerie, rng=rng, task=make_task("rps"))


@pytest.mark.parametrize(
    ("scheme", "size", "expected"),
    [
        (DeltaUniform(delta=0.5), 5, dict.fromkeys(["3", "4", "main"], 1 / 3)),
        (FullHistory(), 4, dict.fromkeys([*"0123", "main"], 1 / 5)),
        (DeltaUniform(delta=1), 4, {"main": 1}),
        (LastQuarterHistory(), 4, {"3": 0.5, "main": 0.5}),
        (DeltaUniform(delta=0.07), 100, dict.fromkeys([*map(str, range(7, 100)), "main"], 1 / 94)),
        (DeltaLimitUniform(delta=0), 2, {"0": 4 / 49, "1": 9 / 49, "main": 36 / 49}),
    ],
)
def test_pinned_distributions(scheme, size, expected):
    assert scheme.opponents(archive_of(size), seat=0) == pytest.approx(expected)


@pytest.mark.parametrize("games", [1, 1000])
def test_blocks_are_few_and_shares_follow_the_scheme(games, rng):
    scheme, context, met = DeltaLimitUniform(delta=0), archive_of(9, rng), Counter()
    for _ in range(4000):
        blocks = scheme.lineups(context, games)
        assert len(blocks) <= 4
        assert sum(count for _, count in blocks) == games
        for lineup, count in blocks:
            met[min(lineup)] += count / games / 4000  # ids sort before "main"
    assert met == pytest.approx(scheme.opponents(context, 0), abs=0.015)


def test_sharing_out_is_exact(rng):
    for _ in range(500):
        weights, total = rng.random(6) * [0, 1, 1, 0, 1, 0], rng.integers(50)
        counts = share_out(weights, total, rng)
        assert counts.sum() == total
        assert (np.abs(counts - total * weights / weights.sum()) < 1).all()


@pytest.mark.parametrize(
    ("agent", "settings", "episodes"),
    [
        ("ppo", {}, list(range(11))),
        ("ppo", {"scheme.save_every_n_episodes": 3}, [0, 3, 6, 9]),
        ("ppo", {"scheme.save_every_n_episodes": 3, "agent.games_per_iteration": 4}, [0, 4, 8, 10]),
        ("dqn", {"agent.min_memory": 1000}, [0]),
    ],
)
def test_when_the_learner_is_archived(agent, settings, episodes, train):
    run = train("rps", agent, "delta-uniform", episodes=10, settings=settings)
    assert [count for count, _ in run.archived()] == episodes
