"""Scores a Connect Four player against perfect play.

    python benchmarks/connect4_accuracy.py runs/c4 POSITIONS.csv --simulations 0 600

The file has columns `moves` (columns 1-7, first player first), `outcomes` (W, D, L or - for each
column) and optionally `set`. A move is correct if no other has a better outcome.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

import selfplay
from selfplay.cli.printing import table


def accuracy(player: selfplay.Player, path: Path, simulations: int) -> dict[str, float]:
    """The share of correct moves in each set of positions, and their `mean`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    task = selfplay.make_task("connect4")
    positions = [task.replay(int(digit) - 1 for digit in row["moves"]) for row in rows]
    by_set: dict[str, list[bool]] = {}
    for row, action in zip(rows, player.act(positions, simulations), strict=True):
        best = min(row["outcomes"], key="WDL-".index)
        by_set.setdefault(row.get("set", "mean"), []).append(row["outcomes"][action] == best)
    shares = {name: float(np.mean(correct)) for name, correct in by_set.items()}
    return shares | {"mean": float(np.mean(list(shares.values())))}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("player")
    parser.add_argument("positions", type=Path)
    parser.add_argument("--simulations", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    player = selfplay.load(arguments.player)
    rows = [["simulations", "set", "accuracy", "error"]]
    for simulations in arguments.simulations:
        for name, share in accuracy(player, arguments.positions, simulations).items():
            rows.append([str(simulations), name, f"{share:.2%}", f"{1 - share:.2%}"])
    print(table(rows))


if __name__ == "__main__":
    main()
