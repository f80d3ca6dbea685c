"""Seeded runs that show what each extension is for. With `-s` they print the manual's figures."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import selfplay
from selfplay import CHANCE, EVERYONE, OVER, Game, Spec, make_task
from selfplay.api.fisher import fisher_embedding
from selfplay.rollouts.rollout import rollout

ROOT = Path(__file__).parents[3]
SEEDS = range(3)
ALONE = {"actions": 4, "seats": 1, "zero_sum": False, "win_draw_loss": False}
QUICK = {"network": {"width": 16, "depth": 1}, "optimiser": "adam", "epochs": 1}


class Lanes(Game):
    """Eight steps, at each of which three of four lanes pay 1. The last lane taken is seen."""

    def spec(self):
        return Spec((5,), max_steps=8, max_return=8, **ALONE)

    def start(self):
        return np.array([0, 4])

    @staticmethod
    def turn(state):
        return OVER if state[0] == 8 else 0

    @staticmethod
    def legal(state, seat, out):
        out[:] = True

    @staticmethod
    def observe(state, seat, out):
        out[state[1]] = 1

    @staticmethod
    def apply(state, seat, action, rewards):
        rewards[0], state[0], state[1] = action < 3, state[0] + 1, action


class Routes(Game):
    """Pick one of four routes, each of four forks that pay 1 for the right turn.

    All are worth 4, but route 0 has fewer wrong turns, so it is the one that gets learned.
    """

    def spec(self):
        return Spec((17,), max_steps=5, max_return=4, **ALONE)

    def start(self):
        return np.array([0, 0])

    @staticmethod
    def turn(state):
        return OVER if state[0] == 5 else 0

    @staticmethod
    def legal(state, seat, out):
        out[:] = True
        out[(state[0] + 1) % 4] = state[0] == 0 or state[1] > 0

    @staticmethod
    def observe(state, seat, out):
        out[4 * state[1] + state[0]] = 1

    @staticmethod
    def apply(state, seat, action, rewards):
        if state[0]:
            rewards[0] = action == (state[0] + state[1]) % 4
        else:
            state[1] = action
        state[0] += 1


class Windfall(Game):
    """Each seat sees one of four cards, and earns 1 by naming it.

    The other's card, which it cannot see, adds between -15 and 15 to that.
    """

    def spec(self):
        kind = {"simultaneous": True, "zero_sum": False, "win_draw_loss": False}
        return Spec((4,), actions=4, max_steps=1, chance_outcomes=16, max_return=16, **kind)

    def start(self):
        return np.array([CHANCE, 0, 0])

    @staticmethod
    def turn(state):
        return state[0]

    @staticmethod
    def chance(state, out):
        out[:] = 1

    @staticmethod
    def legal(state, seat, out):
        out[:] = True

    @staticmethod
    def observe(state, seat, out):
        out[state[1 + seat]] = 1

    @staticmethod
    def apply(state, seat, action, rewards):
        if seat == CHANCE:
            state[0], state[1], state[2] = EVERYONE, action // 4, action % 4
        else:
            rewards[seat] = (action == state[1 + seat]) + 10 * state[2 - seat] - 15
            state[0] = OVER if seat else EVERYONE


@pytest.fixture
def learn(train, tmp_path):
    """Gives a run's player, and what it charted under `Training/` at each iteration."""

    def run(task, iterations, games, seed=0, scheme="naive", **agent):
        charts = []

        def note(context):
            charts.append({k.removeprefix("Training/"): v for k, v in context.metrics.items()})

        settings = {"agent": agent | {"games_per_iteration": games}}
        settings |= {"scheme.generations": 3} if scheme == "succession" else {}
        options = {"episodes": iterations * games, "seed": seed, "callbacks": [note]}
        out = str(len(list(tmp_path.iterdir())))
        done = train(task, "ppo", scheme, out=out, settings=settings, **options)
        return selfplay.load(done, temperature=1), charts

    return run


def play(task, player, games=500):
    lineups = np.zeros((games, task.spec.seats), np.int64)
    return rollout(task, [player], lineups, np.random.default_rng(0), [0]).experience(0)


def earned(task, player, games=500):
    return float(play(task, player, games).episodes.returns.sum(1).mean())


def late(charts, name, last=10):
    return np.mean([chart[name] for chart in charts[-last:]])


def show(what, *figures):
    print(f"\n{what}:", *(f"{figure:.3g}" for figure in figures), end=" ")


def spread(task, mixtures, habit):
    """Means over seeds: of the distance between members' habits, and of their returns."""
    teams = [[habit(play(task, p)) for _, p in mixture.members(0)] for mixture in mixtures]
    distances = [np.linalg.norm(a - b) for team in teams for a, b in combinations(team, 2)]
    return np.mean(distances), np.mean([earned(task, mixture, 2000) for mixture in mixtures])


@pytest.mark.long
def test_a_team_spreads_over_the_lanes(learn):
    task, figures = make_task(Lanes()), {}
    for name in (None, "extra-loss", "dice-diversity"):
        agent = QUICK | {"members": 3, "extensions": name, "learning_rate": 0.02}
        teams = [learn(task, 30, 192, seed, **agent)[0] for seed in SEEDS]
        figures[name] = spread(task, teams, lambda seen: seen.policy.mean(0))
        show(f"Lanes, {name or 'plain'}: distance, return", *figures[name])
    plain_distance, plain_return = figures.pop(None)
    for distance, paid in figures.values():
        assert distance > 2 * plain_distance
        assert paid > 0.9 * plain_return > 7


@pytest.mark.long
def test_successors_take_other_routes(learn):
    task, figures = make_task(Routes()), {}
    for name, settings in [
        ("plain", None),
        ("tnb", {"threshold": 1}),
        ("interior-differentiation", {"start": 2}),
    ]:
        agent = QUICK | {"extensions": settings and {name: settings}, "learning_rate": 0.03}
        lines = [learn(task, 180, 64, seed, "succession", **agent)[0] for seed in SEEDS]
        figures[name] = spread(task, lines, lambda seen: seen.policy[0])
        show(f"Routes, {name}: distance, return", *figures[name])
    plain_distance, plain_return = figures.pop("plain")
    for distance, paid in figures.values():
        assert distance > max(0.7, 2 * plain_distance)
        assert paid > 0.9 * plain_return > 3.4


@pytest.mark.long
def test_adaptive_kl_holds_updates_near_its_target(learn):
    agent = QUICK | {"epochs": 8, "learning_rate": 0.01, "final_learning_rate": 1}
    for target in (0.001, 0.01):
        extensions = {"adaptive-kl": {"target": target}}
        moved = late(
            learn("tictactoe", 30, 64, extensions=extensions, **agent)[1], "kl_of_iteration"
        )
        show(f"Tic-tac-toe, KL of an iteration at a target of {target}", moved)
        assert target / 2 < moved < 2 * target


def test_no_kl_lets_the_policy_sharpen(learn):
    task, agent = make_task(Routes()), QUICK | {"learning_rate": 0.03, "entropy_weight": 1}
    plain, free = (
        earned(task, learn(task, 40, 64, extensions=x, **agent)[0]) for x in (None, "no-kl")
    )
    show("Routes at an entropy weight of 1, return: plain, no-kl", plain, free)
    assert free > 3.7 > plain + 0.5


@pytest.mark.long
@pytest.mark.parametrize("critic", ["central-critic", "transformer-critic"])
def test_a_centralised_critic_explains_more_variance(critic, learn):
    _, charts = learn("leduc", 60, 256, extensions=critic)
    central, alone = late(charts, "explained_variance"), late(charts, "explained_variance_alone")
    show(f"Leduc, explained variance: {critic}, the actor's own", central, alone)
    assert central > alone + 0.1


@pytest.mark.long
@pytest.mark.parametrize("critic", ["central-critic", "transformer-critic"])
def test_a_centralised_critic_learns_through_luck_that_only_the_other_seat_sees(critic, learn):
    task, agent = make_task(Windfall()), QUICK | {"learning_rate": 0.02, "epochs": 2}

    def named_right(extension):
        games = [
            play(task, learn(task, 80, 16, s, extensions=extension, **agent)[0]) for s in SEEDS
        ]
        return np.mean([seen.actions == seen.observations.argmax(1) for seen in games])

    central, plain = named_right(critic), named_right(None)
    show(f"Windfall, cards named right: {critic}, plain", central, plain)
    assert central > 0.8 and plain < 0.6


@pytest.mark.long
def test_a_falling_entropy_bonus_solves_the_two_step_game(tmp_path):
    file, task = ROOT / "experiments" / "ppo_central_critic.yaml", make_task("two-step")
    done = selfplay.run_experiment(file, out=tmp_path, quiet=True)
    returns = [earned(task, run.player(), 20_000) for run in done.runs]
    print("\nTwo-step, return by seed:", np.round(returns, 3), end=" ")
    assert max(returns) >= 7.99


def guide(observation, legal):
    """Always route 2."""
    at = int(observation.argmax())
    return 2 if at == 0 else ((at - 1) % 4 + 1 + (at - 1) // 4) % 4


def test_imitation_starts_better(learn, tmp_path):
    task, file, returns = make_task(Routes()), tmp_path / "games.jsonl", []
    selfplay.match([guide], task, games=5, save_games=file)
    for source in (None, {"expert": guide}, {"games": file}):
        extensions = source and {"imitation": source | {"iterations": 8, "weight": 1}}
        agent = QUICK | {"epochs": 2, "learning_rate": 0.03, "final_learning_rate": 1}
        returns.append(earned(task, learn(task, 10, 8, extensions=extensions, **agent)[0]))
    show("Routes, return after 80 games: plain, from a bot, from saved games", *returns)
    assert min(returns[1:]) > max(3.5, returns[0] + 1)


@pytest.mark.long
def test_evolution_improves_the_common_weights(learn):
    task = make_task(Lanes())  # random play earns 6
    agent = QUICK | {"adam_beta1": 0, "learning_rate": 0.1, "final_learning_rate": 1}
    agent |= {"network": {"body": "mlp", "width": 16, "depth": 1}}
    agent |= {"extensions": {"evolution": {"interval": 4 * 32 * 8, "rate": 0.03}}}
    runs = [learn(task, 120, 32, seed, **agent) for seed in SEEDS]
    assert all(charts[-1]["generations"] == 30 for _, charts in runs)  # so members were just reset
    returns = [earned(task, player) for player, _ in runs]
    show("Lanes, return of the common weights by seed", *returns)
    assert np.mean(returns) > 6.5


def test_sgd_learns(learn):
    task = make_task(Routes())
    paid = earned(task, learn(task, 40, 64, optimiser="sgd")[0])
    show("Routes, return with SGD", paid)
    assert paid > 3.7


def test_fisher_embeddings_tell_routes_apart(learn, scripted):
    task = make_task(Routes())
    probe = learn(task, 1, 1, **QUICK)[0]
    first, again, other = (
        fisher_embedding(scripted(route, 0), probe, task, seed=seed)
        for route, seed in [(1, 0), (1, 1), (2, 2)]
    )
    near, far = np.linalg.norm(first - again), np.linalg.norm(first - other)
    show("Routes, distance between embeddings: of one route, of two", near, far)
    assert far > 3 * near


def test_the_manuals_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "ppo-extensions.md").read_text("utf-8")
    names = {"__name__": "page"}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["run"].episodes == 2000
