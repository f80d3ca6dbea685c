import math

import numpy as np
import pytest
import torch

from selfplay import make_task, match
from selfplay.algorithms.common.replay import transitions
from selfplay.rollouts.rollout import rollout


@torch.no_grad()
def constant(network, outputs):
    network.head.weight.zero_()
    network.head.bias[: len(outputs)] = torch.tensor(outputs) / network.layout.value_scale


def test_targets_and_losses_by_hand(make_learner):
    task = make_task("rps")
    learner = make_learner(task, "sac", alpha=0.5, discount=0.9)
    constant(learner.network, [math.log(3), 0, 5])  # 3/4 and 1/4 once the third is masked
    for copy, twin, values in zip(
        learner.targets, learner.twins, ([1, 4, 9], [2, 3, 9]), strict=True
    ):
        constant(copy.network, values)
        constant(twin, values)
    seen, legal = torch.zeros(2, task.spec.inputs), torch.tensor([[True, True, False]] * 2)
    batch = {"observations": seen, "next_observations": seen, "legal": legal, "next_legal": legal}
    batch |= {"rewards": torch.ones(2), "goes_on": torch.tensor([True, False])}
    batch["actions"] = torch.zeros(2, 1, dtype=torch.long)
    entropy = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    soft = 0.75 * 1 + 0.25 * 3 + 0.5 * entropy
    assert learner.soft_targets(batch).tolist() == pytest.approx([1 + 0.9 * soft, 1])
    losses = learner.losses(batch, 0.5)
    assert losses["policy_loss"].item() == pytest.approx(-soft)
    assert losses["alpha_loss"].item() == pytest.approx(
        math.log(0.5) * (entropy - 0.5 * math.log(2))
    )


@pytest.mark.long
@pytest.mark.parametrize("proportion", [0.3, 0.8])
def test_entropy_settles_at_its_target(proportion, train, scripted):
    seen = []
    settings = {"agent.entropy_target": proportion, "scheme.against": [scripted(0)]}
    settings |= {"agent.games_per_iteration": 64, "agent.batch_size": 64, "agent.reuse": 8}
    settings |= {"agent.final_entropy_target": None}  # a best response's target would fall
    watch = [lambda context: seen.append(context.metrics["Training/entropy"])]
    train("rps", "sac", "fixed", episodes=6400, settings=settings, callbacks=watch)
    assert sum(seen[-40:]) / 40 == pytest.approx(proportion * math.log(3), abs=0.08)


@pytest.mark.long
def test_it_learns_tictactoe(train):
    assert match(train("tictactoe", "sac", episodes=15_000), "random").score > 0.85


@pytest.mark.parametrize(("game", "last"), [("rps", [0, 0, 0]), ("ipd", [0.25, 0.5, 1])])
def test_a_target_adds_up_several_steps_and_goes_on_only_if_the_game_does(
    game, last, scripted, rng
):
    task = make_task(game, **{"rounds" if game == "rps" else "steps": 4})  # ipd is only cut short
    episodes = rollout(task, [scripted(1), scripted(0)], np.array([[0, 1]]), rng, [0])
    episodes.rewards[:, 0, 0] = [1, 2, 4, 8]
    columns = transitions(episodes.experience(0), steps=3, discount=0.5)
    assert columns["rewards"].tolist() == [3, 6, 8, 8]
    assert columns["goes_on"].tolist() == [0.25, *last]


@pytest.mark.long
@pytest.mark.parametrize(("steps", "least", "most"), [({}, 0.6, 1), ({"target_steps": 1}, 0, 0.3)])
def test_it_hunts_in_plark_and_with_one_step_targets_only_stalls(steps, least, most, train):
    settings = {"game.random_starts": True, "agent": steps}
    settings |= {"scheme.against": "plark-north", "scheme.benchmark": False}
    score = match(
        train("plark", "sac", "fixed", episodes=6000, settings=settings), "plark-north"
    ).score
    print(f"score {score:.3f}")
    assert least <= score <= most  # random play has 0.37
