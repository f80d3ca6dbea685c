"""`kill -9`, SIGTERM and full disks at random moments.

Every run resumes, loses no player, and ends with the weights of one that never stopped.
"""

import os
import resource
import shutil
import signal
from collections import Counter
from functools import partial

import numpy as np
from forks import forked, here, training

import selfplay
from selfplay.players.files import encode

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


def weights(folder):
    """All that every player's file holds, in a form to compare."""
    return {name: plain(encode(player)) for name, player in players(folder).items()}


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return value.numpy().tobytes() if hasattr(value, "numpy") else value


def signalled(number, words, folder, span, rng):
    # Most wait for a first save, or they would all fall in the start-up.
    saves = folder / "manifest.json" if rng.random() < 0.8 else None
    ended = forked(words, kill_after=rng.uniform(0, span / 8), watched=saves, by=number)
    if ended.status == 128 + signal.SIGTERM:  # it was training, and so it saved first
        assert ended.errors.startswith("Stopped."), ended
    else:
        assert ended.status in (0, -number) and not ended.errors, ended
    return ended


def fill_the_disk_after(files):
    """The system then refuses to let any file grow, as it does on a full disk."""
    sync = os.fsync
    left = iter(range(files, -1, -1))

    def counting(file):
        sync(file)
        if not next(left, 0):
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    os.fsync = counting


def on_a_full_disk(words, folder, span, rng):
    ended = forked(words, before=partial(fill_the_disk_after, int(rng.integers(30))))
    assert ended.status == 0 or (ended.status == 2 and "cannot write" in ended.errors), ended
    return ended


WAYS = {
    "SIGKILL": partial(signalled, signal.SIGKILL),
    "SIGTERM": partial(signalled, signal.SIGTERM),
    "full disk": on_a_full_disk,
}


def run(scratch, kills, seed):
    rng = np.random.default_rng(seed)
    shares = [len(share) for share in np.array_split(range(kills), min(len(CASES), kills // 3))]
    for (game, agent, scheme, settings), wanted in zip(CASES, shares, strict=False):
        whole, folder = scratch / f"{agent}-{scheme}", scratch / "killed"
        words = training(game, agent, scheme, EPISODES, folder, **SMALL | settings)
        here([*words[:-1], whole])
        expected, span, killed, runs = weights(whole), forked(words).seconds, Counter(), 0
        while killed.total() < wanted:
            shutil.rmtree(folder)
            listed, episodes, status = set(), 0, None
            while status != 0:
                way = list(WAYS)[killed.total() % len(WAYS)]
                if killed.total() < wanted:
                    status = WAYS[way](words, folder, span, rng).status
                    killed[way] += bool(status)
                else:
                    status = forked(words).status
                    assert status == 0
                if listed or (folder / "manifest.json").exists():
                    now = set(players(folder))
                    assert "keep" in settings or now >= listed, f"lost {listed - now}"
                    assert selfplay.Run.open(folder).episodes >= episodes
                    listed, episodes = now, selfplay.Run.open(folder).episodes
            assert weights(folder) == expected, f"{agent} under {scheme} ended differently"
            runs += 1
        shutil.rmtree(folder)
        ways = ", ".join(f"{count} {way}" for way, count in killed.items())
        yield f"{game} {agent} {scheme}: {wanted} kills ({ways}) in {runs} runs, all as if whole"
