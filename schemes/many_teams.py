"""PSRO's steps among more than two teams, where payoffs belong to whole line-ups."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from selfplay.base import registry
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import settings_model
from selfplay.evaluation import lineups
from selfplay.methods.context import MAIN, SchemeContext
from selfplay.methods.scheme import Block, share_out, split_evenly
from selfplay.schemes.population import Mixtures, weights_of

Solver = Callable[[Array], Array]


def lineup_solver(name: str, settings: Mapping[str, Any]) -> Solver:
    listed = registry.canonical("solver", name)
    if listed not in lineups.SOLVERS:
        raise SelfplayError(
            f"among more than two teams the meta_solver is one of {', '.join(lineups.SOLVERS)}, "
            f"not {name}"
        )
    function = lineups.SOLVERS[listed]
    return partial(function, **dict(settings_model(function).parse(settings, name)))


def solved(
    context: SchemeContext, before: Mixtures, solve: Solver, games: int, by_wins: bool
) -> Mixtures:
    """Over the newest player and those with most weight `before`: all would be too many."""
    *older, newest = context.menagerie.ids()
    room = lineups.most_players(len(context.task.teams)) - 1
    weights = {id: sum(mixture.get(id, 0.0) for mixture in before) for id in older}
    heaviest = sorted(older, key=weights.__getitem__)[-room:]  # of equals, the newer
    ids = [*(id for id in older if id in heaviest), newest]
    payoffs = lineups.payoffs_of(context.menagerie.results, ids, games, by_wins)
    if not by_wins:
        payoffs = payoffs / context.task.reward_unit
    return [weights_of(ids, mixture) for mixture in solve(payoffs)]


def drawn_lineups(context: SchemeContext, mixtures: Mixtures, games: int) -> list[Block]:
    """The learner takes each team in turn, and every other team draws from its own mixture."""
    teams = context.task.teams
    counts = Counter[tuple[str, ...]]()
    for own, count in split_evenly(range(len(teams)), games, context.rng).items():
        by_team = []
        for team, mixture in enumerate(mixtures):
            odds = {MAIN: 1.0} if team == own else mixture
            each = share_out(np.array(list(odds.values())), count, context.rng)
            by_team.append(context.rng.permutation(np.repeat(list(odds), each)).tolist())
        counts.update(zip(*teams.seating(by_team), strict=True))
    return list(counts.items())
