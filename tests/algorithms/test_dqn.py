import numpy as np
import pytest
import torch

from selfplay import make_task


@pytest.mark.parametrize(("double", "bootstrap"), [(True, 2), (False, 3)])
def test_targets_take_the_best_legal_action(double, bootstrap, make_learner):
    learner = make_learner(make_task("rps"), "dqn", double=double, dueling=False, gamma=0.5)
    with torch.no_grad():
        learner.network.head.bias[:3] = torch.tensor([9.0, 5, 4])
        learner.target.network.head.bias[:3] = torch.tensor([9.0, 2, 3])
    batch = {
        "next_observations": torch.zeros(2, 24),
        "next_legal": torch.tensor([[False, True, True], [False, False, False]]),
        "rewards": torch.ones(2),
        "goes_on": torch.tensor([True, False]),
    }
    assert learner.targets(batch).tolist() == [1 + 0.5 * bootstrap, 1]


def test_dueling_adds_the_value_to_centred_advantages(make_learner):
    network = make_learner(make_task("rps"), "dqn").player().network
    network.head.bias[:] = torch.tensor([1.0, 2, 6, 10])
    assert network.infer(np.zeros((1, 24), np.float32))[0].tolist() == [[8, 9, 13]]


def test_large_errors_are_replayed_more_and_weigh_less(make_learner):
    learner = make_learner(make_task("rps"), "dqn", PER_alpha=1)
    learner.replay.add(errors=np.array([0.09, 0.89], np.float32))
    rows, weights = learner._draw(40, progress=1)
    assert rows.mean() == pytest.approx(0.9, abs=0.01)
    assert np.average(rows, weights=weights) == pytest.approx(0.5, abs=0.03)


def test_epsilon_decays_with_decisions(make_learner):
    learner = make_learner(make_task("rps"), "dqn", epsstart=1, epsend=0.1, epsdecay=100)
    learner.replay.added = 200
    assert learner.epsilon(0) == pytest.approx(0.1 + 0.9 * np.exp(-2))
