"""Fresh learners, one after another. Novelty seekers take the archived ones as their pool."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from selfplay.methods.scheme import Played, Scheme
from selfplay.training.context import Context


class Succession(Scheme):
    """Trains new learners in turn by naive self-play, and archives each. The result mixes them."""

    generations: int = Field(4, ge=1, le=1000, description="each gets an equal share of the budget")

    def begin(self, context: Context) -> None:
        context.state.update(share=0, finished=[])

    def progress(self, context: Context, learner: str) -> float:
        return context.progress * self.generations % 1

    def update(self, context: Context, played: Played) -> None:
        share, before = int(context.progress * self.generations), context.state["share"]
        context.state["share"] = share
        if share > before:
            context.state["finished"].append(context.archive())
        # The share falls when a larger budget extends a finished run, whose learner is archived.
        if share != before and context.progress < 1:
            context.reset()

    def result(self, context: Context) -> Sequence[Mapping[str, float]] | None:
        evenly = dict.fromkeys(context.state["finished"], 1.0)
        return [evenly] * context.task.spec.seats if evenly else None
