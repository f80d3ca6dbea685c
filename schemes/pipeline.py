"""Pipeline PSRO (McAleer et al., 2020), and the ways of running PSRO that it was compared with.

Fixed policies are the archive. Above them stand the active levels, a learner each. A level trains
against the mixture over all below it, so it is nearly done by the time that it becomes the lowest.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from selfplay.evaluation.results import Lineup
from selfplay.methods.scheme import Played, share_out
from selfplay.rules.task import Task
from selfplay.schemes.freezing import Freeze
from selfplay.schemes.population import Mixtures, Population, enough_games, weights_of
from selfplay.training.context import Context

Level = dict[str, Any]  # JSON values, in `context.state["levels"]`, lowest first
NEGLIGIBLE = 1e-4


class PipelinePSRO(Population):
    """Several responses train at once, each against the mixture over the levels below it."""

    levels: int = Field(3, ge=1, le=64, description="active at once")
    freeze: Freeze = Freeze()
    refresh: int | None = Field(
        None, ge=1, description="between snapshots, in the freeze's unit; by default its delay"
    )
    barrier: bool = Field(False, description="refresh all levels together")
    payoff_games: int = Field(400, ge=1, le=1_000_000, description="for each cell of the table")
    live_games: int = Field(400, ge=1, le=1_000_000, description="for a snapshot's cells")
    payoff_noise: float = Field(0.0, ge=0, description="added to the table that learners solve")
    uniform: float = Field(0.1, ge=0, le=1, description="the share of opponents drawn evenly")
    from_meta_nash: bool = Field(True, description="a new level copies one of its opponents")

    spellings: ClassVar[Mapping[str, str]] = {**Population.spellings, "learners": "levels"}

    def tuned(self, task: Task) -> Self:
        freeze = self.freeze.tuned()
        defaults = {"freeze": freeze.given(), "refresh": freeze.delay or 1}
        defaults |= {"per_seat": task.spec.roles, "payoff_games": enough_games(task, 400)}
        return super().tuned(task).with_defaults(**defaults)

    def learners(self) -> Sequence[str]:
        return [f"learner_{at}" for at in range(self.levels)]

    def batches(self) -> int:
        return self.levels

    def begin(self, context: Context) -> None:
        super().begin(context)
        context.state["levels"] = []
        self.vacancies(context)

    def lineups(self, context: Context, games: int) -> list[tuple[Lineup, int]]:
        levels, blocks = context.state["levels"], []
        shares = share_out(np.ones(len(levels)), games, context.rng)
        for level, count in zip(levels, shares.tolist(), strict=True):
            odds = {seat: level["mixtures"][1 - seat] for seat in (0, 1)}
            blocks += self.facing(context, level["learner"], odds, count)
        return blocks

    def progress(self, context: Context, learner: str) -> float:
        level = next(level for level in context.state["levels"] if level["learner"] == learner)
        return self.freeze.progress(level["record"])

    def update(self, context: Context, played: Played) -> None:
        levels, frozen = context.state["levels"], []
        for rank, level in enumerate(levels):
            rewards, steps = (
                played.rewards(level["learner"]),
                played.decisions.get(level["learner"], 0),
            )
            level["steps"], level["episodes"] = (
                level["steps"] + steps,
                level["episodes"] + len(rewards),
            )
            entry = steps, float(rewards.sum()), len(rewards), self.may_freeze(rank)
            if reason := self.freeze.reason(level["record"], *entry):
                tags = {key: level[key] for key in ("steps", "episodes", "origin")}
                frozen.append(level)
                context.archive(level["learner"], reason=reason, **tags)
        levels[:] = [level for level in levels if level not in frozen]
        if frozen:
            self.submitted(context)
        stale = [level for level in levels if self._stale(level)]
        self.republish(context, levels if frozen or (stale and self.barrier) else stale)
        self.vacancies(context)

    # The variants differ in these.

    def may_freeze(self, rank: int) -> bool:
        return rank == 0

    def below(self, context: Context, level: Level) -> list[str]:
        """The snapshots that `level` faces, besides the fixed policies."""
        levels = context.state["levels"]
        return [lower["snapshot"] for lower in levels[: levels.index(level)]]

    def submitted(self, context: Context) -> None:
        self.extend(context)

    def vacancies(self, context: Context) -> None:
        """Each learner without a level claims a new one at the top."""
        for learner in self.idle(context):
            level = self.claim(context, learner)
            self.aim(context, level)
            opponents, origin = level["mixtures"][0], None
            if self.from_meta_nash and len(context.menagerie.ids()) > 1:
                origin = str(context.rng.choice(list(opponents), p=list(opponents.values())))
            self.start(context, level, origin)

    def aim(self, context: Context, level: Level) -> None:
        """Solve the live table over all that is below `level`."""
        fixed, active = context.menagerie.ids(), self.below(context, level)
        ids, mixtures = [*fixed, *active], context.state["mixtures"]
        if active or self.payoff_noise:
            payoffs = self.payoffs(context, ids, min(self.live_games, self.payoff_games))
            noise = np.triu(context.rng.normal(0, self.payoff_noise, payoffs.shape), 1)
            mixtures = self.solve(ids, payoffs + noise - noise.T)
        level["mixtures"] = self.softened(ids, mixtures)

    # And share the rest.

    def softened(self, ids: Sequence[str], mixtures: Mixtures) -> Mixtures:
        weights = np.array([[mixture.get(id, 0.0) for id in ids] for mixture in mixtures])
        weights = (1 - self.uniform) * weights + self.uniform / len(ids)
        weights *= weights > NEGLIGIBLE
        return [weights_of(ids, side / side.sum()) for side in weights]

    def idle(self, context: Context) -> list[str]:
        busy = {level["learner"] for level in context.state["levels"]}
        return [learner for learner in self.learners() if learner not in busy]

    def claim(self, context: Context, learner: str) -> Level:
        level = {"learner": learner, "steps": 0, "episodes": 0, "refreshed": 0}
        context.state["levels"].append(level := level | {"record": self.freeze.fresh()})
        return level

    def start(self, context: Context, level: Level, origin: str | None) -> None:
        if origin or context.episodes:  # the first learners may have been given weights
            context.reset(level["learner"], like=origin)
        level["origin"], level["snapshot"] = origin, context.snapshot(level["learner"])

    def republish(self, context: Context, levels: list[Level]) -> None:
        """A snapshot replaces the last, so whoever faced that one solves again too."""
        for level in levels:
            level["snapshot"] = context.snapshot(level["learner"])
            level["refreshed"] = level["record"]["age"]
        for level in context.state["levels"]:
            faced = (id for mixture in level["mixtures"] for id in mixture)
            if level in levels or not all(id in context.menagerie for id in faced):
                self.aim(context, level)

    def _stale(self, level: Level) -> bool:
        return bool(level["record"]["age"] - level["refreshed"] >= (self.refresh or 1))


class SequentialPSRO(PipelinePSRO):
    """Pipeline PSRO with one level: PSRO under the freeze rule."""

    levels: int = Field(1, ge=1, le=1)


class ParallelPSRO(PipelinePSRO):
    """Naive parallel PSRO: every learner faces the fixed policies, and submits when it is done."""

    def may_freeze(self, rank: int) -> bool:
        return True

    def below(self, context: Context, level: Level) -> list[str]:
        return []


class DCH(PipelinePSRO):
    """Deep cognitive hierarchies (Lanctot et al., 2017): levels that all train for ever."""

    levels: int = Field(8, ge=1, le=64)

    def may_freeze(self, rank: int) -> bool:
        return False

    def progress(self, context: Context, learner: str) -> float:
        return context.progress

    def republish(self, context: Context, levels: list[Level]) -> None:
        super().republish(context, levels)
        if levels:
            ids = [*context.menagerie.ids(), *context.menagerie.ids("snapshot")]
            context.state["result"] = self.solve(ids, self.payoffs(context, ids, self.live_games))

    def result(self, context: Context) -> Sequence[Mapping[str, float]]:
        mixtures: Mixtures = context.state.get("result", context.state["mixtures"])
        return mixtures
