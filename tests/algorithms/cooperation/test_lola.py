from itertools import product

import numpy as np
import pytest
import torch
from torch.autograd.functional import hessian, jacobian

from selfplay import load, make_task
from selfplay.algorithms.cooperation.lola_dice import objective
from selfplay.algorithms.cooperation.lola_exact import ExactLOLA, Rules
from selfplay.algorithms.cooperation.lola_pg import standings

TIT_FOR_TAT, DEFECTOR = [1, -1, 1, -1, 1], [-1] * 5  # after CC, CD, DC, DD, and at the start


def table(*seats):
    return torch.tensor(seats, dtype=torch.double)[..., None]


@pytest.mark.parametrize("egocentric", [False, True])
def test_exact_values_by_hand(egocentric):
    rules = Rules.of(make_task("ipd", egocentric=egocentric))
    # Tit-for-tat is cheated once, and then both get -2 for ever.
    assert rules.values(50 * table(TIT_FOR_TAT, DEFECTOR), 0.5) == pytest.approx([-5, -2])
    as_column = TIT_FOR_TAT if egocentric else [1, 1, -1, -1, 1]
    assert rules.values(50 * table(DEFECTOR, as_column), 0.5) == pytest.approx([-2, -5])


def test_an_exact_step_by_hand():
    # In one round of pennies V = (2p - 1)(2q - 1), and dp = p(1 - p). At p = 1/2 and q = 3/4, the
    # row's slope is 1/4, and neither seat's value moves with q. The column's slope is 0, but its
    # value falls by 1/4 with the row's logit, and the row's slope rises by 3/16 with its own.
    rules, logits = Rules.of(make_task("matching-pennies")), table([0] * 5, [0] * 4 + [np.log(3)])
    step = ExactLOLA(discount=0, learning_rate=2, lookahead_rate=0.5).step(rules, logits)
    assert step[:, 4, 0] == pytest.approx([2 / 4, 2 * 0.5 * (-1 / 4) * (3 / 16)])
    assert not step[:, :4].any()


def final_rewards(game, **settings):
    """[40 seeds, seats], a step, after 200 updates."""
    task = make_task(game)
    agent, rules = ExactLOLA(**settings).tuned(task), Rules.of(task)
    draws = [np.random.default_rng(seed).normal(size=(2, 5, 1)) for seed in range(40)]
    logits = torch.from_numpy(np.stack(draws))
    for _ in range(200):
        logits += agent.step(rules, logits)
    rewards = (1 - agent.discount) * rules.values(logits, agent.discount)
    print(game, settings, f"mean {rewards.mean():.3f}, sd {rewards[:, 0].std():.3f}")
    return rewards


def test_exact_lola_cooperates_where_naive_learners_defect():
    assert final_rewards("ipd").mean() >= -1.25
    assert final_rewards("ipd", lookahead_rate=0).mean() <= -1.95


def test_exact_lola_settles_in_matching_pennies():
    assert final_rewards("matching-pennies")[:, 0].std() <= 0.05
    assert final_rewards("matching-pennies", lookahead_rate=0)[:, 0].std() > 0.3


def test_independent_learners_take_those_steps_together(train):
    tables = []

    def watch(context):
        learners = context.learners.values()
        tables.append(
            torch.stack([each.logits[seat].clone() for seat, each in enumerate(learners)])
        )

    run = train("ipd", "lola-exact", "independent", episodes=2, callbacks=[watch])
    task = make_task("ipd")
    assert torch.allclose(tables[1], tables[0] + ExactLOLA().step(Rules.of(task), tables[0]))
    for seat in 0, 1:
        cooperates = load(run).policy([task.replay([(0, 1)])], seat=seat)[0, 0]
        assert cooperates == pytest.approx(tables[1][seat, 1, 0].sigmoid().item(), abs=1e-6)


@pytest.mark.parametrize("baseline", [None, 5.0])
def test_dice_has_the_true_first_and_second_derivatives(baseline):
    """Over all 16 games of two steps, in which each seat defects with one fixed probability."""
    games = torch.tensor(list(product((0, 1), repeat=4))).T.reshape(2, 2, 16)  # [step, seat, game]
    rewards = torch.tensor([[-1.0, -3], [0, -2]]).double()[games[:, 0], games[:, 1]]
    rewards[1] *= 1 + games[0, 1] * games[0, 0]  # so that the past matters
    baselines = baseline and torch.full_like(rewards, baseline)

    def log_probs(logits):
        return torch.nn.functional.logsigmoid((2 * games - 1) * logits[:, None]).sum(1)

    def exact(logits):
        return log_probs(logits).sum(0).exp() @ (rewards[0] + 0.5 * rewards[1])

    def estimated(logits):
        logs = log_probs(logits)
        return sum(
            logs[:, at].sum().exp().detach()
            * objective(logs[:, [at]], rewards[:, [at]], 0.5, baseline and baselines[:, [at]])
            for at in range(16)
        )

    point = torch.tensor([0.3, -0.7], dtype=torch.double)
    assert estimated(point) == pytest.approx(exact(point))
    for derivative in jacobian, hessian:
        assert torch.allclose(derivative(estimated, point), derivative(exact, point))
    assert hessian(exact, point)[0, 1].abs() > 0.01


def test_a_standing_sums_the_earlier_favours_as_they_fade():
    favours = torch.tensor([[3.0], [-3], [3], [-3]])
    assert standings(favours, 0.5)[:, 0].tolist() == pytest.approx([0, 0.5, -0.25, 0.375])
