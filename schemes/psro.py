"""Policy-space response oracles (Lanctot et al., 2017): respond to the population's equilibrium."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import Field

from selfplay.errors import SelfplayError
from selfplay.evaluation.solvers import solver
from selfplay.registry import Named, Reference
from selfplay.scheme import Played, Scheme
from selfplay.task import Task
from selfplay.training.context import Context

REGYM_KEYS = {
    "threshold_best_response",
    "match_outcome_rolling_window_size",
    "benchmarking_episodes",
}


class PSRO(Scheme):
    """Train against the Nash mixture of the archive, add the response, and solve again.

    Each response gets an equal share of the budget. Setting any of Regym's three keys selects its
    rule instead: a response is done when it wins often enough.
    """

    opponents_per_iteration: int = Field(8, ge=1, le=64)
    responses: int = Field(10, ge=1, le=1000)
    fresh: bool = Field(False, description="start each response from new weights")
    per_seat: bool = Field(False, description="keep a mixture for each seat")
    by_threshold: bool = False
    threshold_best_response: float = Field(0.7, gt=0, le=1)
    match_outcome_rolling_window_size: int = Field(10, ge=1, le=1_000_000)
    benchmarking_episodes: int = Field(10, ge=1, le=1_000_000, description="Regym's payoff_games")
    payoff_games: int = Field(200, ge=1, le=1_000_000, description="for each cell of the table")
    meta_solver: Reference = Field(Named("nash"), description="or uniform, or module:function")
    meta_solver_settings: dict[str, Any] = Field({}, description="the function's keywords")

    trains_responses = True
    spellings: ClassVar[Mapping[str, str]] = {"meta_game_solver": "meta_solver"}

    def tuned(self, task: Task) -> Self:
        spec = task.spec
        if not spec.duel:
            raise SelfplayError(f"psro needs two seats and zero-sum rewards, unlike {task.name}")
        solver(self.meta_solver, self.meta_solver_settings)
        if self.by_threshold or self.model_fields_set & REGYM_KEYS:
            return self.with_defaults(by_threshold=True, payoff_games=self.benchmarking_episodes)
        if spec.perfect_information:
            return self.with_defaults(per_seat=spec.roles)
        # A mixed equilibrium needs many unlike members, and payoffs that rise above the luck.
        return self.with_defaults(
            per_seat=spec.roles, fresh=True, responses=20, payoff_games=10_000
        )

    def begin(self, context: Context) -> None:
        context.state.update(window=[], share=0, statistics=[], picks={})
        context.archive()
        self._solve(context)

    def opponents(self, context: Context, seat: int) -> Mapping[str, float]:
        mixture: Mapping[str, float] = context.state["mixtures"][1 - seat]
        return mixture

    def progress(self, context: Context, learner: str) -> float:
        restarts = self.fresh and not self.by_threshold
        return context.progress * self.responses % 1 if restarts else context.progress

    def update(self, context: Context, played: Played) -> None:
        context.state["picks"] = Counter(context.state["picks"]) + played.opponents()
        if self._good_enough(context, played) if self.by_threshold else self._share_spent(context):
            context.archive()
            self._solve(context)
            if self.fresh and context.progress < 1:
                context.reset()

    def result(self, context: Context) -> Sequence[Mapping[str, float]]:
        mixtures: list[dict[str, float]] = context.state["mixtures"]
        return mixtures

    def _share_spent(self, context: Context) -> bool:
        share, before = int(context.progress * self.responses), context.state["share"]
        context.state["share"] = share
        return bool(share > before)  # it falls when a larger budget starts a new stretch

    def _good_enough(self, context: Context, played: Played) -> bool:
        # Games are grouped by seat and opponent; a window must not see one group alone. Those
        # after the one that fills it were begun under the old mixture, and are dropped.
        scores = context.rng.permutation(played.scores()).tolist()
        return any(self.reached(context.state["window"], score) for score in scores)

    def reached(self, window: list[float], score: float) -> bool:
        """Add a game's score to the window, and empty it if that makes a best response."""
        size = self.match_outcome_rolling_window_size
        window[:] = [*window, score][-size:]
        if done := sum(window) / size >= self.threshold_best_response:
            window.clear()
        return done

    def _solve(self, context: Context) -> None:
        ids, results = context.menagerie.ids(), context.menagerie.results
        began = time.perf_counter()
        table = (results.by_seat if self.per_seat else results.table)(ids, ids, self.payoff_games)
        by_wins = self.by_threshold or context.task.spec.win_draw_loss
        payoffs, played_at = table.winrates if by_wins else table.returns, time.perf_counter()
        first, second = solver(self.meta_solver, self.meta_solver_settings)(payoffs)
        # Timings are charted and not kept, so that a resumed run's state is the same.
        context.log("Timing/payoff_seconds", played_at - began)
        context.log("Timing/solver_seconds", time.perf_counter() - played_at)
        context.state["mixtures"] = [
            {id: weight for id, weight in zip(ids, mixture.tolist(), strict=True) if weight}
            for mixture in (first, second if self.per_seat else first)
        ]
        solved = {"episodes": context.episodes, "mixtures": context.state["mixtures"]}
        context.state["statistics"].append(
            solved | {"opponent_picks": dict(context.state["picks"])}
        )
        context.state["picks"] = {}
        context.log("Training/nash_support", len(context.state["mixtures"][0]))
