import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.players.files import save_player
from selfplay.players.mixture import Mixture


@pytest.fixture
def stored(make_learner, tmp_path):
    save_player(make_learner(make_task("connect4"), "ppo").player(), tmp_path / "player.pt")
    return tmp_path / "player.pt"


@pytest.mark.parametrize("body", ["mlp", "residual", "conv", "resnet", "recurrent"])
def test_every_body_learns_saves_and_loads(body, make_learner, practise, tmp_path):
    task = make_task("connect4")
    learner = make_learner(task, "ppo", network={"body": body, "width": 16, "channels": 4})
    positions = [task.replay([3, 3, 4]), task.replay([0] * 6)]
    before = learner.player().policy(positions)
    practise(learner, task)
    save_player(learner.player(), tmp_path / "player.pt")
    policy = load(tmp_path / "player.pt").policy(positions)
    assert (policy == learner.player().policy(positions)).all()
    assert (policy != before).any()
    assert policy.sum(1) == pytest.approx(1)
    assert policy[1, 0] == 0


def test_search_finds_what_the_network_alone_misses(stored):
    position = make_task("connect4").replay([5, 0, 5, 0, 5, 1])
    assert load(stored).act([position], simulations=50) == [5]
    assert load(stored, simulations=50).act([position]) == [5]
    assert load(stored, simulations=50).policy([position], simulations=0).max() < 0.2
    assert load(stored, temperature=0).policy([position]).max() == 1


@pytest.mark.parametrize(
    ("game", "agent", "temperature"),
    [("kuhn", "ppo", 1), ("tictactoe", "ppo", 0.25), ("kuhn", "dqn", 0)],
)
def test_a_stored_player_keeps_its_usual_temperature(
    game, agent, temperature, make_learner, tmp_path
):
    save_player(make_learner(make_task(game), agent).player(), tmp_path / "player.pt")
    assert load(tmp_path / "player.pt").describe()["temperature"] == temperature


def test_ties_favour_no_action(rng):
    task = make_task("connect4")
    positions = [task.replay(rng.integers(7, size=5)) for _ in range(700)]
    assert np.bincount(load("random").act(positions)) == pytest.approx([100] * 7, abs=35)


def test_a_mixture_keeps_its_member_and_weights_it_by_reach(scripted):
    task = make_task("rps", rounds=5)
    mixture = Mixture([scripted(0), scripted(2)], np.array([[0.25, 0.75], [1, 0]]))
    positions = [task.replay(), task.replay([(0, 1)]), task.replay([(1, 1)])]
    assert mixture.policy(positions, seat=0).tolist() == [
        [0.25, 0, 0.75],
        [1, 0, 0],
        [0.25, 0, 0.75],
    ]
    assert mixture.act(positions, seat=1) == [0, 0, 0]
    seated = [mixture.start(seat=0, seed=seed) for seed in range(20)]
    games = {tuple(player.act([0], [0, 1, 2]) for _ in range(4)) for player in seated}
    assert games == {(0,) * 4, (2,) * 4}
    with pytest.raises(SelfplayError, match="seat="):
        mixture.act(positions)


@pytest.mark.parametrize(
    "legal",
    [[1, 4], np.array([1, 4]), [0, 1, 0, 0, 1, 0, 0], np.isin(range(7), [1, 4])],
)
def test_a_seated_player_takes_a_list_or_a_mask(legal, stored):
    observation = make_task("connect4").replay().observation()
    for player in (load(stored), load("random")):
        seated = player.start(seat=0, seed=0)
        assert {seated.act(observation, legal) for _ in range(30)} == {1, 4}


def test_a_seated_player_names_what_does_not_fit(stored):
    seated = load(stored).start()
    with pytest.raises(SelfplayError, match="does not fit"):
        seated.act(np.zeros((6, 7, 2)), [0])
    with pytest.raises(SelfplayError, match="no legal action"):
        seated.act(np.zeros(84), [])
    with pytest.raises(SelfplayError, match="needs the game's state"):
        load("mcts:5").start().act(np.zeros(84), [0])


@pytest.mark.long
def test_a_player_given_numpy_settings_loads_alone_in_a_fresh_process(train, tmp_path):
    settings = {"agent.learning_rate": np.float64(1e-3), "agent.epochs": np.int64(1)}
    run = train("kuhn", episodes=np.int64(20), settings=settings)
    alone = run.checkpoints[20].rename(tmp_path / "alone.pt")
    assert torch.load(alone, weights_only=True)["version"] == 1
    code = f"import selfplay; print(selfplay.exploit({str(alone)!r}).exploitability)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert float(printed) == pytest.approx(run.history[-1]["exploitability"])


def test_loading_never_runs_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"player": MakesAFolder()}, tmp_path / "player.pt")
    with pytest.raises(SelfplayError, match="not a selfplay player"):
        load(tmp_path / "player.pt")
    assert not (tmp_path / "ran").exists()


def test_a_file_never_imports_its_plug_in_game(train):
    run = train("toy_games:ExtraTurn", episodes=4)
    with pytest.raises(SelfplayError, match="--game toy_games:ExtraTurn"):
        selfplay.match(run, "random")
    assert selfplay.match(run, "random", task="toy_games:ExtraTurn", games=4).games == 4


def test_bad_files_are_named(stored):
    content = torch.load(stored)
    torch.save(content | {"version": 2}, stored)
    with pytest.raises(SelfplayError, match="upgrade selfplay"):
        load(stored)
    stored.write_bytes(stored.read_bytes()[:500])
    with pytest.raises(SelfplayError, match="damaged"):
        load(stored)
    with pytest.raises(SelfplayError, match="no player"):
        load(stored.with_name("absent.pt"))
    with pytest.raises(SelfplayError, match="whole number"):
        load("mcts:many")
