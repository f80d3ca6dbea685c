"""Trains from random weights with plain `selfplay train`, then scores the result.

    python benchmarks/strength.py BENCHMARK... [--data FOLDER] [--out FOLDER] [--time TIME]

`--data` holds connect4-positions.csv and connect4-pons.csv, which only the Connect Four benchmarks
need. Go needs GNU Go, Othello needs Rhino and an hour of chess needs Stockfish (Debian's gnugo,
grhino and stockfish). Backgammon needs the gnubg extra. A finished run is scored again without
training. Run it on a quiet machine.
"""

import argparse
import resource
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import machine
import numpy as np
import pyspiel
from connect4_accuracy import accuracy
from openspiel_judge import OpenSpielMcts

import selfplay
from selfplay.evaluation.exploitability import best_response, reach
from selfplay.evaluation.game_tree import game_tree

SIMULATIONS = 800
UNTUNED_SEED = 1  # defaults were chosen on seed 0
GNU_GO = (
    "gtp:/usr/games/gnugo --mode gtp --level {level} --chinese-rules --capture-all-dead "
    "--positional-superko --seed {{seed}}"
)
RHINO = "gtp:/usr/games/gtp-rhino --level={level}"
STOCKFISH = "uci:UCI_Elo=1350 seconds=0.1 /usr/games/stockfish"


def train(out, game, agent, time, seed=0, settings=()):
    out.mkdir(parents=True, exist_ok=True)
    folder = out.resolve() / f"{game.partition(':')[0]}-{agent}-{seed}"
    words = f"train --game {game} --agent {agent} --scheme naive --time {time} --seed {seed}"
    command = [sys.executable, "-m", "selfplay", *words.split(), "--out", str(folder)]
    command += [f"--set={setting}" for setting in settings]
    subprocess.run(command, cwd=out, check=True, stdout=subprocess.DEVNULL)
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


def exploitability(game, seeds, out, data, time):
    runs = [train(out, game, "auto", time, seed) for seed in seeds]
    values = [selfplay.exploit(run).exploitability for run in runs]
    yield f"exploitability, seeds {list(seeds)}", " ".join(f"{value:.4f}" for value in values)
    yield "median", f"{np.median(values):.4f}"


def points(run, opponent, games, task=None):
    result = selfplay.match(run, opponent, task=task, games=games)
    low, high = result.interval
    mean = f"{result.returns[0]:+.3f} ± {result.return_margin:.3f} a game"
    return f"{mean}; score {result.score:.3f} ({low:.3f} to {high:.3f})"


def backgammon(judge, games, gammons, out, data, time):
    run = train(out, "backgammon", "auto", time, UNTUNED_SEED, [f"game.gammons={gammons}"])
    yield from effort(run)
    yield f"against {judge}", points(run, judge, games)


def euchre(out, data, time="10m"):
    run = train(out, "euchre", "auto", time, UNTUNED_SEED)
    yield from effort(run)
    playouts = pyspiel.RandomRolloutEvaluator(1, 0)
    judge = pyspiel.ISMCTSBot(0, playouts, 4.0, 1000)
    yield "against OpenSpiel's ISMCTS, network alone", points(run, judge, 600)


def whist(out, data, time="2m"):
    tutorial = (Path(__file__).parents[1] / "docs/tutorial.md").read_text("utf-8")
    out.mkdir(parents=True, exist_ok=True)
    (out / "whist.py").write_text(tutorial.split("```python\n")[1].split("```")[0], "utf-8")
    sys.path.append(str(out))
    run = train(out, "whist:Whist", "auto", time, UNTUNED_SEED)
    yield from effort(run)
    yield "against the tutorial's bot", points(run, "whist:bot", 10_000, "whist:Whist")


def cfr(out, data, time=None):
    """Each side makes the passes that it needs for 0.001. Only our time includes measuring."""
    game = pyspiel.load_game("leduc_poker")
    solver = pyspiel.CFRPlusSolver(game)
    theirs = 0.0
    while pyspiel.exploitability(game, solver.average_policy()) > 0.001:
        began = perf_counter()
        for _ in range(10):
            solver.evaluate_and_update_policy()
        theirs += perf_counter() - began
    for passes in count(100, 100):
        with TemporaryDirectory() as scratch:
            began = perf_counter()
            run = selfplay.train("leduc", "cfr", episodes=passes, out=scratch, quiet=True)
            ours = perf_counter() - began
        if run.history[-1]["exploitability"] <= 0.001:
            break
    yield "seconds of OpenSpiel's CFR+", f"{theirs:.2f}"
    yield f"seconds of our whole run, {passes} passes", f"{ours:.2f}"
    yield "ratio", f"{theirs / ours:.1f}"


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
    "leduc": partial(exploitability, "leduc", range(3), time="2m"),
    "liars-dice": partial(exploitability, "liars-dice", [UNTUNED_SEED], time="5m"),
    "backgammon-2m": partial(backgammon, "gnubg:pubeval", 20_000, True, time="2m"),
    "backgammon-60m": partial(backgammon, "gnubg:0", 100_000, False, time="60m"),
    "euchre": euchre,
    "whist": whist,
    "cfr": cfr,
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
