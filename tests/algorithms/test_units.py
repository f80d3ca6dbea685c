"""Neither the unit of reward nor that of an input changes what is learnt."""

import numpy as np
import onnxruntime
import pytest

import selfplay
from selfplay import OVER, Spec, load, make_task
from selfplay.networks.fused import fastest
from selfplay.rules.units import Units

STICKS, TURN, BALANCE, CHIP = range(4)


class Sticks(selfplay.Game):
    """Take one or two of ten sticks; the last wins a chip. A bank balance is shown, to no end."""

    balance: float = 1.0
    chip: float = 1.0

    def spec(self):
        return Spec((12,), actions=2, max_steps=10, win_draw_loss=False, max_return=self.chip)

    def start(self):
        return np.array([10, 0, self.balance, self.chip])

    @staticmethod
    def turn(state):
        return int(state[TURN]) if state[STICKS] else OVER

    @staticmethod
    def legal(state, seat, out):
        out[0] = True
        out[1] = state[STICKS] > 1

    @staticmethod
    def apply(state, seat, action, rewards):
        state[STICKS] -= action + 1
        state[TURN] = 1 - seat
        if not state[STICKS]:
            rewards[seat] = state[CHIP]
            rewards[1 - seat] = -state[CHIP]

    @staticmethod
    def observe(state, seat, out):
        out[int(state[STICKS])] = 1
        out[11] = state[BALANCE]


def policies(run, temperature, **units):
    task = make_task(Sticks(**units))
    return load(run, temperature=temperature).policy(
        [task.replay([0] * moves) for moves in range(8)]
    )


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("ppo", {"normalise_advantages": False, "extensions": "central-critic"}),
        ("dqn", {"min_memory": 8}),
        ("sac", {}),
        ("pg", {}),
        ("exit", {"search": {"simulations": 4}}),
    ],
)
def test_training_goes_the_same_way_in_any_units(agent, settings, train):
    """Powers of two round alike, so the runs can be compared exactly."""
    chosen = {"agent": {"games_per_iteration": 16, "network": {"width": 16}, **settings}}

    def learnt(out, extra=None, **units):
        given = chosen | (extra or {})
        run = train(Sticks(**units), agent, out=out, episodes=64, baselines=[], settings=given)
        # DQN's policy is a softmax of values, which are in the game's units.
        return policies(run, units.get("chip", 1) if agent == "dqn" else 1, **units)

    usual = learnt("usual")
    assert learnt("small", chip=2**-8, balance=2**-9) == pytest.approx(usual, abs=1e-4)
    assert learnt("large", chip=2**8, balance=2**20) == pytest.approx(usual, abs=1e-4)
    unscaled = learnt("off", {"agent.rescaled_inputs": []}, balance=2**10)
    assert unscaled != pytest.approx(usual, abs=1e-4)


def test_the_scaling_goes_with_the_player_its_kernels_and_its_export(train, tmp_path):
    run = train(Sticks(balance=1500), episodes=4000, baselines=[])
    task = make_task(Sticks(balance=1500))
    player = load(run.checkpoints[4000], temperature=1)
    assert selfplay.match(load(run), "random", task, games=400).score > 0.85
    seen = task.replay().observation()[None]
    logits, _ = player.network.infer(seen)
    assert fastest(player.network).infer(seen)[0] == pytest.approx(logits, abs=1e-3)
    selfplay.export(player, tmp_path / "sticks.onnx")
    model = onnxruntime.InferenceSession(tmp_path / "sticks.onnx")
    exported = model.run(["policy"], {"observation": seen, "legal": np.ones((1, 2), bool)})[0]
    assert exported == pytest.approx(player.policy([task.replay()]), abs=1e-4)


def test_inputs_far_from_one_are_brought_near_it_and_a_plane_as_a_whole():
    flat = Spec((5,), actions=1, max_steps=1)
    seen = np.array([[0, 1, -300, 1400, 0], [0, 3, 100, 1600, 0.002]], np.float32)
    assert Units.of(flat, seen, np.zeros(1)).inputs == ((2, 0, 300), (3, 1400, 200), (4, 0, 0.002))
    board = Spec((2, 1, 2), actions=1, max_steps=1)
    assert Units.of(board, np.array([[0, 1, 0, 255.0]]), np.zeros(1)).inputs == ((1, 0, 255),)


@pytest.mark.parametrize("game", ["kuhn", "leduc", "ipd", "coin", "rps"])
def test_the_unit_of_a_game_for_whole_points_is_one(game):
    assert make_task(game).reward_unit == 1


@pytest.mark.long
def test_expert_iteration_values_more_than_random_play_earns(train):
    run = train(
        "gym:CartPole-v1",
        "exit",
        episodes=200,
        baselines=[],
        settings={"agent.search.simulations": 4},
    )
    task = make_task("gym:CartPole-v1")
    _, values = load(run).network.infer(task.replay([0]).observation()[None])
    assert values[0, 0] > 1.5 * task.spec.max_return
    assert selfplay.match(load(run, temperature=0), games=20).returns[0] > 450
