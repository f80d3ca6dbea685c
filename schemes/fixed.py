"""Training against opponents that never change."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator

from selfplay.errors import SelfplayError
from selfplay.evaluation.results import Lineup
from selfplay.scheme import Played, Scheme
from selfplay.task import Task
from selfplay.training.context import Context

ROUNDS = 20


class Fixed(Scheme):
    """Play given opponents evenly, until a target winrate or the end of the budget."""

    against: list[str] = Field(["random"], min_length=1, description="players, or folders of them")
    desired_winrate: float | None = Field(None, gt=0, le=1)
    training_episodes: int | None = Field(
        None, ge=1, description="between benchmarks; by default a twentieth of the budget"
    )
    benchmarking_episodes: int = Field(400, ge=1, le=1_000_000, description="over all opponents")
    seat: int | None = Field(None, ge=0, description="the learner's; by default each in turn")

    trains_responses = True
    spellings: ClassVar[Mapping[str, str]] = {
        "opponents": "against",
        "opponents_path": "against",
        "target_winrate": "desired_winrate",
    }

    @field_validator("against", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        sources = given if isinstance(given, list | tuple) else [given]
        return [fspath(source) if isinstance(source, PathLike) else source for source in sources]

    def tuned(self, task: Task) -> Self:
        if task.spec.seats < 2:
            raise SelfplayError(f"{task.name} has no seat for an opponent; use the naive scheme")
        if self.seat is not None and self.seat >= task.spec.seats:
            raise SelfplayError(f"{task.name} has no seat {self.seat}; seats count from 0")
        return self

    def outsiders(self) -> Sequence[str]:
        return self.against

    def begin(self, context: Context) -> None:
        context.state["round"] = 0

    def opponents(self, context: Context, seat: int) -> Mapping[str, float]:
        return dict.fromkeys(context.menagerie.ids("opponent"), 1.0)

    def seats(self, context: Context) -> Sequence[int]:
        return super().seats(context) if self.seat is None else [self.seat]

    def lineups(self, context: Context, games: int) -> list[tuple[Lineup, int]]:
        if self.training_episodes:
            games = min(games, self.training_episodes - context.episodes % self.training_episodes)
        return super().lineups(context, games)

    def update(self, context: Context, played: Played) -> None:
        each, before = self.training_episodes, context.state["round"]
        context.state["round"] = (
            context.episodes // each if each else int(context.progress * ROUNDS)
        )
        if context.state["round"] > before:
            opponents = context.menagerie.ids("opponent")
            winrate = context.score(opponents, self.benchmarking_episodes, self.seat)
            context.log("Benchmarking/winrate_against_opponents", winrate)
            if self.desired_winrate and winrate >= self.desired_winrate:
                context.finish(f"reached a winrate of {winrate:.3f} against its opponents")
