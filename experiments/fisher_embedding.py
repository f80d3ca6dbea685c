"""Prints how far apart a run's checkpoints lie in the Fisher embedding.

python experiments/fisher_embedding.py
"""

import numpy as np

import selfplay
from selfplay.api.fisher import fisher_embedding


def main() -> None:
    run = selfplay.train("tictactoe", episodes=20_000, checkpoints=4, out="runs/fisher_embedding")
    probe = next(iter(run.checkpoints.values()))  # any network will do, if it is the same for all
    points = [fisher_embedding(path, probe, "tictactoe") for path in run.checkpoints.values()]
    for episodes, point in zip(run.checkpoints, points, strict=True):
        print(f"{episodes:>7,}", *(f"{np.linalg.norm(point - other):7.3f}" for other in points))


if __name__ == "__main__":
    main()
