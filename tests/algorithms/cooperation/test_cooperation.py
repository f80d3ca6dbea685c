"""What the general-sum methods learn, and that they resume and load. Arithmetic is tested apart."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import selfplay
from selfplay import SelfplayError, make_task
from selfplay.rollouts.rollout import rollout

NOISE = {"game.reward_noise": 0.1}


@pytest.fixture
def last_iteration(train):
    """The median over three seeds of the last training games' figures, and the runs."""

    def run(agent, episodes, settings, scheme="independent"):
        figures, runs = [], []
        for seed in range(3):
            figures.append(seen := {})
            options = {"episodes": episodes, "seed": seed, "baselines": [], "settings": settings}
            watch = [lambda context, seen=seen: seen.update(context.metrics)]
            runs.append(train("ipd", agent, scheme, out=str(seed), callbacks=watch, **options))
            seen["PerEpisode/return"] = sum(seen[f"PerEpisode/return_seat_{s}"] for s in (0, 1))
        names = "return", "CC", "DD"
        medians = {n: np.median([seen[f"PerEpisode/{n}"] for seen in figures]) for n in names}
        print(agent, settings, {name: f"{value:.2f}" for name, value in medians.items()})
        return medians, runs

    return run


def test_policy_gradient_learns_to_defect(last_iteration):
    last, _ = last_iteration("pg", 800, {})
    assert last["return"] <= -75 and last["DD"] >= 0.9


@pytest.mark.long
def test_ltft_cooperates_with_itself(last_iteration):
    last, _ = last_iteration("ltft", 800, NOISE)
    assert last["return"] >= -42 and last["CC"] >= 0.9


@pytest.mark.long
def test_ltft_punishes_a_selfish_dqn(last_iteration):
    last, _ = last_iteration("ltft", 800, NOISE | {"scheme.agents.1": "dqn"})
    assert last["return"] <= -75 and last["DD"] >= 0.9


@pytest.mark.long
@pytest.mark.parametrize(
    ("welfare", "scheme"), [("utilitarian", "independent"), ("inequity-aversion", "naive")]
)
def test_amtft_cooperates_and_makes_defection_unprofitable(
    welfare, scheme, last_iteration, scripted, rng
):
    last, runs = last_iteration("amtft", 1000, {"agent.welfare": welfare}, scheme)
    assert last["CC"] >= 0.9
    task, lineups = make_task("ipd", steps=100), np.array([[0, 0], [0, 1], [1, 0]])
    games = [rollout(task, [selfplay.load(run), scripted(1)], lineups, rng) for run in runs]
    rewards = np.median([episodes.returns / 100 for episodes in games], axis=0)
    print("rewards a step in self-play, and against a defector in each seat", rewards.tolist())
    assert rewards[0] == pytest.approx([-1, -1], abs=0.02)
    assert [rewards[1, 1], rewards[2, 0]] == pytest.approx([-1.7, -1.7], abs=0.05)


@pytest.mark.long
def test_exact_lola_cooperates_in_the_training_loop(last_iteration):
    assert last_iteration("lola-exact", 100, {})[0]["return"] >= -50


@pytest.mark.long
@pytest.mark.parametrize(("lookaheads", "least", "most"), [(2, -1.25, -1), (0, -2, -1.95)])
def test_lola_dice_cooperates_only_if_it_looks_ahead(lookaheads, least, most, last_iteration):
    """By the bounds on each seat's reward a step that exact LOLA is held to."""
    agent = {"baseline": True, "lookaheads": lookaheads, "lookahead_rate": 0.3}
    settings = {"agent": agent | {"games_per_iteration": 256}, "game.steps": 40}
    assert least <= last_iteration("lola-dice", 256 * 40, settings)[0]["return"] / 80 <= most


def test_a_stored_ltft_punishes_a_defector_and_forgives(train, scripted):
    run = train("ipd", "ltft", episodes=800, settings=NOISE)
    task, player = make_task("ipd"), selfplay.load(run)
    returns = selfplay.match(player, scripted(1), task, games=2, opening_moves=0).returns
    own, defectors = np.divide(returns, 20)
    print(f"a step: {own:.2f} against the defector's {defectors:.2f}")
    assert own > -2.2 and defectors < -1.7
    assert selfplay.match(player, player, task, games=2).returns == [-20, -20]
    sorry = task.replay([(0, 1)] * 3 + [(1, 0)] * 12)
    assert player.act([task.replay([(0, 1)] * 3), sorry], seat=0) == [1, 0]


@pytest.mark.long
def test_a_stored_ltft_exports_its_cooperative_policy(train, tmp_path):
    run = train("ipd", "ltft", "independent", episodes=8)
    with pytest.warns(UserWarning, match="cannot judge"):
        assert "policy" in selfplay.export(run, tmp_path / "model.onnx")["outputs"]


@pytest.mark.long
@pytest.mark.parametrize(("rate", "least", "most"), [(None, -1.1, -1), (0, -2, -1.95)])
def test_lola_pg_cooperates_only_if_it_looks_ahead(rate, least, most, last_iteration):
    settings = {} if rate is None else {"agent.lookahead_rate": rate}
    assert least <= last_iteration("lola-pg", 12_800, settings)[0]["return"] / 40 <= most


@pytest.mark.long
@pytest.mark.parametrize(("rate", "least", "most"), [(None, 0.75, 1), (0, 0.45, 0.55)])
def test_lola_pg_picks_its_own_coins_only_if_it_looks_ahead(rate, least, most, train):
    seen, settings = [], {} if rate is None else {"agent.lookahead_rate": rate}
    watch = [lambda context: seen.append(context.metrics)]
    train("coin", "lola-pg", "independent", episodes=96_000, settings=settings, callbacks=watch)
    for seat in 0, 1:
        own, speed = (
            np.mean([metrics[f"PerEpisode/{name}_seat_{seat}"] for metrics in seen[-20:]])
            for name in ("own_colour", "pick_speed")
        )
        print(f"seat {seat}: own colour {own:.2f}, pick speed {speed:.2f}")
        assert least <= own <= most and speed > 0.3


def test_whole_games_are_logged_alike_with_and_without_a_stop(train):
    same = {"episodes": 12, "log_games": 5, "settings": {"agent.games_per_iteration": 4}}
    train("ipd", "pg", "independent", callbacks=[lambda context: context.stop()], **same)
    runs = [train("ipd", "pg", "independent", out=out, **same) for out in ("run", "whole")]
    files = [sorted(run.path.glob("results/games/*")) for run in runs]
    resumed, whole = ([json.loads(file.read_text()) for file in each] for each in files)
    assert resumed == whole and sorted(game["episode"] for game in whole) == [5, 10]
    for game in whole:
        returns = make_task("ipd").replay(game["moves"]).returns
        assert returns == game["returns"] == np.sum(game["rewards"], 0).tolist()
        assert game["players"] == ["seat_0", "seat_1"]


@pytest.mark.long
def test_utilitarian_dqn_leaves_the_others_coins(train):
    seen, settings = {}, {"agent.welfare": "utilitarian", "game.egocentric": True, "game.steps": 50}
    watch = [lambda context: seen.update(context.metrics)]
    train("coin", "dqn", episodes=800, settings=settings, callbacks=watch)
    for seat in 0, 1:
        assert seen[f"PerEpisode/own_colour_seat_{seat}"] >= 0.9
        assert seen[f"PerEpisode/pick_speed_seat_{seat}"] >= 0.25


def frozen(value):
    if isinstance(value, dict):
        return {key: frozen(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [frozen(inner) for inner in value]
    return value.numpy().tobytes() if isinstance(value, torch.Tensor) else value


SMALL = {"agent.min_memory": 10, "agent.batch_size": 16, "agent.network.width": 8}
HASTY = {"agent.suspicion": {"window": 10, "threshold": -9, "punishment": 7, "forgiveness": 5}}
PAPERS = {"optimiser": "sgd", "warm_up": 0.05, "copy_every": 10, "gradient_clip": 1}


@pytest.mark.parametrize(
    ("game", "agent", "scheme", "settings"),
    [
        ("bos-pd", "pg", "independent", {"agent.welfare": "inequity-aversion"}),
        ("ipd", "dqn", "independent", {"agent": PAPERS} | SMALL),
        ("coin", "amtft", "independent", SMALL),
        ("coin", "ltft", "independent", SMALL | HASTY | NOISE | {"scheme.agents.1": "dqn"}),
        ("ipd", "ltft", "naive", SMALL | HASTY),
        ("ipd", "lola-exact", "independent", {"scheme.agents.1": "pg"}),
        ("coin", "lola-pg", "independent", {"scheme.agents.1": "pg"}),
        ("bos-pd", "lola-dice", "naive", {"agent.baseline": True}),
    ],
)
def test_stopping_changes_nothing(game, agent, scheme, settings, train):
    settings = settings | {"agent.games_per_iteration": 4, "game.steps": 5, "game.compiled": False}
    endings = []

    def run(out, stop=None):
        def watch(context):
            if context.episodes == stop:
                context.stop()
            if context.episodes == 40:
                states = {name: each.state_dict() for name, each in context.learners.items()}
                endings.append(frozen([states, context.rng.bit_generator.state]))

        options = {"episodes": 40, "settings": settings, "benchmark_games": 1}
        return train(game, agent, scheme, out=out, callbacks=[watch], **options).episodes

    assert [run("whole"), run("parts", 12), run("parts", 28), run("parts")] == [40, 12, 28, 40]
    assert endings[0] == endings[1]


@pytest.mark.long
def test_stored_players_load_in_a_fresh_process(train):
    options = {"episodes": 8, "benchmark_games": 1, "settings": {"game.steps": 3}}
    runs = [train("ipd", agent, "independent", out=agent, **options) for agent in ("amtft", "ltft")]
    paths = [str(run.checkpoints[8]) for run in runs]
    code = "import selfplay, sys; print(selfplay.match(*sys.argv[1:], games=20).returns)"
    printed = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)
    assert printed.stdout.strip() == str(selfplay.match(*paths, games=20).returns), printed.stderr


@pytest.mark.parametrize(
    ("game", "agent", "settings", "message"),
    [
        ("tictactoe", "amtft", {}, "amtft needs a general-sum game"),
        ("rps", "ltft", {}, "ltft needs a general-sum game"),
        ("coin", "lola-exact", {}, "needs an iterated matrix game"),
        ("coin", "lola-dice", {}, "needs an iterated matrix game"),
        ("ipd", "lola-exact", {"agent.welfare": "inequity-aversion"}, "use lola-dice"),
        ("ipd", "dqn", {"agent.temperature": [[0.5, 1], [0.2, 2]]}, "shares that rise"),
        ("rps", "dqn", {"agent.cluster": 0.2}, "set agent.temperature"),
    ],
)
def test_refusals(game, agent, settings, message, train, tmp_path):
    with pytest.raises(SelfplayError, match=message):
        train(game, agent, "independent", episodes=10, settings=settings)
    assert not list(tmp_path.iterdir())
