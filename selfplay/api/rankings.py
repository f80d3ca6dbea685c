"""`rank` and `rank_table`: ratings of players, from their games or from a table."""

from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from selfplay.adapters.make import GameLike
from selfplay.api.arguments import checked_task, seeded_generator
from selfplay.base.calls import with_checked_numbers
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.ratings import Ranking, ranking, ranking_of_table
from selfplay.evaluation.results import Results
from selfplay.evaluation.table_file import read_table
from selfplay.store.loading import PlayerLike, Source, load

MAX_RANKED = 1000


def check_count(players: Sized) -> None:
    if not 1 <= len(players) <= MAX_RANKED:
        raise SelfplayError(f"rank takes 1 to {MAX_RANKED} players, got {len(players)}")


@with_checked_numbers
def rank(
    players: Sequence[PlayerLike],
    task: GameLike = None,
    *,
    games: int = 200,
    seed: int = 0,
) -> Ranking:
    """Play `games` between each pair, and give the winrate matrix, Nash averaging and Elo."""
    if not isinstance(players, Iterable) or isinstance(players, str):
        raise SelfplayError("rank takes a list of players, such as list(run.checkpoints.values())")
    players = list(players)
    check_count(players)
    if not 2 <= games <= 1_000_000:
        raise SelfplayError(f"games must be from 2, one in each seat, to 1,000,000; got {games}")
    named = {}
    seen = Counter[str]()
    for player in map(load, players):
        seen[player.name] += 1
        copy = seen[player.name]
        named[player.name if copy == 1 else f"{player.name} ({copy})"] = player
    own_seed = int(seeded_generator(seed).integers(2**63))
    results = Results(checked_task(task, list(named.values())), named.__getitem__, own_seed)
    return ranking(results, list(named), games)


@with_checked_numbers
def rank_table(table: Source | ArrayLike, *, games: int | None = None) -> Ranking:
    """Rate a table from elsewhere, or a CSV file of one: winrates or zero-sum payoffs.

    With the `games` that each pair played, Elo gets its intervals.
    """
    if games is not None and games < 1:
        raise SelfplayError(f"games must be 1 or more, got {games}")
    if isinstance(table, str | PathLike):
        return ranking_of_table(*read_table(Path(table).expanduser()), games)
    try:
        values = np.atleast_2d(np.array(table, float))
    except (TypeError, ValueError):
        raise SelfplayError("a table is a file, or rows of numbers of equal length") from None
    return ranking_of_table([str(row + 1) for row in range(len(values))], values, games)
