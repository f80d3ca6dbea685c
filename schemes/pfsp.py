"""Prioritised fictitious self-play (Vinyals et al., 2019): meet whom you cannot yet beat."""

from collections.abc import Iterable, Mapping
from typing import Self

from pydantic import Field

from selfplay.base.errors import SelfplayError
from selfplay.methods.context import SchemeContext, SchemeState
from selfplay.methods.scheme import MAIN, Played, Scheme
from selfplay.rules.outcomes import as_duel
from selfplay.rules.task import Task
from selfplay.schemes.periods import current_period

Record = dict[str, list[float]]  # one learner's [points, games] against each opponent
FORGOTTEN = 0.01  # games; an entry that has faded below this is dropped


class Prioritised(Scheme):
    """Winrates come from the training games, and fade towards a half until they are met again."""

    exponent: float = Field(2.0, ge=0, description="an opponent's weight is (1 - winrate) to this")
    memory: float = Field(0.8, ge=0, le=1, description="what an iteration leaves of older results")
    archives: int = Field(50, ge=1, le=100_000, description="of a learner, over the budget")

    def tuned(self, task: Task) -> Self:
        if task.spec.seats < 2:
            raise SelfplayError(f"{task.name} has no seat for an opponent; use the naive scheme")
        return self

    def remember(self, record: Record, played: Played, learner: str, teams: int = 2) -> None:
        """Let the record fade, and add the learner's latest games to it, counted as duels."""
        for id, (points, games) in list(record.items()):
            record[id] = [points * self.memory, games * self.memory]
            if record[id][1] < FORGOTTEN:
                del record[id]
        for id in played.opponents(learner):
            scores = played.scores(learner, id)
            points, games = record.get(id, (0.0, 0.0))
            earned = as_duel(float(scores.mean()), teams) * len(scores)
            record[id] = [points + earned, games + len(scores)]

    def hardest(self, record: Record, ids: Iterable[str]) -> dict[str, float]:
        return shares({id: (1 - winrate(record, id)) ** self.exponent for id in ids})

    def period(self, context: SchemeContext) -> int:
        """Rises by one whenever an archive is due; a larger budget starts it again."""
        return current_period(context, self.archives)


class PFSPState(SchemeState):
    record: Record
    period: int


class PFSP(Prioritised):
    """Draw each past player with weight (1 - winrate)^2."""

    def begin(self, context: SchemeContext) -> None:
        state = PFSPState(context)
        state.record = {}
        state.period = 0
        if not context.menagerie.ids():
            context.archive()

    def opponents(self, context: SchemeContext, seat: int) -> Mapping[str, float]:
        return self.hardest(PFSPState(context).record, context.menagerie.ids())

    def update(self, context: SchemeContext, played: Played) -> None:
        state = PFSPState(context)
        self.remember(state.record, played, MAIN, len(context.task.teams))
        period_before = state.period
        state.period = self.period(context)
        if state.period > period_before:
            context.archive()


def winrate(record: Record, id: str) -> float:
    """With one draw added, so that a stranger is level and nobody's weight is zero."""
    points, games = record.get(id, (0.0, 0.0))
    return (points + 0.5) / (games + 1)


def shares(weights: Mapping[str, float], total: float = 1.0) -> dict[str, float]:
    """The weights, scaled to add up to `total`."""
    scale = total / (sum(weights.values()) or 1)
    return {id: weight * scale for id, weight in weights.items()}
