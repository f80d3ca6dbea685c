"""`kill -9` at random moments: every run resumes, loses no player, and ends as if never killed."""

import shutil
import signal

import numpy as np
from forks import forked, here, training

import selfplay

SMALL = {"agent__games_per_iteration": 8, "agent__network__width": 8, "save_every": 0}
TABLE = {"scheme__payoff_games": 10}
PIPELINE = TABLE | {"scheme__freeze": "{unit: iterations, delay: 1, interval: 1, minimum: 0}"}
ROUNDS = {
    "scheme__training_steps": 1,
    "scheme__payoff_matrix_trials": 10,
    "scheme__stopping_eps": 0,
}
CASES = [
    ("kuhn", "ppo", "pipeline-psro", PIPELINE),
    ("tictactoe", "dqn", "delta-uniform", {"agent__min_memory": 8, "keep": 1}),
    ("tictactoe", "exit", "naive", {"agent__search__simulations": 2}),
    ("leduc", "sac", "psro", TABLE),
    ("kuhn", "ppo", "league", {}),
    ("kuhn", "ppo", "nash-memory", ROUNDS),
    ("rps", "dqn", "pfsp", {"agent__min_memory": 8}),
    ("tictactoe", "ppo", "fixed", {"scheme__benchmarking_episodes": 4}),
]
EPISODES = 160


def players(folder):
    """Every listed player, loaded, by its name in the run."""
    run = selfplay.Run.open(folder)
    files = [*run.menagerie, *run.checkpoints.values()]
    return {str(file.relative_to(folder)): selfplay.load(file) for file in files} | {
        "result": selfplay.load(run)
    }


def behaviour(game, folder):
    task = selfplay.make_task(game)
    listed = players(folder).items()
    return {
        name: selfplay.match(player, "random", task, games=20).returns for name, player in listed
    }


def run(scratch, kills, seed):
    rng = np.random.default_rng(seed)
    shares = [len(share) for share in np.array_split(range(kills), min(len(CASES), kills // 3))]
    for (game, agent, scheme, settings), wanted in zip(CASES, shares, strict=False):
        whole, folder = scratch / f"{agent}-{scheme}", scratch / "killed"
        words = training(game, agent, scheme, EPISODES, folder, **SMALL | settings)
        here([*words[:-1], whole])
        expected, span, killed, runs = behaviour(game, whole), forked(words).seconds, 0, 0
        while killed < wanted:
            shutil.rmtree(folder)
            listed, episodes, status = set(), 0, -signal.SIGKILL
            while status:
                delay = rng.uniform(0, span / 8) if killed < wanted else None
                # Most kills wait for a first save, or they would all fall in the start-up.
                saves = folder / "manifest.json" if rng.random() < 0.8 else None
                ended = forked(words, kill_after=delay, watched=saves)
                status, errors = ended.status, ended.errors
                assert status in (0, -signal.SIGKILL) and not errors, ended
                killed += bool(status)
                if listed or (folder / "manifest.json").exists():
                    now = set(players(folder))
                    assert "keep" in settings or now >= listed, f"lost {listed - now}"
                    assert selfplay.Run.open(folder).episodes >= episodes
                    listed, episodes = now, selfplay.Run.open(folder).episodes
            assert behaviour(game, folder) == expected, f"{agent} under {scheme} ended differently"
            runs += 1
        shutil.rmtree(folder)
        yield f"{game} {agent} {scheme}: {killed} kills in {runs} runs, which all ended as if whole"
