"""Level-1 best responses, which measure how far a method's finished players can be exploited."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import Field

from selfplay.base import remote
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.base.storage import MANIFEST
from selfplay.evaluation.matches import play
from selfplay.evaluation.results import Lineup
from selfplay.methods.scheme import Played, Scheme, share_out
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.store.loading import Players
from selfplay.training.context import Context


class LevelOne(Scheme):
    """A fresh learner in the row seat against each of several populations of frozen players."""

    against: Players = Field([], description="the level-0 runs or players, or their experiment")
    populations: int = Field(4, ge=1, le=64)
    report_games: int = Field(20, ge=1, le=1_000_000, description="for each level-0 player")
    opponents_per_iteration: int = Field(1, ge=1, le=64, description="for each learner")

    trains_responses = True

    def tuned(self, task: Task) -> Self:
        if task.spec.seats != 2:
            raise SelfplayError(f"level-1 needs two seats, and {task.name} has {task.spec.seats}")
        return self

    def learners(self) -> Sequence[str]:
        return [f"response_{at}" for at in range(self.populations)]

    def batches(self) -> int:
        return self.populations

    def outsiders(self) -> Sequence[str]:
        found: list[str] = []
        for source in self.against:
            runs = sorted(remote.local(source).glob(f"run-*/*/{MANIFEST}"))
            found += [str(manifest.parent) for manifest in runs] or [source]
        return found

    def begin(self, context: Context) -> None:
        ids = context.menagerie.ids("opponent")
        if len(ids) < self.populations:
            raise SelfplayError(
                f"level-1 needs a level-0 player for each of its {self.populations} populations, "
                f"and scheme.against gives {len(ids)}; train more, or lower scheme.populations"
            )
        shares = np.array_split(context.rng.permutation(len(ids)), self.populations)
        context.state["populations"] = {
            learner: [ids[at] for at in share]
            for learner, share in zip(self.learners(), shares, strict=True)
        }

    def lineups(self, context: Context, games: int) -> list[tuple[Lineup, int]]:
        shares = share_out(np.ones(self.populations), games, context.rng)
        return [
            block
            for (learner, ids), share in zip(
                context.state["populations"].items(), shares, strict=True
            )
            for block in self.facing(context, learner, {0: dict.fromkeys(ids, 1.0)}, share)
        ]

    def update(self, context: Context, played: Played) -> None:
        if context.progress < 1:
            return
        responses, reunited = [], []
        for learner, ids in context.state["populations"].items():
            response = context.player(learner)
            for frozen in map(context.menagerie.player, ids):
                responses.append(self._rewards(context, response, frozen))
                reunited.append(self._rewards(context, frozen, frozen))
        (row, column), (usual, usual_column) = np.mean(responses, 0), np.mean(reunited, 0)
        report = {
            "reward_of_level_1": row,
            "reward_of_its_level_0_partner": column,
            "reward_of_level_0_row": usual,
            "reward_of_level_0_column": usual_column,
            "gain_from_exploiting": row - usual,
        }
        context.state["report"] = {name: float(value) for name, value in report.items()}
        for name, value in report.items():
            context.log(f"Benchmarking/{name}", value)

    def result(self, context: Context) -> Sequence[Mapping[str, float]]:
        return [dict.fromkeys(self.learners(), 1.0)] * 2

    def _rewards(self, context: Context, row: Player, column: Player) -> Array:
        """[seats], a step."""
        lineups = np.tile([0, 1], (self.report_games, 1))
        episodes = play(context.task, [row, column], lineups, context.rng, opening=0)
        return np.asarray(episodes.returns.sum(0, float) / episodes.lengths.sum())
