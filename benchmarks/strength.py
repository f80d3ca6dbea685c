"""Trains from random weights with plain `selfplay train`, then scores the result.

    python benchmarks/strength.py BENCHMARK... [--data FOLDER] [--out FOLDER] [--time TIME]

`--data` holds connect4-positions.csv and connect4-pons.csv, which only the Connect Four benchmarks
need. Go needs GNU Go, Othello needs Rhino and an hour of chess needs Stockfish (Debian's gnugo,
grhino and stockfish). A finished run is scored again without training. Run it on a quiet machine.
"""

import argparse
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import machine
import numpy as np
from connect4_accuracy import accuracy
from openspiel_judge import OpenSpielMcts

import selfplay
from selfplay.evaluation.exploitability import best_response, reach
from selfplay.evaluation.game_tree import game_tree

SIMULATIONS = 800
UNTUNED_SEED = 1  # the recipe for boards was chosen on seed 0
GNU_GO = (
    "gtp:/usr/games/gnugo --mode gtp --level {level} --chinese-rules --capture-all-dead "
    "--positional-superko --seed {{seed}}"
)
RHINO = "gtp:/usr/games/gtp-rhino --level={level}"
STOCKFISH = "uci:UCI_Elo=1350 seconds=0.1 /usr/games/stockfish"


def train(out, game, agent, time, seed=0):
    folder = out / f"{game}-{agent}-{seed}"
    words = f"train --game {game} --agent {agent} --scheme naive --time {time} --seed {seed}"
    command = [sys.executable, "-m", "selfplay", *words.split(), "--out", str(folder)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return selfplay.Run.open(folder)


def score(run, opponent, games, simulations=SIMULATIONS, opening_moves=None):
    player = selfplay.load(run, simulations=simulations, temperature=0)
    result = selfplay.match(player, opponent, games=games, opening_moves=opening_moves)
    low, high = result.interval
    tally = f"+{result.wins} ={result.draws} -{result.losses}, {result.distinct} distinct"
    return f"{result.score:.3f} ({low:.3f} to {high:.3f}; {tally})"


def effort(run):
    yield "games", f"{run.episodes:,}"
    kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    yield "peak memory of any training so far", f"{kilobytes / 2**20:.2f} GB"


def go(level, games, out, data, time):
    run = train(out, "go", "auto", time, UNTUNED_SEED)
    yield from effort(run)
    judge = GNU_GO.format(level=level)
    yield f"score against GNU Go level {level}", score(run, judge, games, opening_moves=2)


def hex_(out, data, time="10m"):
    run = train(out, "hex", "auto", time, UNTUNED_SEED)
    yield from effort(run)
    judge = OpenSpielMcts("hex(board_size=7)", 10_000)
    yield "score against OpenSpiel's MCTS", score(run, judge, 100, opening_moves=2)


def chess(name, judge, out, data, time):
    run = train(out, "chess", "auto", time, UNTUNED_SEED)
    yield from effort(run)
    yield f"score against {name}", score(run, judge, 100)


def connect4(agent, out, data, time):
    run = train(out, "connect4", agent, time)
    player = selfplay.load(run)
    yield from effort(run)
    for simulations in (0, 600) if agent == "auto" else (0,):
        share = accuracy(player, data / "connect4-positions.csv", simulations)["mean"]
        yield f"accuracy, {simulations} simulations", f"{share:.2%}"
    if agent == "auto":
        for name, share in accuracy(player, data / "connect4-pons.csv", 600).items():
            yield f"Pons error, 600 simulations, {name}", f"{1 - share:.2%}"


def leduc(out, data, time="2m"):
    values = [
        selfplay.exploit(train(out, "leduc", "ppo", time, s)).exploitability for s in range(3)
    ]
    yield "exploitability, seeds 0-2", " ".join(f"{value:.4f}" for value in values)
    yield "median", f"{np.median(values):.4f}"


def othello(out, data, time="10m"):
    run = train(out, "othello", "auto", time, UNTUNED_SEED)
    yield from effort(run)
    yield "score against mcts:1000, network alone", score(run, "mcts:1000", 200, simulations=0)
    for level in range(1, 6):
        yield f"score against Rhino level {level}", score(run, RHINO.format(level=level), 40)


def tictactoe(out, data, time="30s"):
    tree = game_tree(selfplay.make_task("tictactoe"))
    for agent in ("ppo", "dqn", "exit"):
        greedy = selfplay.load(train(out, "tictactoe", agent, time), temperature=0)
        gains = [best_response(tree, 1 - seat, reach(tree, greedy, seat))[0] for seat in (0, 1)]
        lost = sum(gain > 0 for gain in gains)
        yield f"{agent}: games lost to a best response, one in each seat", lost


BENCHMARKS = {
    "go-10m": partial(go, 1, 100, time="10m"),
    "go-60m": partial(go, 10, 200, time="60m"),
    "hex": hex_,
    "chess-10m": partial(chess, "random", "random", time="10m"),
    "chess-60m": partial(chess, "Stockfish at Elo 1350", STOCKFISH, time="60m"),
    "connect4-10m": partial(connect4, "auto", time="10m"),
    "connect4-60m": partial(connect4, "auto", time="60m"),
    "connect4-ppo": partial(connect4, "ppo", time="2m"),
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
    parser.add_argument("--time", help="to train for, instead of the benchmark's own")
    arguments = parser.parse_args()
    budget = {"time": arguments.time} if arguments.time else {}
    if not arguments.data and any(name.startswith("connect4") for name in arguments.benchmarks):
        parser.error("the Connect Four benchmarks need --data")
    print(machine.describe())
    for name in arguments.benchmarks:
        for measure, value in BENCHMARKS[name](arguments.out / name, arguments.data, **budget):
            print(f"{name:14}{measure:60}{value}", flush=True)


if __name__ == "__main__":
    main()
