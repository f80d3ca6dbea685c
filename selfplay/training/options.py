"""A run's options: its budget, how it is measured and saved, and where it runs."""

import re
from os import PathLike, fspath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from selfplay.base.settings import Settings
from selfplay.store.loading import Players

SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
NUMBER_AND_UNIT = re.compile(r"(\d+(?:\.\d+)?(?:e\d+)?)\s*([a-z]*)\s*")


def _seconds(given: Any) -> Any:
    """90, "90s", "5m" or "1h30m"."""
    if not isinstance(given, str):
        return given
    text = given.strip().lower()
    parts = NUMBER_AND_UNIT.findall(text)
    left_over = NUMBER_AND_UNIT.sub("", text)
    if left_over or any(unit not in SECONDS for _, unit in parts):
        raise ValueError(f"'{given}' is no duration; write it like 90s, 5m or 1h30m")
    return sum(float(number) * SECONDS[unit] for number, unit in parts)


def _path_as_text(given: Any) -> Any:
    return fspath(given) if isinstance(given, PathLike) else given


Place = Annotated[str | None, BeforeValidator(_path_as_text)]


class Options(Settings):
    """A run's settings besides its game, agent and scheme. Most may change when it resumes."""

    episodes: PositiveInt | None = None
    time: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(_seconds)] = None
    seed: int = Field(0, ge=0)
    checkpoints: list[PositiveInt] | Annotated[int, Field(ge=1, le=1000)] | None = Field(
        None, description="the episodes at which to measure, or how many times"
    )
    benchmark_games: int = Field(100, ge=1, le=1_000_000, description="for each pairing")
    baselines: Players | None = Field(None, description="by default, chosen for the game")
    save_every: Annotated[float, BeforeValidator(_seconds)] = Field(60.0, ge=0)
    init: Place = None
    init_menagerie: bool = False
    restore: Place = Field(None, description="start with this payoff table's policies and results")
    rebuild: Place = Field(None, description="the same, but play every pairing again")
    keep: int | None = Field(None, ge=0, description="archived players kept beyond those in use")
    wandb: str | None = Field(None, description="a Weights & Biases project to chart in as well")
    workers: int = Field(0, ge=0, le=1024, description="local processes to share the work among")
    ray: str | None = Field(None, description="instead, the address of a Ray cluster")
    device: str | None = Field(None, description="by default the CPU, unless the agent asks")
    threads: int | None = Field(None, ge=1, le=256, description="by default, up to one a core")

    @model_validator(mode="after")
    def _no_rivals(self) -> Self:
        for first, second in ("workers", "ray"), ("restore", "rebuild"):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"give {first} or {second}, not both")
        return self
