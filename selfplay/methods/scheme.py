"""A scheme decides who plays whom, and when a learner is archived or reset."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.evaluation.results import Lineup
from selfplay.methods.agent import Agent
from selfplay.rollouts.episodes import Episodes
from selfplay.rules.task import Task

if TYPE_CHECKING:
    from selfplay.training.context import Context

MAIN = "main"  # the learner's name, where there is one


@dataclass(frozen=True)
class Played:
    """The games of one iteration."""

    names: list[str]  # of learners, and ids of frozen players
    lineups: Array  # [games, seats], indices into `names`
    episodes: Episodes
    decisions: dict[str, int] = field(default_factory=dict)  # that each learner made

    @property
    def returns(self) -> Array:
        """[games, seats]"""
        return self.episodes.returns

    def opponents(self, learner: str = MAIN) -> Counter[str]:
        """In how many of the learner's games each other player took part."""
        met = self.lineups[self._seats(learner).any(1)]
        games = {name: int((met == at).any(1).sum()) for at, name in enumerate(self.names)}
        return +Counter({name: count for name, count in games.items() if name != learner})

    def scores(self, learner: str = MAIN, against: str | None = None) -> Array:
        """The learner's score in each game that it played against others, or `against` one."""
        return np.asarray(self.episodes.scores[self._rivalled(learner, against)])

    def rewards(self, learner: str = MAIN) -> Array:
        """The learner's return in each game that it played against others."""
        return np.asarray(self.returns[self._rivalled(learner, None)])

    def _seats(self, name: str) -> Array:
        return np.asarray(self.lineups == (self.names.index(name) if name in self.names else -1))

    def _rivalled(self, learner: str, against: str | None) -> Array:
        own = self._seats(learner)
        return np.asarray(own & (self._seats(against) if against else ~own).any(1, keepdims=True))


class Scheme(Settings):
    """Most schemes define only `opponents` and `update`.

    A scheme is frozen. What it must remember goes in `context.state`, which is saved with the run.
    """

    opponents_per_iteration: int = Field(
        4, ge=1, le=64, description="each costs a network call a step, so they are drawn for blocks"
    )

    #: Whether the learner's job is to exploit its opponents, which changes an agent's defaults.
    trains_responses: ClassVar[bool] = False

    def tuned(self, task: Task) -> Self:
        """These settings with defaults that suit `task`. Refuses a task that cannot work."""
        return self

    def learners(self) -> Sequence[str]:
        return [MAIN]

    def agent(self, learner: str, chosen: Agent, task: Task) -> Agent:
        """The agent of one learner, given the run's as the user `chosen` it. `tuned` follows."""
        return chosen.responding(task) if self.trains_responses else chosen

    def outsiders(self) -> Sequence[str]:
        """Players, bots or folders that join the menagerie as its `opponent`s before training."""
        return []

    def begin(self, context: Context) -> None:
        """Called once, before a new run's first games."""

    def opponents(self, context: Context, seat: int) -> Mapping[str, float]:
        """Weights over menagerie ids, or the learner's own name, for the learner in `seat`."""
        return {MAIN: 1.0}

    def seats(self, context: Context) -> Sequence[int]:
        """The seats that the learner takes in turn."""
        return range(context.task.spec.seats)

    def lineups(self, context: Context, games: int) -> list[tuple[Lineup, int]]:
        """Line-ups and their numbers of games: at least one game in all, and at most `games`."""
        odds = {seat: self.opponents(context, seat) for seat in self.seats(context)}
        return self.facing(context, MAIN, odds, games)

    def facing(
        self, context: Context, learner: str, odds: Mapping[int, Mapping[str, float]], games: int
    ) -> list[tuple[Lineup, int]]:
        """`lineups` for one learner, given the weights of its opponents for each of its seats."""
        rng, lineups = context.rng, []
        for seat, count in zip(odds, share_out(np.ones(len(odds)), games, rng), strict=True):
            names, weights = list(odds[seat]), np.fromiter(odds[seat].values(), float)
            if not (len(weights) and weights.min() >= 0 and 0 < weights.sum() < np.inf):
                raise SelfplayError(
                    f"{type(self).__name__}.opponents must give weights of 0 or more, at least one "
                    f"above 0, but gave {dict(odds[seat])!r:.200}; `begin` can archive a first "
                    "opponent"
                )
            blocks = max(1, self.opponents_per_iteration // len(odds))
            if np.count_nonzero(weights) > blocks:
                weights = share_out(weights, blocks, rng)
            counts = share_out(weights, count, rng)
            for index in np.flatnonzero(counts):
                table = range(context.task.spec.seats)
                lineup = tuple(learner if other == seat else names[index] for other in table)
                lineups.append((lineup, int(counts[index])))
        return lineups

    def batches(self) -> int:
        """The batches of games in an iteration: one for each learner that plays its own."""
        return 1

    def needs(self, context: Context) -> Collection[str]:
        """The archived players that may still be drawn or measured. `keep` may delete the rest."""
        return context.menagerie.ids()

    def progress(self, context: Context, learner: str) -> float:
        """How far the learner is through its schedules, from 0 to 1."""
        return context.progress

    def update(self, context: Context, played: Played) -> None:
        """Called after each iteration's learning."""

    def result(self, context: Context) -> Sequence[Mapping[str, float]] | None:
        """What the run yields: weights over ids or learners a seat. None is the first learner."""
        return None


def share_out(weights: Array, total: int, rng: Generator) -> Array:
    """Whole counts that sum to `total`, each within one of its fair share and right on average."""
    edges = np.cumsum(weights) / np.cumsum(weights)[-1] * total
    return np.asarray(np.diff(np.floor(edges + rng.random()), prepend=0), np.int64)
