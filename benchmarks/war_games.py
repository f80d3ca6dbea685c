"""Trains Plark and Barrage by self-play, and scores the network before and after.

    python benchmarks/war_games.py [plark] [barrage] [--seed N] [--out FOLDER]

The settings are those in experiments/. Training meets none of the opponents that it is scored
against. A finished run is scored again without training.
"""

import argparse
import time
from pathlib import Path

import machine
import numpy as np
import torch

import selfplay
from selfplay.algorithms.ppo.agent import PPO
from selfplay.api.arguments import task_for
from selfplay.evaluation.matches import play_match

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
GAMES = 10_000
# The network's role, its seat (None: each in turn) and the opponent.
MATCHES = {
    "plark": [
        ("Pelican", 0, "random"),
        ("Pelican", 0, "plark-walk"),
        ("Pelican", 0, "plark-north"),
        ("Panther", 1, "random"),
        ("Panther", 1, "plark-buoys"),
    ],
    "barrage": [("both", None, "random"), ("both", None, "barrage-scripted")],
}


def score(task, player, seat, opponent):
    players, rng = [player, selfplay.load(opponent)], np.random.default_rng(0)
    match = play_match(task, players, GAMES, rng, only_seat=seat)
    return "{:.3f} ({:.3f} to {:.3f})".format(match.score, *match.interval)


def benchmark(game, seed, out):
    began, settings = time.process_time(), {"seeds": [seed], "threads": 1}
    file, folder = EXPERIMENTS / f"{game}.yaml", out / f"{game}-{seed}"
    run = selfplay.run_experiment(file, out=folder, settings=settings, quiet=True).runs[0]
    print(f"\n{game}: {run.episodes:,} games, {time.process_time() - began:.0f} CPU seconds")

    trained = selfplay.load(run)
    task = task_for([trained])
    setup = selfplay.Setup(task, np.random.default_rng(seed), torch.device("cpu"))
    untrained = PPO(network=trained.network.layout.body).learner(setup).player()
    print(f"{'role':10}{'opponent':20}{'before':28}after")
    for role, seat, opponent in MATCHES[game]:
        before, after = (score(task, player, seat, opponent) for player in (untrained, trained))
        print(f"{role:10}{opponent:20}{before:28}{after}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("games", nargs="*", metavar="game", help="by default both")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/war_games"))
    arguments = parser.parse_args()
    if unknown := set(arguments.games) - set(MATCHES):
        parser.error(f"choose from {' and '.join(MATCHES)}, not {unknown.pop()}")
    print(machine.describe())
    print(f"Scores over {GAMES:,} games, with 95% intervals; a draw counts half.")
    for game in arguments.games or MATCHES:
        benchmark(game, arguments.seed, arguments.out)


if __name__ == "__main__":
    main()
