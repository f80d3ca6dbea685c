import numpy as np
import pytest

from selfplay import make_task
from selfplay.algorithms.cooperation.ltft import Judge, Suspicion
from selfplay.rollouts.rollout import rollout


def test_a_score_needs_a_full_window_and_is_minus_a_high_sum(rng):
    judge = Judge(Suspicion(), rng)
    judge.hear(np.full(199, -0.5))
    judge.rule(1, partner_punishes=False)
    assert not (judge.scores or judge.punishing)
    judge.hear(np.full(1, -0.5))
    judge.hear(np.full(200, 0.25))
    assert (judge.scores, judge.score) == ([10, -5], 2.5)


def test_the_percentile_gives_the_benefit_of_the_doubt(rng):
    judge = Judge(Suspicion(resamples=20_000), rng)
    judge.hear(np.tile([0.0, -1], 100))  # 5.8% of 20 coin flips have 6 heads or fewer
    assert judge.scores == [6]


def test_punishment_lasts_and_is_followed_by_forgiveness(rng):
    judge, punished = Judge(Suspicion(window=1, punishment=3, forgiveness=2), rng), []
    judge.hear(np.array([-1.0]))
    judge.rule(1, partner_punishes=True)
    assert not judge.punishing
    for _ in range(8):
        judge.rule(1, partner_punishes=False)
        punished.append(int(judge.punishing > 0))
    assert punished == [1, 1, 1, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("punisher", [None, 0, 1])
def test_what_each_model_learns_from(punisher, make_learner, rng):
    task = make_task("ipd", steps=10)
    learners = [make_learner(task, "ltft") for _ in range(2)]
    if punisher is not None:
        learners[punisher].sides[punisher].judge.punishing = 1
    episodes = rollout(task, [each.actor(0) for each in learners], np.array([[0, 1]]), rng, [0, 1])
    metrics = learners[0].learn(learners[0].sides[0].cooperator.agent.experience(episodes, 0), 0)

    def held(model):
        columns, rows = model.replay.columns, len(model.replay)
        return rows and (columns["actions"][:rows, 0].tolist(), columns["rewards"][:rows].tolist())

    side, rewards = learners[0].sides[0], episodes.rewards[:, 0]
    own, theirs = np.transpose(episodes.games()[0]).tolist()
    assert held(side.punisher) == (own, (-rewards[:, 1]).tolist())
    assert held(side.cooperator) == (punisher != 0 and (own, rewards.sum(1).tolist()))
    assert held(side.ideal) == (punisher != 1 and (theirs, rewards.sum(1).tolist()))
    assert ("imitation/loss" in metrics) == (len(side.judge.ratios) == 10) == (punisher != 1)
