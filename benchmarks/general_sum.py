"""Trains on the Coin Game, and holds the last training iteration against fixed thresholds.

python benchmarks/general_sum.py [--seeds 3] [--only NAME ...]

Each figure is the median over seeds. The exit status is 1 if any misses its threshold.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from machine import describe

import selfplay
from selfplay.cli.printing import table

LONG = {"game.steps": 100}
NOISY = LONG | {"game.reward_noise": 0.1}


@dataclass(frozen=True)
class Check:
    agent: str
    episodes: int
    settings: dict[str, Any]
    # The least and the most that pass. The last two must hold for each seat.
    returns: tuple[float, float]  # both seats' sum
    speed: tuple[float, float] = (-inf, inf)
    own_colour: tuple[float, float] = (-inf, inf)


CHECKS = {
    "selfish": Check("dqn", 2000, LONG, (-inf, 20), (0.5, inf), (0.4, 0.6)),
    "utilitarian": Check(
        "dqn", 2000, LONG | {"agent.welfare": "utilitarian"}, (50, inf), (0.3, inf), (0.95, inf)
    ),
    "inequity-aversion": Check(
        "dqn",
        3200,
        LONG | {"agent.welfare": "inequity-aversion"},
        (50, inf),
        (0.25, inf),
        (0.9, inf),
    ),
    "ltft": Check("ltft", 2000, NOISY, (50, inf), own_colour=(0.9, inf)),
    "ltft-against-dqn": Check(
        "ltft", 2000, NOISY | {"scheme.agents.1": "dqn"}, (-inf, 20), own_colour=(-inf, 0.6)
    ),
    # 200 iterations of 26 games of 20 steps, the fewest that make 512 steps.
    "ppo-asymmetric": Check(
        "ppo",
        200 * 26,
        {"game.asymmetric": True, "agent.games_per_iteration": 26, "agent.learning_rate": 0.005},
        (15, inf),
        (0.3, inf),
        (0.4, 0.6),
    ),
}


def last_iteration(check: Check, seed: int, out: Path) -> list[list[float]]:
    """Return, pick speed and own-colour share, each for red and blue."""
    seen: dict[str, float] = {}
    selfplay.train(
        "coin", check.agent, "independent", episodes=check.episodes, seed=seed, out=out,
        settings=check.settings, checkpoints=1, threads=1, quiet=True,
        callbacks=[lambda context: seen.update(context.metrics)],
    )  # fmt: skip
    names = "return", "pick_speed", "own_colour"
    return [[seen[f"PerEpisode/{name}_seat_{seat}"] for seat in (0, 1)] for name in names]


def shown(values: list[float], limits: tuple[float, float], digits: int) -> str:
    low, high = limits
    wanted = f"≥ {low}" if high == inf else f"≤ {high}" if low == -inf else f"{low} to {high}"
    figures = ", ".join(f"{value:.{digits}f}" for value in values)
    return figures if limits == (-inf, inf) else f"{figures} ({wanted})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=list(CHECKS), default=list(CHECKS))
    arguments = parser.parse_args()
    print(describe())
    rows = [["check", "return", "pick speed", "own colour", "CPU s a run", ""]]
    for name in arguments.only:
        print(f"{name}...", file=sys.stderr)
        check, began = CHECKS[name], time.process_time()
        with TemporaryDirectory() as scratch:
            seeds = range(arguments.seeds)
            runs = np.array([last_iteration(check, s, Path(scratch, str(s))) for s in seeds])
        figures = [[np.median(runs[:, 0].sum(1))], *np.median(runs[:, 1:], axis=0).tolist()]
        judged = list(zip(figures, (check.returns, check.speed, check.own_colour), strict=True))
        passed = all(low <= min(values) and max(values) <= high for values, (low, high) in judged)
        cells = [shown(*each, digits) for each, digits in zip(judged, (1, 2, 2), strict=True)]
        took = (time.process_time() - began) / arguments.seeds
        rows.append([name, *cells, f"{took:.0f}", "pass" if passed else "FAIL"])
    print(table(rows, "<"))
    return int(any(row[-1] == "FAIL" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
