"""Rectified PSRO (Balduzzi et al., 2019): each policy in the support builds on its strengths."""

from typing import Self

import numpy as np
from pydantic import Field

from selfplay.base.errors import SelfplayError
from selfplay.rules.task import Task
from selfplay.schemes.pipeline import Level, PipelinePSRO
from selfplay.schemes.population import weights_of
from selfplay.training.context import Context


class RectifiedPSRO(PipelinePSRO):
    """A generation trains a child of each supported policy, against those that it beats or ties."""

    per_seat: bool = Field(False, description="must be off: beating takes both seats")

    def tuned(self, task: Task) -> Self:
        if self.per_seat:
            raise SelfplayError("rectified-psro compares policies over both seats; drop per_seat")
        return super(RectifiedPSRO, self.with_defaults(per_seat=False)).tuned(task)

    def may_freeze(self, rank: int) -> bool:
        return True

    def submitted(self, context: Context) -> None:
        if not (context.state["levels"] or context.state["parents"]):
            self.extend(context)

    def vacancies(self, context: Context) -> None:
        state = context.state
        if not (state["levels"] or state.get("parents")):  # the next generation has waited for all
            state["parents"] = list(state["mixtures"][0])
        for learner in self.idle(context)[: len(state["parents"])]:
            level, parent = self.claim(context, learner), state["parents"].pop(0)
            level["mixtures"] = [self.rectified(context, parent)] * 2
            self.start(context, level, parent)

    def aim(self, context: Context, level: Level) -> None:
        """A child's opponents last for its generation."""

    def rectified(self, context: Context, parent: str) -> dict[str, float]:
        nash = context.state["mixtures"][0]
        ids = list(nash)
        payoffs = self.payoffs(context, ids, self.payoff_games)[at := ids.index(parent)]
        weights = np.fromiter(nash.values(), float) * (payoffs >= payoffs[at])
        return weights_of(ids, weights / weights.sum())
