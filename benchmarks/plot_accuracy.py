"""Plots Connect Four accuracy against minutes of training, from a run's checkpoints.

python benchmarks/plot_accuracy.py RUN POSITIONS.csv docs/accuracy.png
"""

import argparse
from pathlib import Path

from connect4_accuracy import accuracy
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import selfplay


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("run", "positions", "picture"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    run = selfplay.Run.open(arguments.run)
    minutes = [
        point["seconds"] / 60 for point in run.history if point["episodes"] in run.checkpoints
    ]
    players = [selfplay.load(path) for path in run.checkpoints.values()]

    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.add_subplot(xlabel="minutes of training", ylabel="moves that perfect play allows")
    for simulations, label in (600, "with 600 simulations"), (0, "network alone"):
        shares = [accuracy(player, arguments.positions, simulations)["mean"] for player in players]
        axes.plot(minutes, shares, marker="o", markersize=3, label=label)
        print(label, *(f"{m:.0f}m:{share:.1%}" for m, share in zip(minutes, shares, strict=True)))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_title("Connect Four by Expert Iteration, from random weights")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
