"""When a best response has stopped improving."""

from typing import Literal, Self, TypedDict

from pydantic import Field

from selfplay.base.settings import Settings

#: The default counts when the unit is iterations. Those of the class are for steps.
IN_ITERATIONS = {"delay": 15, "interval": 5, "minimum": 20, "cap": None}


class FreezeRecord(TypedDict):
    """What the rule knows of one learner. Times are in the rule's unit."""

    age: int  # since it began
    free: int  # since it became free to freeze
    checked: int | None  # the value of `free` at the last check
    baseline: float | None  # the mean reward at that check
    total: float  # the reward since then
    games: int  # and the games that earned it


class Freeze(Settings):
    """Checks the mean reward at intervals, and ends a response once it has gained too little."""

    unit: Literal["steps", "iterations"] = Field("steps", description="of the four below")
    delay: int = Field(18_750, ge=0, description="before the first check, once it may freeze")
    interval: int = Field(6_250, ge=1, description="between checks")
    minimum: int = Field(25_000, ge=0, description="since the learner began")
    cap: int | None = Field(None, ge=1, description="since it began: it then freezes in any case")
    threshold: float = Field(0.01, description="on the gain since the check before")

    def tuned(self) -> Self:
        """The default unit is iterations, which suit any game, or steps if a count is changed."""
        counts = self.with_defaults(**IN_ITERATIONS).model_dump(include=set(IN_ITERATIONS))
        freeze = self.with_defaults(unit="iterations" if counts == IN_ITERATIONS else "steps")
        return freeze.with_defaults(**IN_ITERATIONS) if freeze.unit == "iterations" else freeze

    @staticmethod
    def fresh() -> FreezeRecord:
        return {"age": 0, "free": 0, "checked": None, "baseline": None, "total": 0.0, "games": 0}

    def reason(
        self, record: FreezeRecord, steps: int, total: float, games: int, free: bool
    ) -> str | None:
        """Enter an iteration, with the `total` reward of its `games`; says why to freeze, if so."""
        elapsed = steps if self.unit == "steps" else 1
        record["age"] += elapsed
        if not free:
            return None
        record["free"] += elapsed
        if self.cap and record["age"] >= self.cap:
            return "step cap"
        if record["free"] > self.delay - self.interval:  # so every mean spans one interval
            record["total"] += total
            record["games"] += games
        due = self.delay if record["checked"] is None else record["checked"] + self.interval
        if record["free"] < due or not record["games"]:
            return None
        mean = record["total"] / record["games"]
        baseline = record["baseline"]
        record.update({"checked": record["free"], "baseline": mean, "total": 0.0, "games": 0})
        stalled = baseline is not None and mean - baseline < self.threshold
        return "plateau" if stalled and record["age"] >= self.minimum else None

    def progress(self, record: FreezeRecord) -> float:
        """0 while the learner waits, and 1 by the first check that could freeze it."""
        return float(min(1.0, record["free"] / (self.delay + self.interval)))
