"""Who won: the one rule, for games that do not say so themselves with `Task.outcomes`."""

from dataclasses import dataclass

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.spec import Spec
from selfplay.rules.teams import Partition, Teams, partners_in

WIN, DRAW, LOSS = 1.0, 0.5, 0.0


def scores(returns: Array, spec: Spec | None = None) -> Array:
    """WIN, DRAW or LOSS for each of `returns` [games, seats].

    Seats are compared with each other, so the returns may add up to anything. All seats with the
    highest return win, as partners do, unless every seat has it: that is a draw. Declared
    teams are compared by their means.

    A lone seat has nobody to beat. Its return's sign decides if the game declares `win_draw_loss`.
    Otherwise it neither wins nor loses, and only its return can judge it.
    """
    if returns.shape[1] == 1 and spec is not None and spec.win_draw_loss:
        return np.select([returns > 0, returns < 0], [WIN, LOSS], DRAW)
    if spec is not None and spec.teams:
        teams = Teams(spec.teams)
        returns = teams.means(returns)[:, teams.by_seat]
    highest = returns == returns.max(1, keepdims=True)
    level = highest.all(1, keepdims=True)
    return np.where(level, DRAW, np.where(highest, WIN, LOSS))


def shares(scores: Array, teams: Teams) -> Array:
    """[games, seats]: its team's share of the win, so that even play gets 1 / teams.

    Teams that win together split it, and all split a draw. With two teams these are the `scores`.
    """
    if len(teams) <= 2:
        return scores
    by_team = scores[:, teams.first_seats]
    best = by_team == by_team.max(1, keepdims=True)
    return np.asarray((best / best.sum(1, keepdims=True))[:, teams.by_seat])


def as_duel(share: float, teams: int) -> float:
    """A share of wins against copies of one rival, as a winrate against just one (Luce, 1959)."""
    if teams <= 2:
        return share
    odds = share * (teams - 1)
    return odds / (odds + 1 - share)


@dataclass(frozen=True)
class Rivalry:
    """What the returns of some games show about how the seats stand to each other."""

    contest: bool = False  # one seat gains only at another's cost, whatever the returns add up to
    by_wins: bool = False  # all wins pay the same, and so do all losses
    teams: Partition = ()

    @staticmethod
    def of(returns: Array) -> "Rivalry":
        """From `returns` [games, seats]."""
        is_level = np.ptp(returns, axis=1) == 0
        decided = returns[~is_level]
        if not (len(decided) and np.isfinite(returns).all()):
            return Rivalry()
        by_wins = len(np.unique(decided)) == 2
        constant_sum = np.ptp(decided.sum(1)) <= 1e-4 * np.ptp(decided)
        # Seats would have a common cause if one draw paid more than another, or less than a loss.
        draws = np.unique(returns[is_level])
        plain_draws = len(draws) <= 1 and all(decided.min() <= d < decided.max() for d in draws)
        contest = bool((by_wins or constant_sum) and plain_draws)
        return Rivalry(contest, contest and by_wins, partners_in(returns))
