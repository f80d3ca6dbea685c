"""Training against opponents that never change."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from selfplay.base.errors import SelfplayError
from selfplay.methods.context import SchemeContext, SchemeState
from selfplay.methods.legacy import spellings
from selfplay.methods.scheme import MAIN, Block, Played, Scheme, share_out
from selfplay.rules.task import Task
from selfplay.schemes.periods import current_period
from selfplay.store.loading import Players

ROUNDS = 20  # in a run, unless `training_episodes` sets their length


class FixedState(SchemeState):
    round: int  # counting from 0; each ends with a benchmark
    met: dict[str, int]  # this round's games against each opponent
    benchmarks: list[list[float]]  # the episodes, the decisions and the winrate at each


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
    spellings: ClassVar[Mapping[str, str]] = spellings.FIXED

    def tuned(self, task: Task) -> Self:
        if task.spec.seats < 2:
            raise SelfplayError(f"{task.name} has no seat for an opponent; use the naive scheme")
        if self.seat is not None and self.seat >= task.spec.seats:
            raise SelfplayError(f"{task.name} has no seat {self.seat}; seats count from 0")
        return self

    def outsiders(self) -> Sequence[str]:
        return self.against

    def begin(self, context: SchemeContext) -> None:
        state = FixedState(context)
        state.round = 0
        state.benchmarks = []
        state.met = {}

    def seats(self, context: SchemeContext) -> Sequence[int]:
        seats = super().seats(context) if self.seat is None else [self.seat]
        if not (met := [seat for seat in seats if self.opponents(context, seat)]):
            raise SelfplayError(f"every opponent needs seat {self.seat}, which is the learner's")
        return met

    def opponents(self, context: SchemeContext, seat: int) -> Mapping[str, float]:
        if not context.task.spec.roles:  # which spares loading them all
            return dict.fromkeys(context.menagerie.ids("opponent"), 1.0)
        ids = context.menagerie.ids("opponent")
        return {id: 1.0 for id in ids if context.player(id).seats != (seat,)}

    def lineups(self, context: SchemeContext, games: int) -> list[Block]:
        if not self.training_episodes:
            return super().lineups(context, games)
        # A round is split evenly, so the opponents that are owed the most games come next.
        ids, met, rng = context.menagerie.ids("opponent"), FixedState(context).met, context.rng
        each, extra = divmod(self.training_episodes, len(ids))
        longer = (np.arange(len(ids)) + FixedState(context).round * extra) % len(ids) < extra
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

    def update(self, context: SchemeContext, played: Played) -> None:
        state = FixedState(context)
        for id, games in played.opponents().items():
            state.met[id] = state.met.get(id, 0) + games
        round_before = state.round
        if self.training_episodes:
            state.round = context.episodes // self.training_episodes
        else:
            state.round = current_period(context, ROUNDS)
        if state.round > round_before:
            state.met = {}
            self._run_benchmark(context)

    def _run_benchmark(self, context: SchemeContext) -> None:
        opponents = context.menagerie.ids("opponent")
        winrate = context.score(opponents, self.benchmarking_episodes, self.seat)
        context.log("Benchmarking/winrate_against_opponents", winrate)
        FixedState(context).benchmarks.append([context.episodes, context.decisions, winrate])
        if self.desired_winrate and winrate >= self.desired_winrate:
            context.finish(f"reached a winrate of {winrate:.3f} against its opponents")
