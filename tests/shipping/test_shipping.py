import json
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pettingzoo
import pyspiel
import pytest
import torch
from click.testing import CliRunner
from open_spiel.python.algorithms.exploitability import exploitability
from toy_environments import Target

import selfplay
from selfplay import CHANCE, EVERYONE, SelfplayError, make_task
from selfplay.adapters.counterparts import OPENSPIEL_NAMES
from selfplay.cli import main
from selfplay.networks.network import Layout, Network
from selfplay.players.files import save_player
from selfplay.players.mixture import Mixture
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import GameInfo
from selfplay.players.simple import RandomPlayer
from selfplay.shipping.onnx import export
from selfplay.shipping.openspiel import openspiel_policy

SMALL = {"width": 8, "depth": 1, "channels": 4}


def opinionated(task, rng, body="mlp", head="policy", temperature=None, **settings):
    """An untrained player whose policy is far from uniform, and differs between positions."""
    body = SMALL | {"body": body} | settings if isinstance(body, str) else body
    sizes = {"observation": task.spec.observation, "actions": task.spec.actions}
    network = Network(Layout(body=body, head=head, value_scale=1.5, **sizes)).initialise(rng)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            weight *= 100 if name.startswith("head") else 1
            weight += torch.from_numpy(rng.normal(0, 0.05, weight.shape))
    return NetworkPlayer(network.frozen(), GameInfo.of(task), temperature=temperature)


def decisions(task, rng):
    """The positions of one random game in which a seat moves, and the action that it takes."""
    position = task.replay()
    while not position.done:
        action = int(rng.choice(position.legal_actions))
        if position.player != CHANCE:
            yield position, action
        position = position.play(action)


def assert_model_matches(path, player, task, rng, games=4):
    """Follows the description alone. Games end at different times, so the batch size varies."""
    runtime = onnxruntime.InferenceSession(path)
    inputs = json.loads(Path(f"{path}.json").read_text())["inputs"]
    played = [list(decisions(task, rng)) for _ in range(games)]
    for seat in range(task.spec.seats):
        turns = [[turn for turn in game if turn[0].player == seat] for game in played]
        state = {k: np.zeros((games, *v["shape"][1:]), v["type"]) for k, v in inputs.items()}
        for step in range(min(5, max(map(len, turns)))):
            rows = [row for row in range(games) if step < len(turns[row])][: games - step % games]
            turns = [own if row in rows else [] for row, own in enumerate(turns)]
            if not rows:
                break
            positions, actions = zip(*(turns[row][step] for row in rows), strict=True)
            feed = {name: array[rows] for name, array in state.items()}
            feed["observation"][:] = [position.observation() for position in positions]
            for mask, position in zip(feed["legal"], positions, strict=True):
                mask[position.legal_actions] = True
            if "seat" in feed:
                feed["seat"][:] = seat
            policy, _, *memory = runtime.run(None, feed)
            assert policy == pytest.approx(player.policy(positions), abs=2e-5)
            assert not policy[~feed["legal"]].any()
            if memory:
                state["memory"][rows] = memory[0]
            if "previous_action" in state:
                state["previous_action"][rows] = actions


@pytest.mark.long
def test_every_standard_body_and_head_exports(tmp_path, rng):
    """As one mixture, since each export takes a second or two."""
    task = make_task("tictactoe")
    cnn = {"channels": [3, 4], "strides": [1, 2], "skips": [[0, 1]], "normalise": True}
    players = [
        opinionated(task, rng, "none", temperature=0.5),
        opinionated(task, rng, "mlp", "q", hidden=[5]),
        opinionated(task, rng, "residual", "dueling", temperature=2),
        opinionated(task, rng, "conv", "bounded", kernel=2),
        opinionated(task, rng, "resnet"),
        opinionated(task, rng, "board"),
        opinionated(task, rng, SMALL | {"body": "board", "head": "per-cell"}),
        opinionated(task, rng, "cnn", cnn=cnn),
        opinionated(task, rng, "recurrent", actor="recurrent", critic="recurrent"),
        opinionated(task, rng, "mlp", "q", temperature=0),
        RandomPlayer(),
    ]
    mixture = Mixture(players, rng.dirichlet([5] * len(players), 2))
    described = export(mixture, path := tmp_path / "all.onnx")
    assert list(described["inputs"]) == [
        "observation",
        "legal",
        "memory",
        "seat",
        "previous_action",
    ]
    assert_model_matches(path, mixture, task, rng)


def test_a_recurrent_network_passes_its_memory_in_and_out(tmp_path, rng):
    player = opinionated(task := make_task("leduc"), rng, "recurrent")
    described = export(player, path := tmp_path / "gru.onnx")
    assert described["inputs"]["memory"]["shape"] == ["batch", 8]
    assert list(described["outputs"]) == ["policy", "value", "next_memory"]
    assert_model_matches(path, player, task, rng, games=8)


def test_a_network_for_each_seat_needs_only_the_seat(tmp_path, rng):
    task = make_task("kuhn")
    pair = Mixture([opinionated(task, rng), opinionated(task, rng)], np.eye(2))
    described = export(pair, path := tmp_path / "pair.onnx")
    assert list(described["inputs"]) == ["observation", "legal", "seat"]
    assert_model_matches(path, pair, task, rng)


def test_the_command_writes_a_model_that_describes_itself(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    player = opinionated(task := make_task("connect4"), rng, "conv", "q")
    save_player(player.using(simulations=50), Path("c4.pt"))
    result = CliRunner().invoke(main, "export c4.pt --temperature 0.5", catch_exceptions=False)
    assert result.exit_code == 0
    assert "float32 [batch, 2, 6, 7]" in result.stdout
    assert_model_matches("c4.onnx", player.using(temperature=0.5), task, rng)

    onnx.checker.check_model("c4.onnx", full_check=True)
    assert b"site-packages" not in Path("c4.onnx").read_bytes()
    runtime = onnxruntime.InferenceSession("c4.onnx")
    described = json.loads(runtime.get_modelmeta().custom_metadata_map["selfplay"])
    assert described == json.loads(Path("c4.onnx.json").read_text())
    assert (described["game"]["name"], described["player"]["temperature"]) == ("connect4", 0.5)
    ports = {port.name: port.shape for port in runtime.get_inputs() + runtime.get_outputs()}
    assert ports == {k: v["shape"] for k, v in (described["inputs"] | described["outputs"]).items()}

    seen, legal = task.replay([3]).observation()[None], np.arange(7)[None] > 4
    (value,) = runtime.run(["value"], {"observation": seen, "legal": legal})
    assert value == pytest.approx(player.network.infer(seen.reshape(1, -1))[0][legal].max(), 1e-4)


class Plain(selfplay.Body):
    branches: bool = False

    def build(self, observation):
        return torch.nn.Sequential(torch.nn.Linear(observation[0], 6), Bend(self.branches))


class Bend(torch.nn.Module):
    def __init__(self, branches):
        super().__init__()
        self.branches = branches

    def forward(self, x):
        return -x if self.branches and x.sum() > 0 else x.tanh()


def test_a_users_body_and_vector_actions_export(tmp_path, rng):
    task = make_task(Target, actions="mixed", workers=0)
    player = opinionated(task, rng, Plain(), temperature=0.7)
    described = export(player, tmp_path / "own.onnx")
    assert described["game"]["controls"] == {"choices": [3], "reals": 1}
    positions = [task.replay([seed]) for seed in range(3)]
    seen = np.array([position.observation() for position in positions])
    runtime = onnxruntime.InferenceSession(tmp_path / "own.onnx")
    (policy,) = runtime.run(["policy"], {"observation": seen, "legal": np.ones((3, 5), bool)})
    assert policy == pytest.approx(player.policy(positions), abs=1e-5)
    both = Mixture([player, opinionated(task, rng)], np.array([[0.5, 0.5]]))
    with pytest.raises(SelfplayError, match="actions are vectors"):
        export(both, tmp_path / "both.onnx")


def test_what_cannot_be_exported_is_refused(tmp_path, rng):
    task, path = make_task("tictactoe"), tmp_path / "no.onnx"
    network = opinionated(task, rng)
    refusals = [
        ("random", "decides by code"),
        ("mcts:10", "decides by code"),
        (Mixture([network, selfplay.load("mcts:5")], np.full((2, 2), 0.5)), "mcts:5 decides"),
        (network.using(simulations=10), "simulations=0"),
        (opinionated(make_task("kuhn"), rng, Plain(branches=True)), "must not branch"),
    ]
    for player, message in refusals:
        with pytest.raises(SelfplayError, match=message):
            export(player, path)
    with pytest.raises(SelfplayError, match=r"must end in \.onnx"):
        export(network, tmp_path / "player.pt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("game", "theirs"),
    [
        ("connect4", "connect_four-v3"),
        ("tictactoe", "tictactoe-v3"),
        ("pettingzoo:tictactoe_v3", "tictactoe-v3"),
    ],
)
def test_a_player_acts_in_a_pettingzoo_loop_as_it_does_at_home(game, theirs, rng):
    task, env = make_task(game), pettingzoo.make("aec", f"classic/{theirs}")
    player = opinionated(task, rng, "recurrent", temperature=0)
    for seat in (0, 1, 0, 1):
        env.reset(seed=0)
        position, seated = task.replay(), player.start(seat=seat, seed=0)
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                break
            action = int(rng.choice(position.legal_actions))
            if agent == env.possible_agents[seat]:
                action = seated.act(observation)
                assert [action] == player.act([position])
            env.step(action)
            position = position.play(action)
        assert position.done
        assert position.returns == [env.rewards[agent] for agent in env.possible_agents]


def test_a_seated_player_refuses_another_game_or_seat(rng):
    player = opinionated(make_task("connect4"), rng)
    with pytest.raises(SelfplayError, match="does not fit connect4"):
        player.start().act({"observation": np.zeros((3, 3, 2)), "action_mask": np.ones(7, "int8")})
    player.seats = (1,)
    with pytest.raises(SelfplayError, match="fills only"):
        player.start(seat=0)


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("kuhn", "kuhn_poker"), ("leduc", "leduc_poker"), ("openspiel:kuhn_poker", "kuhn_poker")],
)
def test_openspiel_finds_the_exploitability_that_we_do(ours, theirs, members, rng):
    task, game = make_task(ours), pyspiel.load_game(theirs)
    players = [opinionated(task, rng) for _ in range(members)]
    player = players[0] if members == 1 else Mixture(players, np.array([[0.3, 0.7], [0.6, 0.4]]))
    found = exploitability(game, openspiel_policy(player, game))
    assert found == pytest.approx(selfplay.exploit(player, task).exploitability, abs=1e-5)


@pytest.mark.parametrize("theirs", OPENSPIEL_NAMES)
def test_a_policy_plays_openspiels_version_of_our_game(theirs, rng):
    player = opinionated(task := make_task(OPENSPIEL_NAMES[theirs]), rng)
    policy = openspiel_policy(player, theirs)
    state = policy.game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))
            continue
        odds, position = policy.action_probabilities(state), task.replay(state.history())
        assert list(odds) == state.legal_actions()
        assert list(odds.values()) == pytest.approx(player.policy([position])[0, list(odds)], 1e-5)
        state.apply_action(policy.sample_action(state))


def test_a_policy_follows_simultaneous_moves(rng):
    game = pyspiel.load_game("goofspiel(num_cards=3)")
    player = opinionated(task := make_task(game), rng)
    state = game.new_initial_state()
    state.apply_action(1), state.apply_actions([0, 2]), state.apply_action(0)
    position, policy = task.replay([1, (0, 2), 0]), openspiel_policy(player, game)
    assert position.player == EVERYONE
    expected = dict(enumerate(player.policy([position], seat=1)[0, :2]))
    assert policy.action_probabilities(state, 1) == pytest.approx(expected, 1e-5)
    with pytest.raises(SelfplayError, match="give player_id"):
        policy.action_probabilities(state)


def test_a_searching_policy_plays_its_best_move(rng):
    player = opinionated(make_task("tictactoe"), rng).using(simulations=50)
    policy = openspiel_policy(player, "tic_tac_toe")
    state = policy.game.new_initial_state()
    for action in (0, 3, 1, 4):
        state.apply_action(action)
    assert policy(state) == {2: 1, 5: 0, 6: 0, 7: 0, 8: 0}


def test_a_policy_refuses_another_game(rng):
    player = opinionated(make_task("kuhn"), rng)
    with pytest.raises(SelfplayError, match="plays kuhn"):
        openspiel_policy(player, "leduc_poker")
    with pytest.raises(SelfplayError, match="default parameters"):
        openspiel_policy(player, "kuhn_poker(players=3)")


@pytest.mark.long
def test_the_manuals_code_runs(tmp_path, monkeypatch, train):
    page = (Path(__file__).parents[2] / "docs/shipping.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    train("connect4", episodes=8, out="runs/c4")
    train("kuhn", "ppo", "psro", episodes=400, out="runs/kuhn")
    for command in re.findall(r"```sh\nselfplay (.*?)\n", page):
        assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["theirs"] == pytest.approx(names["ours"], abs=1e-5)
    assert_model_matches(
        "c4.onnx", selfplay.load("runs/c4"), make_task("connect4"), np.random.default_rng(0)
    )
