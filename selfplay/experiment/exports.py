"""Results as pickles, under the names that users' notebooks expect. They are never read back."""

from pathlib import Path
from typing import Any

import numpy as np

from selfplay.base import storage
from selfplay.base.arrays import Array
from selfplay.evaluation.ratings import Ranking
from selfplay.store.run import Run


def export_run(run: Run, scheme: str, winrates: Array) -> None:
    """`winrates` is among the run's checkpoints; `scheme` is its name in the experiment."""
    folder = run.path / "results"
    so_far = {episodes: winrates[: k + 1, : k + 1] for k, episodes in enumerate(run.checkpoints)}
    storage.write_pickle(folder / "winrate_matrices.pickle", so_far)
    described: dict[str, Any] = {"name": scheme, "settings": run.settings["scheme"]}
    storage.write_pickle(folder / f"{scheme}.pickle", described | run.scheme_state)


def export_pooled(folder: Path, ranked: Ranking) -> None:
    storage.write_pickle(folder / "final_winrate_matrix.pickle", ranked.winrates)
    storage.write_pickle(folder / "final_maxent_nash.pickle", ranked.nash)


def export_relative(folder: Path, name: str, curve: list[float]) -> None:
    storage.write_pickle(folder / "relative_performances" / f"{name}.pickle", np.array(curve))
