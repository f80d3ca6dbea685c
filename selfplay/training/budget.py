"""How long a run trains, how far it has come, and when its checkpoints fall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Unit = Literal["episodes", "seconds"]

#: By default checkpoints are at least this far apart, so that measuring is a small part of a run.
CHECKPOINT_SPACING: dict[Unit, int] = {"episodes": 1000, "seconds": 15}
FEWEST_ITERATIONS = 50  # batches shrink until the budget has room for so many
EFFICIENT_BATCH = 2048  # games. A larger batch is hardly faster, so it must leave room for:
MANY_ITERATIONS = 1000
FEWEST_EXPECTED_GAMES = 1600  # of a time budget, whose pace is unknown at first


@dataclass
class Budget:
    """Totals count across resumes.

    Schedules, such as a falling learning rate, run over a stretch from `origin` to `total`. That is
    the whole run, unless its budget has been changed.
    """

    unit: Unit
    total: float
    origin: float = 0.0
    episodes: int = 0
    decisions: int = 0  # that learners made in them
    seconds: float = 0.0
    finished: str | None = None  # why, once it is

    @property
    def used(self) -> float:
        return self.episodes if self.unit == "episodes" else self.seconds

    @property
    def spent(self) -> bool:
        return self.used >= self.total

    @property
    def progress(self) -> float:
        if self.spent:
            return 1.0
        return (self.used - self.origin) / (self.total - self.origin)

    def change(self, unit: Unit, total: float) -> None:
        """A finished run starts a fresh stretch; any other goes on from the same progress."""
        used = self.episodes if unit == "episodes" else self.seconds
        if unit == self.unit and total == self.total:
            return
        smaller = unit == self.unit and total < self.total
        if self.finished and (smaller or total <= used):
            return
        progress = 0.0 if self.finished or self.progress == 1 else self.progress
        self.unit = unit
        self.total = total
        self.finished = None
        self.origin = (used - progress * total) / (1 - progress)

    def next_checkpoint(self, at: Sequence[int] | int | None) -> tuple[float, float]:
        """The episodes and the seconds, at either of which the next one is due.

        `at` lists episodes, or is a number of checkpoints to space evenly over the stretch.
        """
        due = {"episodes": math.inf, "seconds": math.inf}
        due[self.unit] = self.total
        if isinstance(at, Sequence):
            later = [episodes for episodes in at if episodes > self.episodes]
            due["episodes"] = min([due["episodes"], *later])
        else:
            due[self.unit] = self._next_even_mark(at)
        return due["episodes"], due["seconds"]

    def _next_even_mark(self, count: int | None) -> float:
        span = self.total - self.origin
        count = count or max(2, min(10, int(span / CHECKPOINT_SPACING[self.unit])))
        for step in range(1, count):
            mark = math.ceil(self.origin + span * step / count - 1e-6)  # less any rounding error
            if mark > self.used:
                return min(mark, self.total)
        return self.total

    def batch(self, preferred: int) -> int:
        """Games for the next iteration: few enough that the stretch has many iterations."""
        games = self.total - self.origin
        if self.unit == "seconds":
            at_this_pace = games * self.episodes / max(self.seconds, 1e-9)
            games = max(FEWEST_EXPECTED_GAMES, at_this_pace)
        largest = max(EFFICIENT_BATCH, int(games / MANY_ITERATIONS))
        return max(1, min(preferred, largest, int(games / FEWEST_ITERATIONS)))
