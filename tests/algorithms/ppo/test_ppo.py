from types import SimpleNamespace

import numpy as np
import pytest
from toy_games import Recall

import selfplay
from selfplay import make_task
from selfplay.algorithms.ppo.agent import PPO
from selfplay.rollouts.rollout import rollout
from selfplay.rules.profile import Profile


@pytest.mark.long
def test_regularisers_bring_kuhn_near_its_equilibrium(train):
    plain = {"agent.barrier": 0, "agent.anchor_weight": 0, "agent.averaging": 1}
    regularised, unregularised = (
        train("kuhn", episodes=600_000, settings=settings, out=str(len(settings))).history[-1]
        for settings in ({}, plain)
    )
    assert regularised["exploitability"] < 0.03
    assert regularised["exploitability"] < unregularised["exploitability"] / 2


@pytest.mark.long
def test_learns_leduc(train):
    assert train("leduc", episodes=600_000).history[-1]["exploitability"] < 0.5


def test_the_anchor_holds_the_policy_near_its_slow_copy(make_learner, practise):
    task, entropies = make_task("kuhn"), []
    for weight in (0, 5):
        learner = make_learner(task, "ppo", barrier=0, anchor_weight=weight, anchor_rate=1e-4)
        entropies.append([practise(learner, task, games=256)["entropy"] for _ in range(50)][-1])
    assert entropies[0] < 0.5 < 0.65 < entropies[1]


@pytest.mark.parametrize(("body", "expected"), [("recurrent", 1.0), ("mlp", 0.5)])
def test_only_a_recurrent_body_recalls_a_cue(body, expected, train):
    task = make_task(Recall())
    run = train(task, episodes=8000, settings={"agent.network": {"body": body, "width": 32}})
    player = selfplay.load(run, temperature=0)
    assert selfplay.match(player, task).returns[0] == pytest.approx(expected, abs=0.05)
    if body == "recurrent":
        assert player.act([task.replay([cue, 0, 0]) for cue in (0, 1)]) == [0, 1]


def test_learning_sees_the_memory_that_play_had(make_learner, rng):
    task = make_task("leduc")
    learner = make_learner(task, "ppo", network={"body": "recurrent"})
    seen = rollout(task, [learner.actor(0)], np.zeros((50, 2), np.int64), rng, [0]).experience(0)
    values = learner.network(learner.tensor(seen.observations), seen.chain)[1]
    assert values.detach().numpy()[:, 0] == pytest.approx(seen.notes["value"], abs=1e-6)


@pytest.mark.parametrize(
    ("sizes", "games", "batch"),
    [
        (((24,), 3, 8), 8192, 8192),  # Leduc
        (((70,), 10, 512), 128, 2048),  # 65,536 decisions
        (((30, 10, 10), 400, 200), 74, 1872),  # 200 MB at 14,000 bytes a decision
    ],
)
def test_long_games_get_bounded_batches(sizes, games, batch):
    _, actions, steps = sizes
    spec = selfplay.Spec(*sizes, hidden_information=True)
    task = SimpleNamespace(spec=spec, profile=Profile(steps, steps, actions), reward_unit=1)
    task.contest = True
    agent, response = PPO().tuned(task), PPO().responding(task).tuned(task)
    assert (agent.games_per_iteration, agent.batch_size) == (games, batch)
    assert response.games_per_iteration == min(games, 2048)
    assert PPO(games_per_iteration=9000).tuned(task).games_per_iteration == 9000
