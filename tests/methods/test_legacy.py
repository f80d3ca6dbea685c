"""Old files, stored runs and Regym's keys mean what they meant; everything else is literal."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import selfplay
from selfplay import SelfplayError, make_task
from selfplay.base import registry
from selfplay.base.settings import nest
from selfplay.methods.legacy.implied import IMPLYING, LITERAL
from selfplay.training.plan import make_plan

STORED = Path(__file__).parents[1] / "formats" / "version-1"
#: The game, the agent, the scheme, the settings, and what the first release resolved them to.
RELEASED = [
    ("connect4", "exit", "naive", {"temperature": 1}, {"agent.search.selection": "puct"}),
    ("connect4", "exit", "naive", {"epochs": 2}, {"agent.td_lambda": 1, "agent.symmetries": False}),
    ("leduc", "ppo", "naive", {"horizon": 64}, {"agent.barrier": 0, "agent.optimiser": "adam"}),
    ("leduc", "ppo", "naive", {"games_per_iteration": 8192}, {"agent.shrink": False}),
    ("connect4", "ppo", "naive", {"network": "conv"}, {"agent.network.width": 128}),
    ("ipd", "ppo", "naive", {"network": "none"}, {"agent.network.actor": "none"}),
    ("ipd", "dqn", "naive", {"epsilon_end": 0.1}, {"agent.temperature": None}),
    ("kuhn", "sac", "fixed", {"entropy_target": 0.5}, {"agent.final_entropy_target": None}),
]


def plan_of(game, agent, scheme, folder, version, settings=None):
    settings = {"episodes": 1, **(settings or {})}
    return make_plan(game, agent, scheme, folder, settings, version=version)


def agent_of(name, settings):
    return registry.build("agent", selfplay.Agent, name, nest(settings))


def scheme_of(name, settings):
    return registry.build("scheme", selfplay.Scheme, name, nest(settings))


@pytest.mark.parametrize(("game", "agent", "scheme", "settings", "meant"), RELEASED)
def test_only_version_1_implies(game, agent, scheme, settings, meant, tmp_path):
    parts = game, agent_of(agent, settings), scheme_of(scheme, {}), tmp_path
    old = plan_of(*parts, IMPLYING)
    new = plan_of(*parts, LITERAL)
    assert old.implied and not new.implied
    for name, value in meant.items():
        assert old.chosen.in_full(old.task)[name] == value
        assert new.chosen.in_full(new.task)[name] != value


@pytest.mark.parametrize(
    ("scheme", "settings", "meant"),
    [
        ("psro", {"benchmarking_episodes": 7}, {"by_threshold": True, "payoff_games": 7}),
        ("psro", {"by_threshold": True}, {"payoff_games": 10, "fresh": False, "per_seat": False}),
        ("dch", {"freeze.cap": 9}, {"freeze.unit": "steps", "freeze.delay": 18_750}),
        ("full-history", {"save_every_n_episodes": 9}, {"save_after_policy_update": False}),
        ("independent", {"agents": {1: {"horizon": 8}}}, {"agents.1.preset": "classic"}),
    ],
)
def test_schemes_of_version_1(scheme, settings, meant, tmp_path):
    plan = plan_of("kuhn", agent_of("ppo", {}), scheme_of(scheme, settings), tmp_path, IMPLYING)
    values = plan.chosen.in_full(plan.task)
    assert {name: values[f"scheme.{name}"] for name in meant} == meant


def test_changes_to_an_old_file_are_literal(tmp_path):
    parts = "tictactoe", agent_of("exit", {}), scheme_of("naive", {}), tmp_path
    plan = plan_of(*parts, IMPLYING, {"agent.temperature": 1})
    assert plan.agent.search.selection == "gumbel"


def test_regyms_keys_keep_their_meaning_but_override_no_choice():
    task = make_task("tictactoe")
    keys = {"drop_temperature_after_n_moves": 3}
    assert agent_of("exit", keys).tuned(task).search.selection == "puct"
    chosen = agent_of("exit", {"search.selection": "gumbel"})
    assert agent_of(chosen, keys).tuned(task).search.selection == "gumbel"
    assert agent_of("ppo", {"horizon": 8, "gae_tau": 0.9}).tuned(task).preset == "classic"


@pytest.mark.parametrize(("version", "preset"), [({}, "classic"), ({"version": 2}, "mixed")])
def test_a_file_says_what_it_implied_and_is_rewritten_whole(version, preset, tmp_path, capsys):
    header = {"experiment_id": "x", "environment": "rps", "algorithms": "ppo", "episodes": 2}
    header |= {"benchmark_games": 2, "checkpoints": 1}
    file = tmp_path / "file.yaml"
    file.write_text(yaml.dump({**version, "experiment": header, "agents": {"ppo": {"horizon": 2}}}))
    done = selfplay.run_experiment(file, out=tmp_path / "out")
    said = capsys.readouterr().err
    assert f"Preset {preset} " in said
    assert ("imply agent.preset=classic\n" in said) == (not version)
    rewritten = done.path / "experiment_parameters.yml"
    assert selfplay.run_experiment(rewritten, out=done.path, quiet=True).runs == done.runs


def test_an_old_run_resumes_every_time_by_its_own_command_or_by_an_explicit_one(tmp_path):
    folder = shutil.copytree(STORED / "tictactoe-exit-full-history", tmp_path / "run")
    stored = json.loads((folder / "expected.json").read_text())

    def resume(episodes, **changes):
        options = stored["options"] | {"episodes": episodes}
        options["settings"] = options["settings"] | changes
        return selfplay.train(*stored["parts"], out=folder, quiet=True, **options)

    assert resume(24).episodes == 24
    assert resume(28, **{"agent.search.selection": "puct"}).episodes == 28
    assert resume(32).episodes == 32
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["resolved"]["agents"]["main"]["search"]["selection"] == "puct"
    with pytest.raises(SelfplayError, match="selection was puct and is now gumbel"):
        resume(36, **{"agent.search.selection": "gumbel"})
