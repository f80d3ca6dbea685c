"""Training against opponents that never change."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from selfplay.base.errors import SelfplayError
from selfplay.evaluation.results import Lineup
from selfplay.methods.scheme import MAIN, Played, Scheme, share_out
from selfplay.rules.task import Task
from selfplay.store.loading import Players
from selfplay.training.context import Context

ROUNDS = 20


class Fixed(Scheme):
    """Play given opponents evenly, until a target winrate or the end of the budget."""

    against: Players = Field(["random"], min_length=1, description="players, bots or folders")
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

    def tuned(self, task: Task) -> Self:
        if task.spec.seats < 2:
            raise SelfplayError(f"{task.name} has no seat for an opponent; use the naive scheme")
        if self.seat is not None and self.seat >= task.spec.seats:
            raise SelfplayError(f"{task.name} has no seat {self.seat}; seats count from 0")
        return self

    def outsiders(self) -> Sequence[str]:
        return self.against

    def begin(self, context: Context) -> None:
        context.state.update(round=0, benchmarks=[], met={})

    def seats(self, context: Context) -> Sequence[int]:
        seats = super().seats(context) if self.seat is None else [self.seat]
        if not (met := [seat for seat in seats if self.opponents(context, seat)]):
            raise SelfplayError(f"every opponent needs seat {self.seat}, which is the learner's")
        return met

    def opponents(self, context: Context, seat: int) -> Mapping[str, float]:
        if not context.task.spec.roles:  # which spares loading them all
            return dict.fromkeys(context.menagerie.ids("opponent"), 1.0)
        ids = context.menagerie.ids("opponent")
        return {id: 1.0 for id in ids if context.player(id).seats != (seat,)}

    def lineups(self, context: Context, games: int) -> list[tuple[Lineup, int]]:
        if not self.training_episodes:
            return super().lineups(context, games)
        # A round is split evenly, so the opponents that are owed the most games come next.
        ids, met, rng = context.menagerie.ids("opponent"), context.state["met"], context.rng
        each, extra = divmod(self.training_episodes, len(ids))
        longer = (np.arange(len(ids)) + context.state["round"] * extra) % len(ids) < extra
        owed = each + longer - np.array([met.get(id, 0) for id in ids])
        chosen = np.argsort(rng.random(len(ids)) - owed)[: self.opponents_per_iteration]
        counts = share_out(owed[chosen], min(games, owed[chosen].sum()), rng)
        seats, table = self.seats(context), range(context.task.spec.seats)
        return [
            (tuple(MAIN if other == seat else ids[at] for other in table), int(part))
            for at, count in zip(chosen, counts, strict=True)
            for seat, part in zip(seats, share_out(np.ones(len(seats)), count, rng), strict=True)
            if part
        ]

    def update(self, context: Context, played: Played) -> None:
        state, each = context.state, self.training_episodes
        state["met"], before = Counter(state["met"]) + played.opponents(), state["round"]
        state["round"] = context.episodes // each if each else int(context.progress * ROUNDS)
        if state["round"] > before:
            opponents = context.menagerie.ids("opponent")
            winrate = context.score(opponents, self.benchmarking_episodes, self.seat)
            context.log("Benchmarking/winrate_against_opponents", winrate)
            state["benchmarks"].append([context.episodes, context.decisions, winrate])
            state["met"] = {}
            if self.desired_winrate and winrate >= self.desired_winrate:
                context.finish(f"reached a winrate of {winrate:.3f} against its opponents")
