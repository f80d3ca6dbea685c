"""A ring of the newest samples."""

from typing import Any

import numpy as np
import torch

from selfplay.arrays import Array, Generator


class Replay:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.added = 0
        self.columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, **columns: Array) -> None:
        count = len(next(iter(columns.values())))
        rows = np.arange(self.added, self.added + count)[-self.capacity :] % self.capacity
        for name, column in columns.items():
            if name not in self.columns:  # memory is only touched as the ring fills
                self.columns[name] = np.empty((self.capacity, *column.shape[1:]), column.dtype)
            self.columns[name][rows] = column[-self.capacity :]
        self.added += count

    def newest(self, window: int, count: int, rng: Generator) -> Array:
        """`count` rows drawn uniformly from the newest `window`."""
        return (self.added - 1 - rng.integers(min(window, len(self)), size=count)) % self.capacity

    def take(self, rows: Array) -> dict[str, Array]:
        return {name: column.take(rows, axis=0) for name, column in self.columns.items()}

    def state_dict(self) -> dict[str, Any]:
        filled = {name: torch.from_numpy(c[: len(self)]) for name, c in self.columns.items()}
        return {"added": self.added, "columns": filled}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.added, self.columns = 0, {}
        if state["columns"]:
            self.add(**{name: column.numpy() for name, column in state["columns"].items()})
        self.added = state["added"]
