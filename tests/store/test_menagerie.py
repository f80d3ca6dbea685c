import gc

import pytest

from selfplay import SelfplayError, load, make_task
from selfplay.networks.network import Network
from selfplay.players.files import save_player
from selfplay.store.loading import listing
from selfplay.store.menagerie import Entry, Menagerie
from selfplay.store.player_cache import CACHED_PLAYERS, MOST_CACHED


def test_players_are_ordered_by_episode_not_by_name_or_age(train, tmp_path):
    folder = tmp_path / "run" / "menagerie"
    for episodes in (10, 1_000_000, 2, 9):
        save_player(load("random"), folder / f"checkpoint_episode_{episodes}.pt", episodes)
    expected = [folder / f"checkpoint_episode_{n}.pt" for n in (2, 9, 10, 1_000_000)]
    assert listing(folder) == list(map(str, expected))
    # A menagerie alone starts a fresh learner among its players.
    assert train("kuhn", "ppo", "delta-uniform", episodes=3).menagerie[:4] == expected


@pytest.mark.long
def test_ten_thousand_players_leave_few_in_memory(make_learner, tmp_path, monkeypatch):
    def networks():
        gc.collect()
        return sum(type(thing) is Network for thing in gc.get_objects())

    task = make_task("kuhn")
    menagerie = Menagerie(tmp_path, "test", task, seed=0, device="cpu")
    player = make_learner(task, "ppo", network={"width": 4, "depth": 1}).player()
    first = tmp_path / menagerie.add(player, "archived", 0)
    for episodes in range(1, 10_000):
        (tmp_path / f"{episodes}.pt").hardlink_to(first)
        menagerie.enter([Entry(f"{episodes}.pt", "archived", episodes, None)])
    before = networks()
    for id in menagerie.ids()[::8]:
        menagerie.player(id)
    assert networks() - before == MOST_CACHED
    monkeypatch.setattr("selfplay.store.player_cache.CACHED_BYTES", 1000)  # as if they were large
    menagerie.player(first.relative_to(tmp_path).as_posix())
    assert networks() - before == CACHED_PLAYERS


def test_an_id_is_never_reused(tmp_path):
    menagerie = Menagerie(tmp_path, "test", make_task("kuhn"), seed=0, device="cpu")
    assert len({menagerie.add(load("random"), "archived", 5, "main") for _ in range(3)}) == 3


def test_a_run_offers_its_past_players(train):
    run = train(
        "kuhn", "ppo", "psro", episodes=60, checkpoints=[30], settings={"scheme.responses": 3}
    )
    assert load(run).remembers  # the mixture
    assert not load(run, learner="main").remembers
    assert load(run, at=30).name == str(run.checkpoints[30])
    assert load(run, learner="main", at=0).name == str(run.menagerie[0])
    with pytest.raises(SelfplayError, match="nearest"):
        load(run, at=7)
    with pytest.raises(SelfplayError, match="did you mean 'main'"):
        load(run, learner="mian")
