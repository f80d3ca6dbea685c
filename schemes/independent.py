"""Independent learners, the usual way to train in a general-sum game."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, field_validator

from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import nest
from selfplay.methods.agent import Agent
from selfplay.methods.context import SchemeContext
from selfplay.methods.scheme import Block, Scheme
from selfplay.rules.task import Task


class Independent(Scheme):
    """A learner for each seat, named seat_0, seat_1 and so on. Nothing is archived."""

    agents: dict[str, dict[str, Any] | None] = Field(
        {}, description="by seat: another agent's name, or settings with or without a `type`"
    )

    @field_validator("agents", mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if not isinstance(given, Mapping | list):
            return given
        entries = given.items() if isinstance(given, Mapping) else enumerate(given)
        return {
            str(seat): {"type": entry} if isinstance(entry, str) else entry
            for seat, entry in entries
        }

    def tuned(self, task: Task) -> Self:
        seats = [str(seat) for seat in range(task.spec.seats)]
        for seat in self.agents:
            if seat not in seats:
                raise SelfplayError(f"scheme.agents: {task.name} has seats {seats}, not '{seat}'")
        return self.with_defaults(agents=dict.fromkeys(seats))

    def learners(self) -> Sequence[str]:
        return [f"seat_{seat}" for seat in range(len(self.agents))]

    def agent(self, learner: str, chosen: Agent, task: Task) -> Agent:
        """With a `type` the seat's agent starts from its own defaults, and otherwise the run's."""
        settings = nest(self.agents[learner.removeprefix("seat_")] or {})
        agent = registry.build("agent", Agent, settings.pop("type", chosen), settings)
        # All seats play the same games, so the run's choice of batch holds whoever is in seat 0.
        pace = chosen.model_dump(include={"games_per_iteration", "shrink"}, exclude_unset=True)
        return agent.with_defaults(**pace)

    def lineups(self, context: SchemeContext, games: int) -> list[Block]:
        return [(tuple(self.learners()), games)]

    def result(self, context: SchemeContext) -> Sequence[Mapping[str, float]]:
        return [{learner: 1.0} for learner in self.learners()]
