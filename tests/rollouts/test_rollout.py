import numpy as np
import pytest
import torch
from toy_games import OneStep, Stuck

from selfplay import SelfplayError, load, make_task
from selfplay.base.arrays import sample
from selfplay.networks.devices import in_threads, torch_threads
from selfplay.rollouts.rollout import rollout, rollout_in_threads


def alone(task, player, rng, games=1):
    return rollout(task, [player], np.zeros((games, task.spec.seats), np.int64), rng, record=[0])


def test_the_end_closes_both_seats_transitions_once(scripted, rng):
    experience = alone(make_task("tictactoe"), scripted(0, 3, 1, 4, 2), rng).experience(0)
    following, rewards = experience.transitions()
    assert experience.seat.tolist() == [0, 1, 0, 1, 0]
    assert following.tolist() == [2, 3, 4, -1, -1]
    assert rewards.tolist() == [0, 0, 0, -1, 1]


@pytest.mark.parametrize(("cut", "target"), [(True, 5.5), (False, 1.0)])
def test_only_truncation_bootstraps(cut, target, scripted, rng):
    experience = alone(make_task(OneStep(cut=cut)), scripted(0), rng, games=2).experience(0)
    values = np.where(experience.closing, 5, 0).astype(np.float32)
    targets = experience.lambda_returns(values, *experience.transitions(), 0.9, 0.95)
    assert targets[experience.played] == pytest.approx([target, target])


def test_termination_on_the_last_allowed_step_is_no_truncation(scripted, rng):
    experience = alone(make_task("rps"), scripted(0), rng).experience(0)
    assert not experience.closing.any()


def test_lambda_returns_on_a_case_worked_by_hand(scripted, rng):
    experience = alone(make_task("tictactoe"), scripted(0, 3, 1, 4, 2), rng).experience(0)
    values = np.array([0, 0, 0.2, 0.4, 0.6], np.float32)
    targets = experience.lambda_returns(values, *experience.transitions(), 1.0, 0.5)
    assert targets == pytest.approx([0.5, -0.3, 0.8, -1, 1])


def test_no_legal_move_on_a_live_turn_is_named(rng):
    with pytest.raises(SelfplayError, match="no legal move to seat 0 at step 0"):
        alone(make_task(Stuck()), load("random"), rng)


def test_an_illegal_action_is_named(scripted, rng):
    with pytest.raises(SelfplayError, match="illegal action 4 at step 1"):
        alone(make_task("tictactoe"), scripted(4), rng)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("connect4", {}), ("leduc", {}), ("rps", {"rounds": 4}), ("kuhn", {"frame_stack": 2})],
)
def test_batched_games_replay_one_at_a_time(name, settings, rng):
    task, players = make_task(name, **settings), [load("random")] * 2
    episodes = rollout_in_threads(task, players, rng.integers(2, size=(40, 2)), rng, 3, [0, 1])
    positions = [task.replay(moves) for moves in episodes.games()]
    assert all(position.done for position in positions)
    assert [position.returns for position in positions] == episodes.returns.tolist()
    paid = np.zeros((40, 2))
    for experience in map(episodes.experience, (0, 1)):
        np.add.at(paid, (experience.game, experience.seat), experience.transitions()[1])
    assert (paid == episodes.returns).all()


def test_games_go_on_from_given_states_and_leave_them_alone(scripted, rng):
    task = make_task("tictactoe")
    state = task.replay([0, 3, 1, 4]).state
    episodes = rollout(task, [scripted(2)], np.zeros((1, 2), np.int64), rng, states=state)
    assert episodes.returns.tolist() == [[1, -1]]
    assert task.turn(state)[0] == 0


def test_each_thread_keeps_torch_to_itself():
    with torch_threads(2):
        assert in_threads(torch.get_num_threads, [(), ()]) == [1, 1]
        assert torch.get_num_threads() == 2


def test_sampling_follows_the_weights(rng):
    drawn = sample(np.tile([0, 1.0, 0, 3.0, 0], (20_000, 1)), rng)
    assert set(drawn) == {1, 3}
    assert (drawn == 3).mean() == pytest.approx(0.75, abs=0.01)
