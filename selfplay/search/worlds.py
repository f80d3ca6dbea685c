"""Searching hidden cards: deal them again several times, search each world, and pool the results.

In each tree the seats play as if that world were certain (Long et al., 2010). That does well in
trick-taking games, and badly where a seat must bluff.
"""

from collections import defaultdict
from statistics import fmean

import numpy as np

from selfplay.base.arrays import Array
from selfplay.search.lines import Line
from selfplay.search.root import Result
from selfplay.search.settings import Search


def in_each_world(settings: Search) -> tuple[int, Search]:
    """How many worlds share the simulations, and the search that each gets."""
    worlds = min(settings.worlds, settings.simulations)
    own = {"simulations": settings.simulations // worlds, "reuse": False}
    return worlds, settings.model_copy(update=own)


def pooled(found: Result, worlds: int) -> Result:
    """One row for each position, from its `worlds` rows in `found`."""

    def by_position(column: Array) -> Array:
        return column.reshape(-1, worlds, *column.shape[1:])

    policy = by_position(found.policy).mean(1)
    lines = np.empty(len(policy), object)
    for row, by_world in enumerate(by_position(found.lines)):
        if by_world[0] is not None:
            lines[row] = _first_moves(by_world)
    return Result(
        actions=policy.argmax(1),
        policy=policy,
        values=by_position(found.values).mean(1),
        priors=by_position(found.priors).mean(1),
        simulations=by_position(found.simulations).sum(1),
        lines=lines,
    )


def _first_moves(by_world: Array) -> list[Line]:
    """What follows a move differs from world to world, so a line ends with it."""
    by_action = defaultdict(list)
    for lines in by_world:
        for line in lines:
            by_action[line.action].append(line)
    merged = []
    for action, lines in sorted(by_action.items()):
        values = [line.value for line in lines if line.value is not None]
        merged.append(
            Line(
                moves=(action,),
                visits=sum(line.visits for line in lines),
                share=fmean(line.share for line in lines),
                prior=fmean(line.prior for line in lines),
                value=fmean(values) if values else None,
                proven=False,
            )
        )
    return sorted(merged, key=lambda line: -line.share)
