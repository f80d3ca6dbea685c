"""What holds for every agent that learns."""

import re

import numpy as np
import pytest
import torch
from toy_games import Needle, ThreeSeats

import selfplay
from selfplay import make_task
from selfplay.algorithms.common.replay import Replay

AGENTS = ["ppo", "dqn", "exit"]


@pytest.mark.long
@pytest.mark.parametrize(("agent", "episodes"), [("ppo", 60_000), ("dqn", 20_000), ("exit", 6000)])
def test_learns_tic_tac_toe(agent, episodes, train):
    run = train("tictactoe", agent, episodes=episodes)
    greedy = selfplay.load(run, temperature=0)
    assert selfplay.match(greedy, "random", games=2000).score > 0.9
    assert run.history[-1]["exploitability"] < run.history[0]["exploitability"]


@pytest.mark.parametrize("agent", [*AGENTS, "sac"])
def test_learns_with_three_seats(agent, train):
    task = make_task(ThreeSeats())
    player = selfplay.load(train(task, agent, episodes=1500))
    assert player.act([task.replay([1] * seat) for seat in range(3)]) == [1, 1, 1]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_snapshot_does_not_change(agent, make_learner, practise):
    task = make_task("tictactoe")
    learner, seen = make_learner(task, agent), task.replay([4]).observation().reshape(1, -1)
    snapshot = learner.player()
    before = snapshot.network.infer(seen)[0]
    for _ in range(10):
        practise(learner, task)
    assert (snapshot.network.infer(seen)[0] == before).all()
    assert (learner.player().network.infer(seen)[0] != before).any()


@pytest.mark.parametrize(
    ("agent", "settings"),
    [("ppo", {"barrier": 0.1, "anchor_weight": 0.1}), ("dqn", {"min_memory": 1}), ("exit", {})],
)
def test_one_legal_action_in_1400_with_huge_logits(agent, settings, make_learner, practise, rng):
    task = make_task(Needle())
    learner = make_learner(task, agent, **settings)
    with torch.no_grad():
        learner.network.head.bias[:1400] = torch.from_numpy(rng.normal(0, 1e8, 1400))
    metrics = practise(learner, task)  # the rollout refuses any illegal choice
    assert metrics and np.isfinite(list(metrics.values())).all()
    assert all(weight.grad.isfinite().all() for weight in learner.network.parameters())
    assert learner.player().act([task.replay()]) == [1234]


@pytest.mark.parametrize("agent", AGENTS)
def test_bfloat16_learning_keeps_float32_weights(agent, make_learner, practise):
    task = make_task("tictactoe")
    learner = make_learner(task, agent, precision="bfloat16", network={"width": 8})
    assert np.isfinite(list(practise(learner, task, games=64).values())).all()
    assert learner.network.head.weight.dtype == torch.float32


def test_replay_keeps_the_newest_and_survives_saving(rng):
    replay, added = Replay(capacity=10), 0
    for count in rng.integers(1, 14, size=30):
        replay.add(number=np.arange(added, added + count))
        added += count
        state, replay = replay.state_dict(), Replay(capacity=10)
        replay.load_state_dict(state)
        for window in (3, 50):
            drawn = replay.take(replay.newest(window, 300, rng))["number"]
            assert set(drawn) == set(range(max(0, added - min(window, 10)), added))


@pytest.mark.parametrize(
    ("game", "agent", "settings", "path"),
    [
        ("tictactoe", "exit", {}, "kernels in (int8|float32)$|need AVX2"),
        ("tictactoe", "exit", {"precision": "float32"}, "kernels in float32$|need AVX2"),
        ("kuhn", "ppo", {"members": 2}, "float32 for batches of 1,024 seats or more|need AVX2"),
        ("kuhn", "ppo", {"network": "recurrent"}, "^torch, as the"),
        ("ipd", "amtft", {}, "^torch$"),
    ],
)
def test_a_learner_says_what_runs_its_network(game, agent, settings, path, make_learner):
    assert re.search(path, make_learner(make_task(game), agent, **settings).inference_path())
