"""Trains from random weights with plain `selfplay train`, then scores the result.

    python benchmarks/strength.py BENCHMARK... [--data FOLDER] [--out FOLDER]

`--data` holds connect4-positions.csv and connect4-pons.csv, which only the Connect Four benchmarks
need. A finished run is scored again without training. Run it on a quiet machine.
"""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

import machine
import numpy as np
from connect4_accuracy import accuracy

import selfplay
from selfplay.evaluation.exploitability import best_response, reach
from selfplay.evaluation.game_tree import game_tree


def train(out, game, agent, time, seed=0):
    folder = out / f"{game}-{agent}-{seed}"
    words = f"train --game {game} --agent {agent} --scheme naive --time {time} --seed {seed}"
    command = [sys.executable, "-m", "selfplay", *words.split(), "--out", str(folder)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return selfplay.Run.open(folder)


def connect4(agent, time, out, data):
    run = train(out, "connect4", agent, time)
    player = selfplay.load(run)
    yield "games", f"{run.episodes:,}"
    for simulations in (0, 600) if agent == "exit" else (0,):
        share = accuracy(player, data / "connect4-positions.csv", simulations)["mean"]
        yield f"accuracy, {simulations} simulations", f"{share:.2%}"
    if agent == "exit":
        for name, share in accuracy(player, data / "connect4-pons.csv", 600).items():
            yield f"Pons error, 600 simulations, {name}", f"{1 - share:.2%}"


def leduc(out, data):
    values = [
        selfplay.exploit(train(out, "leduc", "ppo", "2m", s)).exploitability for s in range(3)
    ]
    yield "exploitability, seeds 0-2", " ".join(f"{value:.4f}" for value in values)
    yield "median", f"{np.median(values):.4f}"


def othello(out, data):
    player = selfplay.load(train(out, "othello", "exit", "10m"), simulations=100)
    result = selfplay.match(player, "mcts:1000", games=200)
    yield (
        "score against mcts:1000",
        "{:.3f} ({:.3f} to {:.3f})".format(result.score, *result.interval),
    )


def tictactoe(out, data):
    tree = game_tree(selfplay.make_task("tictactoe"))
    for agent in ("ppo", "dqn", "exit"):
        greedy = selfplay.load(train(out, "tictactoe", agent, "30s"), temperature=0)
        gains = [best_response(tree, 1 - seat, reach(tree, greedy, seat))[0] for seat in (0, 1)]
        lost = sum(gain > 0 for gain in gains)
        yield f"{agent}: games lost to a best response, one in each seat", lost


BENCHMARKS = {
    "connect4-10m": partial(connect4, "exit", "10m"),
    "connect4-60m": partial(connect4, "exit", "60m"),
    "connect4-ppo": partial(connect4, "ppo", "2m"),
    "leduc": leduc,
    "othello": othello,
    "tictactoe": tictactoe,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmarks", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    arguments = parser.parse_args()
    if not arguments.data and any(name.startswith("connect4") for name in arguments.benchmarks):
        parser.error("the Connect Four benchmarks need --data")
    print(machine.describe())
    for name in arguments.benchmarks:
        for measure, value in BENCHMARKS[name](arguments.out / name, arguments.data):
            print(f"{name:14}{measure:60}{value}", flush=True)


if __name__ == "__main__":
    main()
