"""Files that a scheme adds to a run's results. They are written with the next save."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.base import storage
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.plots import curves
from selfplay.pictures.film import record


def _plot(path: Path, lines: Mapping[str, Sequence[Sequence[float]]]) -> None:
    storage.write_export(path, lambda file: curves(lines).savefig(file, format="png"))


WRITERS: dict[str, Callable[[Path, Any], None]] = {
    ".csv": storage.write_csv,
    ".json": lambda path, content: storage.write_json(path, "table", content),
    ".jsonl": lambda path, lines: storage.write_json_lines(path, "game", lines),
    ".npy": lambda path, array: storage.write(path, lambda file: np.save(file, array, False)),
    ".png": _plot,
    ".gif": lambda path, game: record(path, *game),
}


class Outputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pending: dict[str, Any] = {}

    def add(self, name: str, content: Any) -> None:
        path = Path(name)
        if path.suffix not in WRITERS or path.is_absolute() or ".." in path.parts:
            raise SelfplayError(f"'{name}' must be a relative name ending in {', '.join(WRITERS)}")
        self._pending[name] = content

    def write(self) -> None:
        for name, content in self._pending.items():
            WRITERS[Path(name).suffix](self.folder / name, content)
        self._pending = {}
