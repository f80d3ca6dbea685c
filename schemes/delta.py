"""Delta schemes (Hernandez et al., 2019): opponents come from the newest part of the history."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import Self, TypeVar

import numpy as np
from pydantic import Field

from selfplay.base.arrays import Array
from selfplay.methods.context import SchemeContext
from selfplay.methods.scheme import MAIN, Block, Played, Scheme, share_out
from selfplay.rules.task import Task

T = TypeVar("T")
#: A response to old opponents alone overshoots a mixed equilibrium, in ever wider circles.
FOR_MIXING = {"self_play": 0.75, "mixture": True}
MOST_MEMBERS = 32  # of the result, which every save and checkpoint holds whole


class DeltaUniform(Scheme):
    """Drop the oldest share `delta` of the archive; draw evenly from the rest and the learner."""

    delta: float = Field(0.5, ge=0, le=1)
    save_after_policy_update: bool = True
    save_every_n_episodes: int = Field(1, ge=1, description="used instead of the above")
    window: int | None = Field(None, ge=1, description="draw from so many of the newest at most")
    self_play: float = Field(
        0.0, ge=0, le=1, description="the share of games that the learner plays against itself"
    )
    mixture: bool = Field(False, description="the result is the mixture of those opponents")

    def tuned(self, task: Task) -> Self:
        tuned = self.with_defaults(save_after_policy_update=self.save_every_n_episodes == 1)
        return tuned.with_defaults(**FOR_MIXING) if task.spec.needs_mixing else tuned

    def begin(self, context: SchemeContext) -> None:
        if not context.menagerie.ids():
            context.archive()

    def opponents(self, context: SchemeContext, seat: int) -> Mapping[str, float]:
        return self.odds(context.menagerie.ids(), MAIN)

    def lineups(self, context: SchemeContext, games: int) -> list[Block]:
        if not self.self_play:
            return super().lineups(context, games)
        shares = np.array([self.self_play, 1 - self.self_play])
        alone, against_the_past = share_out(shares, games, context.rng).tolist()
        blocks = super().lineups(context, against_the_past)
        return [((MAIN,) * context.task.spec.seats, alone), *blocks] if alone else blocks

    def needs(self, context: SchemeContext) -> Collection[str]:
        return self.opponents(context, 0).keys()

    def result(self, context: SchemeContext) -> Sequence[Mapping[str, float]] | None:
        """As in fictitious play, it is the opponents' average that nears an equilibrium.

        The learner is only a response to that. Evenly spaced members stand for all of them.
        """
        odds = self.opponents(context, 0)
        if not self.mixture or len(odds) == 1:
            return None
        marks = (np.arange(MOST_MEMBERS) + 0.5) / MOST_MEMBERS
        drawn = np.searchsorted(np.cumsum(list(odds.values())), marks)
        names = list(odds)
        members = Counter(names[at] for at in drawn)
        return [members] * context.task.spec.seats

    def odds(self, archived: Sequence[T], learner: T) -> dict[T, float]:
        dropped = math.ceil(Fraction(str(self.delta)) * len(archived))  # in floats, .07 * 100 > 7
        if self.window:
            dropped = max(dropped, len(archived) - self.window)
        survivors = [*archived[dropped:], learner]
        weights = self.weights(len(survivors))
        return dict(zip(survivors, (weights / weights.sum()).tolist(), strict=True))

    def weights(self, survivors: int) -> Array:
        """Oldest first."""
        return np.ones(survivors)

    def update(self, context: SchemeContext, played: Played) -> None:
        if self.save_after_policy_update:
            due = MAIN in context.updated
        else:
            # Whether a multiple of that number fell among this iteration's games.
            due = context.episodes % self.save_every_n_episodes < len(played.returns)
        if due:
            context.archive()


class DeltaLimitUniform(DeltaUniform):
    """As delta-uniform, but newer players are drawn more, having had less time to be met."""

    def weights(self, survivors: int) -> Array:
        return 1 / np.arange(survivors, 0, -1) ** 2


class FullHistory(DeltaUniform):
    """Delta-uniform over the whole archive."""

    delta: float = Field(0.0, ge=0, le=0)


class HalfHistory(DeltaUniform):
    """Delta-uniform over the newer half of the archive."""

    delta: float = Field(0.5, ge=0.5, le=0.5)


class LastQuarterHistory(DeltaUniform):
    """Delta-uniform over the newest quarter of the archive."""

    delta: float = Field(0.75, ge=0.75, le=0.75)
