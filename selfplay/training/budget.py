"""How long a run trains, how far it has come, and when its checkpoints fall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Unit = Literal["episodes", "seconds"]


@dataclass
class Budget:
    """Totals count across resumes. Schedules run over a stretch, from `origin` to `total`."""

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
    def progress(self) -> float:
        if self.used >= self.total:
            return 1.0
        return (self.used - self.origin) / (self.total - self.origin)

    def change(self, unit: Unit, total: float) -> None:
        """A finished run starts a fresh stretch; any other goes on from the same progress."""
        used = self.episodes if unit == "episodes" else self.seconds
        same = (unit, total) == (self.unit, self.total)
        if same or (
            self.finished and (total <= used or (unit == self.unit and total < self.total))
        ):
            return
        progress = 0.0 if self.finished or self.progress == 1 else self.progress
        self.unit, self.total, self.finished = unit, total, None
        self.origin = (used - progress * total) / (1 - progress)

    def next_checkpoint(self, at: Sequence[int] | int | None) -> tuple[float, float]:
        """The episodes and the seconds, at either of which the next one is due.

        `at` lists episodes, or is a number of checkpoints to space evenly over the stretch.
        """
        due = {"episodes": math.inf, "seconds": math.inf, self.unit: self.total}
        span = self.total - self.origin
        if isinstance(at, Sequence):
            due["episodes"] = min([due["episodes"], *(n for n in at if n > self.episodes)])
        else:
            # By default, so few that measuring takes a small part of a short run.
            count = at or max(2, min(10, int(span / (15 if self.unit == "seconds" else 1000))))
            marks = (math.ceil(self.origin + span * k / count - 1e-6) for k in range(1, count))
            due[self.unit] = min([self.total, *(mark for mark in marks if mark > self.used)])
        return due["episodes"], due["seconds"]

    def batch(self, preferred: int) -> int:
        """Games for the next iteration: few enough that the stretch has about 50 iterations.

        Beyond 2,048 games a batch is hardly more efficient, so it must leave room for 1,000.
        """
        games = self.total - self.origin
        if self.unit == "seconds":
            games = max(1600, games * self.episodes / max(self.seconds, 1e-9))
        return max(1, min(preferred, int(games / 50), max(2048, int(games / 1000))))
