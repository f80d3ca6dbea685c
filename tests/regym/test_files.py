"""Experiment files with the habits of Regym's own."""

import json

import pytest
import torch
import yaml

from selfplay import SelfplayError, load, run_experiment
from selfplay.algorithms.expert_iteration.agent import ExpertIteration
from selfplay.algorithms.ppo.agent import PPO
from selfplay.experiment.file import ExperimentFile, read_experiment

OLD_STYLE = """
experiment:
    experiment_id: 'Old'
    environment: 'RockPaperScissors-v0'
    checkpoint_at_iterations: [4, 8, 1000]
    benchmarking_episodes: 2
    self_play_training_schemes: ['halfhistorylimitselfplay']
    algorithms: ['ppo', 'tabularqlearning']
    fixed_agents: ['RockAgent', 'randomagent']
small: &small {phi_arch: 'MLP', actor_arch: 'None'}
spare:
    one: &one {unheard_of: 1}
agents:
    ppo: {<<: *small, horizon: 8, nbr_actor: 2, use_cuda: True, mini_batch_size: 0.8e1}
    ddpg: {tau: anything}
    notes: none of them
    tabularqlearning: {learning_rate: 0.5, discount_factor: 0.9, epsilon_greedy: 0.1}
    tabularqlearning_ruql: {use_repeated_update_q_learning: True}
"""
CNN = {"phi_arch": "CNN", "channels": [3, 4, 4, 4], "residual_connections": [[0, 2], [2, 3]]}


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    def write(text):
        path = tmp_path / "file.yaml"
        path.write_text(text if isinstance(text, str) else yaml.safe_dump(text))
        return path

    return write


def test_an_old_file_runs_with_only_a_smaller_budget(written):
    with pytest.warns(UserWarning, match="no GPU"):
        done = run_experiment(written(OLD_STYLE), settings={"episodes": 8}, quiet=True)
    ppo, table = done.runs
    assert (ppo.settings["agent"]["horizon"], table.settings["names"]["agent"]) == (16, "tabular-q")
    assert ppo.settings["names"]["scheme"] == "delta-limit-uniform"
    assert ppo.settings["scheme"] == {"delta": 0.5, "self_play": 0, "mixture": False}
    assert {"return_vs_rps-rock", "return_vs_random"} <= ppo.history[-1].keys()
    assert "rps-rock" in (done.path / "run-0/final_winrate_matrix.csv").read_text()


@pytest.mark.parametrize(("key", "message"), [("agnets", "mean 'agents'"), ("extra", "'extra'")])
def test_other_keys_at_the_top_are_refused(key, message, written):
    value = "{ppo: &p {clip: 0.1}}" if key == "agnets" else "{clip: 0.1}"
    with pytest.raises(SelfplayError, match=message):
        read_experiment(written(f"{OLD_STYLE}{key}: {value}"), {}, ExperimentFile)


@pytest.mark.parametrize(
    ("listed", "entries", "selected"),
    [
        (["ppo"], ["ppo_h200", "dqn", "PPO_h40"], ["ppo_h200", "PPO_h40"]),
        (["ppo"], ["ppo", "ppo_h40"], ["ppo"]),
        (["ppo", "ppo_h40"], ["ppo_h200", "ppo_h40"], ["ppo", "ppo_h40"]),
        ("dqn", ["ppo_h40"], ["dqn"]),
    ],
)
def test_a_name_without_an_entry_selects_those_that_start_with_it(
    listed, entries, selected, written
):
    header = {"experiment_id": "x", "environment": "rps", "algorithms": listed}
    header["self_play_training_schemes"] = ["deltauniform"]
    text = yaml.safe_dump({"experiment": header, "agents": dict.fromkeys(entries)}, sort_keys=False)
    text += "self_play_training_schemes: {deltauniform-all: {delta: 0}}"
    header = read_experiment(written(text), {}, ExperimentFile)[0].experiment
    assert header.algorithms == selected
    assert header.self_play_training_schemes == ["deltauniform-all"]


def test_a_residual_connection_ends_before_its_second_convolution():
    assert PPO.parse(CNN, "").network.cnn.skips == ((0, 1), (2, 2))


@pytest.mark.parametrize(
    ("keys", "hidden"),
    [
        ({}, (7, 7)),
        ({"use_agent_modelling": True}, (5,)),
        ({"post_feature_extractor_arch": None}, ()),
    ],
)
def test_each_kind_of_agent_takes_its_own_widths(keys, hidden):
    widths = {
        "feature_extractor_arch": "CNN",
        "post_feature_extractor_arch": "MLP",
        "post_feature_extractor_hidden_units": [7, 7],
        "post_feature_extractor_actor_critic_hidden_units": [5],
        "server_state_preprocessing_fn": "batch_vector_observation",
    }
    assert ExpertIteration.parse(widths | keys, "").network.hidden == hidden


def test_a_memory_may_be_counted_in_samples():
    keys = {
        "initial_memory_size": 1e3,
        "memory_size_increase_frequency": 2,
        "end_memory_size": 2500,
    }
    generations = ExpertIteration.parse(keys, "").generations
    assert [generations.kept(count) for count in (1, 2, 4, 40)] == [1000, 2000, 2500, 2500]


def test_a_run_of_the_first_release_goes_on_with_its_own_network(written):
    """It is made with the skips as they were then read, and given that release's manifest."""
    header = {"experiment_id": "x", "environment": "connect4", "algorithms": "ppo", "seeds": [0]}
    header |= {"self_play_training_schemes": "halfhistoryselfplay", "benchmarking_episodes": 2}
    keys = CNN | {"residual_connections": [[0, 1]], "horizon": 8}
    path = written({"experiment": header | {"baselines": []}, "agents": {"ppo": keys}})
    as_then = {"episodes": 2, "agent.network.cnn.skips": [[0, 1]]}
    (run,) = run_experiment(path, settings=as_then, quiet=True).runs
    manifest = json.loads((run.path / "manifest.json").read_text())
    del manifest["given"]["version"]
    manifest["given"]["scheme"] = {}
    (run.path / "manifest.json").write_text(json.dumps(manifest))
    (run,) = run_experiment(path, settings={"episodes": 4}, quiet=True).runs
    assert (run.episodes, load(run).network.layout.body.cnn.skips) == (4, ((0, 1),))
