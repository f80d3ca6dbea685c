"""What the schemes that solve a payoff table have in common."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import Field

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.base.registry import Named, Reference
from selfplay.evaluation.solvers import solver
from selfplay.methods.scheme import Scheme
from selfplay.rules.task import Task
from selfplay.training.context import Context

MAX_POLICIES = 1000
Mixtures = list[dict[str, float]]  # for each seat, weights over ids


class Population(Scheme):
    """Its result is the meta-solver's mixture over the archive."""

    opponents_per_iteration: int = Field(8, ge=1, le=64)
    per_seat: bool = Field(False, description="keep a mixture for each seat")
    payoff_games: int = Field(200, ge=1, le=1_000_000, description="for each cell of the table")
    meta_solver: Reference = Field(Named("nash"), description="see `selfplay list`")
    meta_solver_settings: dict[str, Any] = Field({}, description="the function's keywords")

    trains_responses = True
    spellings: ClassVar[Mapping[str, str]] = {
        "meta_game_solver": "meta_solver",
        "games_per_eval_matchup": "payoff_games",
    }

    def tuned(self, task: Task) -> Self:
        if not task.spec.duel:
            raise SelfplayError(f"psro needs two seats and zero-sum rewards, unlike {task.name}")
        solver(self.meta_solver, self.meta_solver_settings)
        return self

    def begin(self, context: Context) -> None:
        context.state["statistics"] = []
        if not context.menagerie.ids():  # the first response needs someone to face
            context.archive(self.learners()[0], reason="untrained")
        self.extend(context)

    def result(self, context: Context) -> Sequence[Mapping[str, float]]:
        mixtures: Mixtures = context.state["mixtures"]
        return mixtures

    def payoffs(self, context: Context, ids: Sequence[str], games: int) -> Array:
        """The first seat's or, without `per_seat`, the row's over both seats."""
        results = context.menagerie.results
        table = (results.by_seat if self.per_seat else results.table)(ids, ids, games)
        return table.winrates if self.by_wins(context.task) else table.returns

    def by_wins(self, task: Task) -> bool:
        """A poker player can win most hands and still lose money."""
        return task.spec.win_draw_loss

    def solve(self, ids: Sequence[str], payoffs: Array) -> Mixtures:
        first, second = solver(self.meta_solver, self.meta_solver_settings)(payoffs)
        return [weights_of(ids, side) for side in (first, second if self.per_seat else first)]

    def extend(self, context: Context, **statistics: Any) -> None:
        """After archiving: play the new pairings, solve, and publish this version of the table."""
        ids, began = context.menagerie.ids(), time.perf_counter()
        payoffs, played = self.payoffs(context, ids, self.payoff_games), time.perf_counter()
        mixtures = context.state["mixtures"] = self.solve(ids, payoffs)
        # Timings are charted and not kept, so that a resumed run's state is the same.
        context.log("Timing/payoff_seconds", played - began)
        context.log("Timing/solver_seconds", time.perf_counter() - played)
        context.log("Training/policies", len(ids))
        context.log("Training/nash_support", len(mixtures[0]))
        if len(ids) >= MAX_POLICIES:
            context.finish(f"the payoff table is full, at {MAX_POLICIES:,} policies")
        context.publish_table(self.payoff_games)
        if (exploitability := context.exploitability(mixtures)) is not None:
            context.log("Benchmarking/table_exploitability", exploitability)
            statistics["exploitability"] = exploitability
        solved = {"episodes": context.episodes, "policies": len(ids), "mixtures": mixtures}
        context.state["statistics"].append(solved | statistics)


def enough_games(task: Task, usual: int) -> int:
    """For a cell. A short game with hidden information is mostly luck, and quick to play."""
    spec = task.spec
    lucky = not (spec.perfect_information or spec.slow) and spec.max_steps <= 20
    return min(30_000, 90_000 // spec.max_steps) if lucky else usual


def weights_of(ids: Sequence[str], mixture: Array) -> dict[str, float]:
    return {id: weight for id, weight in zip(ids, mixture.tolist(), strict=True) if weight}
