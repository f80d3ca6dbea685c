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
from selfplay.methods.context import SchemeContext, SchemeState
from selfplay.methods.scheme import Block, Played, Scheme, split_evenly
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.store.loading import Players


class LevelOneState(SchemeState):
    populations: dict[str, list[str]]  # by learner: the ids of the players that it faces
    report: dict[str, float]  # mean rewards a step; absent until the budget is spent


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

    def begin(self, context: SchemeContext) -> None:
        ids = context.menagerie.ids("opponent")
        if len(ids) < self.populations:
            raise SelfplayError(
                f"level-1 needs a level-0 player for each of its {self.populations} populations, "
                f"and scheme.against gives {len(ids)}; train more, or lower scheme.populations"
            )
        shares = np.array_split(context.rng.permutation(len(ids)), self.populations)
        LevelOneState(context).populations = {
            learner: [ids[at] for at in share]
            for learner, share in zip(self.learners(), shares, strict=True)
        }

    def lineups(self, context: SchemeContext, games: int) -> list[Block]:
        populations = LevelOneState(context).populations
        blocks = []
        for learner, count in split_evenly(populations, games, context.rng).items():
            odds = {0: dict.fromkeys(populations[learner], 1.0)}
            blocks += self.facing(context, learner, odds, count)
        return blocks

    def update(self, context: SchemeContext, played: Played) -> None:
        if context.progress < 1:
            return
        state = LevelOneState(context)
        against_response = []
        against_itself = []
        for learner, ids in state.populations.items():
            response = context.player(learner)
            for frozen in map(context.menagerie.player, ids):
                against_response.append(self._rewards(context, response, frozen))
                against_itself.append(self._rewards(context, frozen, frozen))
        row, column = np.mean(against_response, 0).tolist()
        usual_row, usual_column = np.mean(against_itself, 0).tolist()
        state.report = {
            "reward_of_level_1": row,
            "reward_of_its_level_0_partner": column,
            "reward_of_level_0_row": usual_row,
            "reward_of_level_0_column": usual_column,
            "gain_from_exploiting": row - usual_row,
        }
        for name, value in state.report.items():
            context.log(f"Benchmarking/{name}", value)

    def result(self, context: SchemeContext) -> Sequence[Mapping[str, float]]:
        return [dict.fromkeys(self.learners(), 1.0)] * 2

    def _rewards(self, context: SchemeContext, row: Player, column: Player) -> Array:
        """[seats]: each one's mean reward a step."""
        lineups = np.tile([0, 1], (self.report_games, 1))
        episodes = play(context.task, [row, column], lineups, context.rng, opening=0)
        return np.asarray(episodes.returns.sum(0, float) / episodes.lengths.sum())
