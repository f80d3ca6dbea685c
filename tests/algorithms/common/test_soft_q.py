"""What DQN and policy gradient do in social dilemmas, on cases worked by hand."""

import numpy as np
import pytest
import torch

from selfplay import make_task
from selfplay.algorithms.common.soft_q import clustered
from selfplay.rollouts.rollout import rollout


def test_clusters_link_transitively_and_leave_out_illegal_actions():
    values = np.array([[0.3, 1.0, 0.0, 0.15], [0.3, 1.0, 0.0, 0.15]], np.float32)
    legal = np.array([[True] * 4, [True, True, True, False]])
    merged = clustered(values, legal, 0.2)
    assert merged[0] == pytest.approx([0.15, 1, 0.15, 0.15])
    assert merged[1, :3] == pytest.approx([0.3, 1, 0])


@pytest.mark.parametrize(("progress", "temperature"), [(0, 2), (0.1, 1.25), (0.4, 0.3), (0.9, 0.1)])
def test_the_temperature_follows_its_schedule(progress, temperature, make_learner):
    task, schedule = make_task("ipd"), [[0, 2], [0.2, 0.5], [0.6, 0.1]]
    learner = make_learner(task, "dqn", temperature=schedule, dueling=False)
    with torch.no_grad():
        learner.network.head.weight.zero_()
        learner.network.head.bias[:2] = torch.tensor([0.0, 0.5]) / learner.scale
    defects = learner.actor(progress).policy([task.replay()], seat=0)[0, 1]
    assert defects == pytest.approx(1 / (1 + np.exp(-0.5 / temperature)))
    assert learner.player().policy([task.replay()], seat=0).tolist() == [[0, 1]]


def test_the_rate_warms_up_and_then_falls(make_learner):
    learner = make_learner(make_task("ipd"), "dqn", learning_rate=0.1, warm_up=0.2)
    assert [learner.rate(p) for p in (0, 0.1, 0.2, 0.6, 1)] == pytest.approx(
        [0, 0.05, 0.1, 0.05, 0]
    )


def test_the_target_is_copied_every_so_many_games(make_learner, practise):
    task = make_task("ipd")
    learner, copies = make_learner(task, "dqn", copy_every=30), []
    for _ in range(4):
        before = learner.network.head.weight.clone()
        practise(learner, task, games=16)
        copies.append(torch.equal(learner.target.network.head.weight, before))
    assert copies == [True, True, False, True]  # the first is as it was made


def test_centred_targets_are_the_usual_ones_less_the_level(make_learner):
    learner = make_learner(make_task("ipd"), "dqn", discount=0.5, dueling=False)
    learner.level = -4.0  # as for a mean reward of -2; a blank observation is worth just that
    batch = {
        "next_observations": torch.zeros(2, 5),
        "next_legal": torch.ones(2, 2, dtype=torch.bool),
        "rewards": torch.tensor([-1.0, -1]),
        "goes_on": torch.tensor([True, False]),
    }
    assert (learner.targets(batch) + learner.level).tolist() == [-1 + 0.5 * -4, -1]


@pytest.mark.parametrize(
    ("baseline", "expected"), [(False, [-3.5, -1, -1, -2]), (True, [-2.5, 2.5, 1, -1])]
)
def test_policy_gradients_returns(baseline, expected, make_learner, scripted, rng):
    task = make_task("ipd", steps=2)
    learner = make_learner(task, "pg", discount=0.5, baseline=baseline)
    # The row's rewards are (-3, -1) in the first game, and (0, -2) in the second.
    players = [scripted(0), scripted(1, 0), scripted(1), scripted(0, 1)]
    episodes = rollout(task, players, np.array([[0, 1], [2, 3]]), rng, record=[0, 2])
    columns = [episodes.decisions[player] for player in (0, 2)]
    order = [0, 3, 1, 4, 2, 5]  # by time
    episodes.decisions[0] = {k: np.concatenate([c[k] for c in columns])[order] for k in columns[0]}
    assert learner.advantages(episodes.experience(0)).tolist() == expected


@pytest.mark.parametrize("agent", ["dqn", "ppo", "pg"])
def test_the_rate_follows_a_schedule(agent, make_learner):
    schedule = [[0, 0], [0.2, 0.1], [0.6, 0.02]]
    learner = make_learner(make_task("ipd"), agent, learning_rate_schedule=schedule)
    assert [learner.rate(p) for p in (0.1, 0.2, 0.4, 1)] == pytest.approx([0.05, 0.1, 0.06, 0.02])
