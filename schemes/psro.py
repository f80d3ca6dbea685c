"""Policy-space response oracles (Lanctot et al., 2017): respond to the population's equilibrium."""

from collections import Counter
from collections.abc import Mapping
from typing import Self

from pydantic import Field

from selfplay.methods.scheme import Played
from selfplay.rules.task import Task
from selfplay.schemes.population import Population, enough_games
from selfplay.training.context import Context

REGYM_KEYS = {
    "threshold_best_response",
    "match_outcome_rolling_window_size",
    "benchmarking_episodes",
}


class PSRO(Population):
    """Train against the Nash mixture of the archive, add the response, and solve again.

    Each response gets an equal share of the budget. Setting any of Regym's three keys selects its
    rule instead: a response is done when it wins often enough.
    """

    responses: int = Field(10, ge=1, le=1000)
    fresh: bool = Field(False, description="start each response from new weights")
    by_threshold: bool = False
    threshold_best_response: float = Field(0.7, gt=0, le=1)
    match_outcome_rolling_window_size: int = Field(10, ge=1, le=1_000_000)
    benchmarking_episodes: int = Field(10, ge=1, le=1_000_000, description="Regym's payoff_games")

    def tuned(self, task: Task) -> Self:
        spec = task.spec
        super().tuned(task)
        if self.by_threshold or self.model_fields_set & REGYM_KEYS:
            return self.with_defaults(by_threshold=True, payoff_games=self.benchmarking_episodes)
        if spec.perfect_information:
            return self.with_defaults(per_seat=spec.roles)
        # A mixed equilibrium needs many unlike members, and payoffs that rise above the luck.
        games = enough_games(task, 200)
        return self.with_defaults(per_seat=spec.roles, fresh=True, responses=20, payoff_games=games)

    def begin(self, context: Context) -> None:
        context.state.update(window=[], share=0, picks={})
        super().begin(context)

    def by_wins(self, task: Task) -> bool:
        return self.by_threshold or super().by_wins(task)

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
            self.extend(context, opponent_picks=dict(context.state["picks"]))
            context.state["picks"] = {}
            if self.fresh and context.progress < 1:
                context.reset()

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
