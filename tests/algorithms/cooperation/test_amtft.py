import numpy as np
import pytest

from selfplay import SelfplayError, make_task
from selfplay.algorithms.cooperation.amtft import AmTFTPlayer
from selfplay.algorithms.cooperation.imagination import Grudge
from selfplay.rollouts.rollout import rollout


@pytest.fixture
def meet(scripted, rng):
    """One 100-step game of the dilemma; gives amTFT's experience."""

    def play(*moves, seat=0, **grudge):
        players = [AmTFTPlayer(scripted(0), scripted(1), Grudge(**grudge)), scripted(*moves)]
        lineups = np.array([[seat, 1 - seat]])
        return rollout(make_task("ipd", steps=100), players, lineups, rng, [0]).experience(0)

    return play


@pytest.mark.parametrize("seat", [0, 1])
def test_one_defection_adds_a_debit_of_one(seat, meet):
    game = meet(0, 1, 0, seat=seat)
    assert game.notes["debit"][:4].tolist() == [0, 0, 1, 1] and not game.actions.any()


@pytest.mark.parametrize("seat", [0, 1])
def test_three_defections_bring_eighteen_steps_of_punishment(seat, meet):
    game = meet(1, seat=seat)
    assert game.actions[:100].tolist() == (([0] * 3 + [1] * 18) * 5)[:100]
    assert game.episodes.returns[0, 1 - seat] / 100 == pytest.approx(-1.7)


def test_a_short_horizon_takes_the_costliest_punishment_which_is_too_little(meet):
    game = meet(1, threshold=10, multiplier=3, horizon=4)
    assert game.actions[:30].tolist() == ([0] * 11 + [1] * 4) * 2
    assert game.episodes.returns[0, 1] / 100 > -1


def test_it_remembers_a_positions_history(scripted):
    player, task = AmTFTPlayer(scripted(0), scripted(1), Grudge()), make_task("ipd")
    positions = [task.replay([(0, 1)] * 2), task.replay([(0, 1)] * 3), task.replay([(1, 0)] * 3)]
    assert player.act(positions, seat=0) == [0, 1, 0]
    assert player.act(positions, seat=1) == [0, 0, 1]
    with pytest.raises(SelfplayError, match="true state"):
        player.start().act(task.replay().observation(0), [0, 1])


def test_the_pairs_train_in_turn_and_the_partner_is_learnt_by_watching(make_learner, scripted, rng):
    task = make_task("ipd", steps=1)
    learner = make_learner(task, "amtft")
    for progress in 0.4, 0.5:
        episodes = rollout(task, [scripted(0), scripted(1)], np.array([[0, 1]]), rng, [0, 1])
        learner.learn(learner.agent.experience(episodes, 0), progress)
    paid = {
        mode: [each.replay.columns["rewards"][: len(each.replay)].tolist() for each in pair]
        for mode, pair in learner.pairs.items()
    }
    assert paid == {"selfish": [[-3], [0]], "cooperative": [[-3], [-3]]}
