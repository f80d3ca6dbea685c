import shutil
from collections import Counter

import pytest

from selfplay import SelfplayError, load, make_task
from selfplay.players.files import save_player
from selfplay.schemes.fixed import Fixed
from selfplay.store import player_cache


@pytest.fixture
def rocks(make_learner, tmp_path):
    """A folder of two players that always throw rock."""
    player = make_learner(make_task("rps"), "ppo").player()
    player.network.head.bias[0] = 50
    for name in "ab":
        save_player(player, tmp_path / "rocks" / f"{name}.pt")
    return tmp_path / "rocks"


def test_training_ends_at_the_target_after_a_whole_round(rocks, train):
    settings = {"scheme": {"opponents": rocks, "desired_winrate": 0.9, "training_episodes": 700}}
    run = train("rps", "ppo", "fixed", episodes=20_000, settings=settings)
    assert "reached a winrate" in run.finished
    assert run.episodes < 20_000 and run.episodes % 700 == 0
    assert load(run).act([make_task("rps").replay()], seat=0) == [1]
    shutil.rmtree(rocks)  # the run has its own copies
    assert train("rps", "ppo", "fixed", episodes=20_000, settings=settings) == run
    assert train("rps", "ppo", "fixed", episodes=30_000, settings=settings).episodes > run.episodes


def test_training_ends_at_the_cap(train):
    run = train("rps", "ppo", "fixed", episodes=100, settings={"scheme.desired_winrate": 0.9})
    assert (run.episodes, run.finished) == (100, "budget spent")


def test_the_learner_can_keep_one_seat(rocks, train):
    returns = []
    settings = {"scheme.opponents": [rocks], "scheme.seat": 1}
    callback = [lambda context: returns.append(context.metrics["PerEpisode/return_seat_1"])]
    train("rps", "ppo", "fixed", episodes=5000, settings=settings, callbacks=callback)
    assert returns[-1] > 0.8


def test_opponents_of_another_game_are_refused(rocks, train, tmp_path):
    with pytest.raises(SelfplayError, match="plays rps"):
        train("kuhn", "ppo", "fixed", episodes=1, settings={"scheme.opponents": rocks})
    assert not (tmp_path / "run").exists()


def test_a_round_is_split_exactly_among_the_opponents(train):
    met = Counter()

    def counted(name):
        return lambda observation, legal: met.update([name]) or 0

    scheme = {"opponents": [counted(name) for name in "abcdef"], "training_episodes": 60}
    scheme |= {"benchmarking_episodes": 1}
    stop = [lambda context: context.episodes == 60 and context.stop()]
    train("rps", "ppo", "fixed", episodes=400, settings={"scheme": scheme}, callbacks=stop)
    assert met == dict.fromkeys("abcdef", 10 + 2)  # and a benchmark game in each seat


def test_a_round_seats_each_opponent_in_its_own_role(train):
    scheme = {"against": ["plark-north", "plark-buoys"], "training_episodes": 8, "benchmark": False}
    settings = {"scheme": scheme, "game.max_turns": 2, "agent.network.width": 8}
    run = train("plark", "ppo", "fixed", episodes=6, settings=settings, baselines=[])
    assert list(run.scheme_state["met"].values()) == [3, 3]


def test_benchmarks_can_be_turned_off(train):
    run = train("rps", "ppo", "fixed", episodes=20, settings={"scheme.benchmark": False})
    assert run.scheme_state["benchmarks"] == []
    with pytest.raises(SelfplayError, match="desired_winrate"):
        Fixed(benchmark=False, desired_winrate=0.9).tuned(make_task("rps"))


def test_each_opponent_is_benchmarked_on_draws_of_its_own(train):
    scores = []

    def score(context):
        (id,) = context.menagerie.ids("opponent")
        scores.extend([context.score([id], 1000), context.score([id, id], 2000)])

    train("rps", "ppo", "fixed", episodes=1, callbacks=[score])
    assert scores[0] != scores[1]


def test_a_new_run_does_not_read_back_the_opponents_that_it_copied(train, monkeypatch):
    opponent, read = train("kuhn", episodes=2, out="opponent"), []
    original = player_cache.read_player
    monkeypatch.setattr(player_cache, "read_player", lambda *a: read.append(a[0]) or original(*a))
    for episodes, reads in (4, 0), (8, 1):
        train("kuhn", "ppo", "fixed", episodes=episodes, settings={"scheme.against": [opponent]})
        assert sum(path.parent.name == "opponents" for path in read) == reads
