"""On small environments, for one trait at a time."""

import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium
import multiprocess
import numpy as np
import pytest
import torch
from toy_environments import (
    Dice,
    Dropout,
    Faulty,
    Knockout,
    Locked,
    OldCounter,
    Pixels,
    Reporting,
    Target,
)

import selfplay
from selfplay import OVER, TRUNCATED, Run, SelfplayError, load, make_task
from selfplay.algorithms.common.distributions import Vector
from selfplay.games.rps import RockPaperScissors
from selfplay.rollouts.rollout import rollout
from selfplay.rules.controls import Controls


@pytest.mark.parametrize(("cut", "end"), [(False, OVER), (True, TRUNCATED)])
def test_the_old_gym_api(cut, end):
    task = make_task(OldCounter, cut=cut)
    assert task.replay([7]).observation().tolist() == [2]  # `seed` was called
    position = task.replay([7, 0, 0, 0])
    assert (position.player, position.returns) == (end, [3])


def test_a_time_limit_truncates_and_gives_a_closing_look(rng):
    task = make_task(OldCounter, max_steps=2)
    seen = rollout(task, [load("random")], np.zeros((1, 1), np.int64), rng, [0]).experience(0)
    assert seen.closing.tolist() == [False, False, True]
    assert seen.observations[1:, 0].tolist() == [1, 2]


def test_aec_agents_leave_and_seats_differ():
    task = make_task(Knockout)
    assert (task.spec.seats, task.spec.roles, task.spec.zero_sum) == (3, True, False)
    assert [task.replay(moves).legal_actions for moves in ([], [0])] == [[0, 1], [0, 1, 2]]
    assert task.replay([1]).observation().tolist() == [2, 2, 0, 1, 0]  # its own, then its seat
    assert task.replay([1, 0, 0]).player == 1
    assert task.replay([1, 0, 1, 1]).returns == [1, 1, 1]
    assert task.replay([1, 0, 1, 1]).player == OVER
    assert task.replay([0] * 6).player == TRUNCATED


def test_a_parallel_agent_drops_out():
    position = make_task(Dropout).replay([(1, 1)] * 3)
    assert (position.player, position.returns) == (OVER, [1, 3])


@pytest.mark.parametrize(
    "actions",
    [
        "mixed",
        "shifted",
        *(pytest.param(part, marks=pytest.mark.long) for part in ("box", "multi")),
    ],
)
def test_ppo_learns_each_kind_of_action_from_a_dictionary(actions, train):
    run = train(
        Target, episodes=3000, settings={"game.actions": actions, "agent.games_per_iteration": 64}
    )
    env, player = Target(actions), load(run, temperature=0)
    rewards = [env.step(player.start().act(env.reset(seed=seed)[0]))[1] for seed in range(10)]
    assert run.history[0]["return"] < -0.8 < -0.5 < min(rewards)


@pytest.mark.long
def test_ppo_learns_from_images(train):
    run = train(Pixels, episodes=1200)
    assert load(run).game.observation == (3, 32, 32)
    assert selfplay.match(load(run, temperature=0), task=Pixels, games=100).returns[0] > 0.9


def test_acting_and_learning_agree_on_a_vectors_probability(rng):
    controls = Controls(choices=(2, 3), reals=2)
    outputs, legal = rng.normal(size=(50, 9)).astype(np.float32), np.ones((50, 9), bool)
    legal[:25, [4, 6, 8]] = False  # a seat with one option and one real fewer
    policy = controls.policy(outputs, legal, 1.0)
    actions = controls.sample(policy, rng)
    assert controls.allows(actions, legal).all()
    assert (actions[:25, 3] == 0).all()
    learnt = Vector(torch.tensor(outputs), torch.tensor(legal), controls)
    assert learnt.log_prob(torch.tensor(actions)).numpy() == pytest.approx(
        controls.log_probability(policy, actions), abs=1e-3
    )
    assert learnt.divergence(learnt).abs().max() < 1e-6


@pytest.mark.long
def test_seats_with_different_continuous_spaces_train_and_replay(train, tmp_path):
    settings = {"game.continuous_actions": True, "game.max_cycles": 3}
    run = train(
        "pettingzoo:simple_speaker_listener_v4",
        "ppo",
        "delta-uniform",
        episodes=8,
        settings=settings,
    )
    selfplay.match(run, "random", games=2, save_games=tmp_path / "games.jsonl")
    for game in map(json.loads, (tmp_path / "games.jsonl").read_text().splitlines()):
        end = make_task(game["game"], **game["settings"]).replay(game["moves"])
        assert end.done
        assert end.returns == pytest.approx(game["returns"], rel=1e-5)


def test_wrappers_and_frames_apply_in_order():
    def doubled(env):
        return gymnasium.wrappers.TransformReward(env, lambda reward: 2 * reward)

    def plus_one(env):
        return gymnasium.wrappers.TransformReward(env, lambda reward: reward + 1)

    task = make_task("gym:CartPole-v1", wrappers=[doubled, plus_one], frame_stack=3)
    frames = task.replay([0, 1]).observation().reshape(3, 4)
    assert task.replay([0, 1]).returns == [3]
    assert (frames[0] == frames[1]).all()
    assert (frames[1] != frames[2]).any()


def test_a_file_imports_neither_a_wrapper_nor_a_module_that_registers_a_game(train):
    wrapped = train(
        "gym:CartPole-v1",
        episodes=2,
        settings={"game.wrappers": "gymnasium.wrappers:FlattenObservation"},
    )
    with pytest.raises(SelfplayError, match=r"game\.wrappers="):
        selfplay.match(wrapped)
    with pytest.raises(SelfplayError, match="--game"):
        selfplay.match(train("gym:gym_connect4:Connect4-v0", episodes=2, out="b"), "random")


def test_search_cannot_foresee_an_environments_luck():
    assert make_task(Dice).spec.hidden_information  # until the user says otherwise
    task = make_task(Dice, hidden_information=False)
    calls = load("mcts:30").act([task.replay([seed]) for seed in range(200)])
    won = [task.replay([seed, call]).returns[0] for seed, call in enumerate(calls) if call < 2]
    assert abs(np.mean(won)) < 0.25


def test_what_cannot_be_copied_trains_but_is_not_searched(train):
    assert train(Locked, episodes=8).finished
    with pytest.raises(SelfplayError, match="cannot be copied"):
        train(Locked, "exit", episodes=8, out="searched")


FAULTS = {
    "nan": "at step 3, .*Faulty gave seat 0 an observation with NaN",
    "reward": r"at step 2, .*Faulty gave the rewards \[nan\]",
    "shape": r"at step 3, .*Faulty gave .* shape \(3,\) where its space has \(2,\)",
    "stuck": "Faulty offers no legal move to seat 0 at step 3",
    "raise": r'(?s)at step 2.*toy_environments.py.*raise KeyError\("a missing key"\)',
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_step_when_the_task_is_made(fault):
    with pytest.raises(SelfplayError, match=FAULTS[fault]):
        make_task(Faulty, fault=fault)


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "workers"), [*((fault, 0) for fault in FAULTS), ("raise", 2), ("die", 2)]
)
def test_a_fault_in_training_leaves_a_saved_run_and_no_worker(fault, workers, train, tmp_path):
    trigger = tmp_path / "trigger"
    settings = {
        "game": {"fault": fault, "trigger": str(trigger), "workers": workers},
        "agent.games_per_iteration": 4,
    }
    run = partial(train, Faulty, episodes=16, settings=settings)
    with pytest.raises(SelfplayError, match=FAULTS.get(fault, "died with exit status 7")):
        run(callbacks=[lambda context: context.episodes == 8 and trigger.touch()])
    assert Run.open(tmp_path / "run").episodes == 8
    assert not multiprocess.active_children()
    trigger.unlink()
    settings["game"]["workers"] = 0
    resumed, whole = (load(done).network.state_dict() for done in (run(), run(out="whole")))
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)


@pytest.mark.long
def test_workers_take_a_lambda_and_play_the_same_games():
    def games(workers):
        task = make_task(lambda: gymnasium.make("CartPole-v1"), workers=workers, max_steps=20)
        played = rollout(
            task, [load("mcts:3")], np.zeros((5, 1), np.int64), np.random.default_rng(0)
        )
        task.close()
        return played.games()

    assert games(2) == games(0)


@pytest.mark.long
def test_each_worker_has_one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    task = make_task(Reporting, workers=2)
    processes, threads = task.observe(task.start(4), np.zeros(4, np.int64))[0].T
    assert set(processes) == {child.pid for child in multiprocess.active_children()}
    assert (len(set(processes)), set(threads)) == (2, {1})
    task.close()


SCRIPT = """
import time, gymnasium, multiprocess, numpy as np, selfplay

class Sleepy(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        if multiprocess.parent_process():
            print(multiprocess.current_process().pid, flush=True)
            time.sleep(100)
        return 0, 0, True, False, {}

selfplay.match("random", task=selfplay.make_task(Sleepy, workers=1))
"""


@pytest.mark.long
def test_a_script_needs_no_guard_and_killing_it_leaves_no_orphan(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE
    ) as script:
        worker = Path(f"/proc/{int(script.stdout.readline())}/cmdline")
        assert worker.read_text()
        script.kill()
    for _ in range(300):
        if not (worker.exists() and worker.read_text()):
            return
        time.sleep(0.1)
    pytest.fail("the worker outlived the script")


def test_resuming_says_that_games_start_afresh(train, capsys):
    train(OldCounter, episodes=4)
    train(OldCounter, episodes=8, quiet=False)
    assert "unfinished games start afresh" in capsys.readouterr().err


def test_a_bot_keeps_its_seat_where_seats_differ():
    def second_seat_only(observation, legal):
        assert len(observation) == 2
        return 2

    players = ["random", second_seat_only, "random"]
    assert selfplay.match(players, task=Knockout, games=6).by_seat[1:] == [None, None]
    assert None not in selfplay.match(["random"] * 3, task=Knockout, games=6).by_seat


def test_a_function_may_make_an_environment_or_a_game_and_an_instance_will_do():
    assert (
        make_task(lambda: OldCounter()).name
        == make_task(OldCounter()).name
        == "toy_environments:OldCounter"
    )
    assert make_task(lambda size: RockPaperScissors(rounds=size), size=4).spec.max_steps == 4


def test_a_game_that_was_wrongly_taken_for_zero_sum_is_stopped():
    with pytest.raises(SelfplayError, match=r"add up to 4.*zero_sum=false"):
        make_task(Dropout, zero_sum=True).replay([(1, 1)] * 3)
