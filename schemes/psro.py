"""Policy-space response oracles (Lanctot et al., 2017): respond to the population's equilibrium."""

from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import Field

from selfplay.errors import SelfplayError
from selfplay.evaluation.nash import solve_zero_sum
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

    trains_responses = True

    def tuned(self, task: Task) -> Self:
        spec = task.spec
        if not spec.duel:
            raise SelfplayError(f"psro needs two seats and zero-sum rewards, unlike {task.name}")
        if self.by_threshold or self.model_fields_set & REGYM_KEYS:
            return self.with_defaults(by_threshold=True, payoff_games=self.benchmarking_episodes)
        if spec.perfect_information:
            return self.with_defaults(per_seat=spec.roles)
        # A mixed equilibrium needs many unlike members, and payoffs that rise above the luck.
        return self.with_defaults(
            per_seat=spec.roles, fresh=True, responses=20, payoff_games=10_000
        )

    def begin(self, context: Context) -> None:
        context.state.update(window=[], share=0, statistics=[])
        context.archive()
        self._solve(context)

    def opponents(self, context: Context, seat: int) -> Mapping[str, float]:
        mixture: Mapping[str, float] = context.state["mixtures"][1 - seat]
        return mixture

    def progress(self, context: Context, learner: str) -> float:
        restarts = self.fresh and not self.by_threshold
        return context.progress * self.responses % 1 if restarts else context.progress

    def update(self, context: Context, played: Played) -> None:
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
        window, size = context.state["window"], self.match_outcome_rolling_window_size
        # Games are grouped by seat and opponent; a window must not see one group alone.
        for score in context.rng.permutation(played.scores()).tolist():
            window[:] = [*window, score][-size:]
            if sum(window) / size >= self.threshold_best_response:
                window.clear()  # the batch's other games were begun under the old mixture
                return True
        return False

    def _solve(self, context: Context) -> None:
        ids, results = context.menagerie.ids(), context.menagerie.results
        table = (results.by_seat if self.per_seat else results.table)(ids, ids, self.payoff_games)
        by_wins = self.by_threshold or context.task.spec.win_draw_loss
        first, second, _ = solve_zero_sum(table.winrates if by_wins else table.returns)
        context.state["mixtures"] = [
            {id: weight for id, weight in zip(ids, mixture.tolist(), strict=True) if weight}
            for mixture in (first, second if self.per_seat else first)
        ]
        solved = {"episodes": context.episodes, "mixtures": context.state["mixtures"]}
        context.state["statistics"].append(solved)
        context.log("Training/nash_support", len(context.state["mixtures"][0]))
