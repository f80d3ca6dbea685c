"""Exact exploitability against time, for each population scheme with PPO on default settings.

    python benchmarks/populations.py [GAME:SECONDS...] [--schemes NAME...] [--plot FILE.png]

Each run uses one core. A finished run is read again without training.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import selfplay
from selfplay.cli.printing import table

SCHEMES = [
    "naive", "delta-uniform", "pfsp", "psro", "pipeline-psro", "sequential-psro", "parallel-psro",
    "dch", "rectified-psro",
]  # fmt: skip
SEEDS = range(3)


def curve(game, seconds, scheme, seed, out):
    """(seconds, exploitability) of the run's result, at the start and ten times after."""
    folder = out / f"{game}-{seconds}" / scheme / str(seed)
    light = {"checkpoints": 10, "benchmark_games": 2, "baselines": [], "threads": 1, "quiet": True}
    run = selfplay.train(game, "ppo", scheme, time=seconds, seed=seed, out=folder, **light)
    return np.array([(point["seconds"], point["exploitability"]) for point in run.history])


def draw(axes, scheme, curves, seconds):
    times = np.linspace(0, seconds, 11)
    values = np.array([np.interp(times, *each.T) for each in curves])
    (line,) = axes.plot(times, np.median(values, 0), label=scheme)
    axes.fill_between(times, values.min(0), values.max(0), color=line.get_color(), alpha=0.12, lw=0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("budgets", nargs="*", default=["kuhn:20", "leduc:60"])
    parser.add_argument("--schemes", nargs="+", default=SCHEMES)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/populations"))
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    figure = Figure(figsize=(5.5 * len(arguments.budgets), 4), layout="constrained")
    for axes, budget in zip(
        figure.subplots(1, len(arguments.budgets), squeeze=False)[0], arguments.budgets, strict=True
    ):
        game, _, seconds = budget.rpartition(":")
        ends = {}
        for scheme in arguments.schemes:
            curves = [curve(game, int(seconds), scheme, seed, arguments.out) for seed in SEEDS]
            ends[scheme] = sorted(each[-1, 1] for each in curves)
            draw(axes, scheme, curves, int(seconds))
        axes.set(title=game, xlabel="seconds on one core", ylabel="exploitability", yscale="log")
        ranked = sorted(ends.items(), key=lambda item: item[1][1])
        rows = [[name, *(f"{end[at]:.4f}" for at in (1, 0, 2))] for name, end in ranked]
        print(table([[f"{game}, {seconds} s", "median", "best", "worst"], *rows]), flush=True)
    if arguments.plot:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
        figure.savefig(arguments.plot, dpi=90)


if __name__ == "__main__":
    main()
