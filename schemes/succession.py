"""Fresh learners, one after another. Novelty seekers take the archived ones as their pool."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from selfplay.methods.context import SchemeContext, SchemeState
from selfplay.methods.scheme import Played, Scheme
from selfplay.schemes.periods import current_period, progress_in_period


class SuccessionState(SchemeState):
    share: int  # which share of the budget the current learner has, counting from 0
    finished: list[str]  # the ids of those before it


class Succession(Scheme):
    """Trains new learners in turn by naive self-play, and archives each. The result mixes them."""

    generations: int = Field(4, ge=1, le=1000, description="each gets an equal share of the budget")

    def begin(self, context: SchemeContext) -> None:
        state = SuccessionState(context)
        state.share = 0
        state.finished = []

    def progress(self, context: SchemeContext, learner: str) -> float:
        return progress_in_period(context, self.generations)

    def update(self, context: SchemeContext, played: Played) -> None:
        state = SuccessionState(context)
        share_before = state.share
        state.share = current_period(context, self.generations)
        if state.share > share_before:
            state.finished.append(context.archive())
        # The share falls when a larger budget extends a finished run, whose learner is archived.
        if state.share != share_before and context.progress < 1:
            context.reset()

    def result(self, context: SchemeContext) -> Sequence[Mapping[str, float]] | None:
        evenly = dict.fromkeys(SuccessionState(context).finished, 1.0)
        return [evenly] * context.task.spec.seats if evenly else None
