"""Reads the games of `selfplay match --save-games` back as decisions."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.storage import VERSIONS
from selfplay.rollouts.episodes import Columns, concatenate
from selfplay.rules.task import EVERYONE, Task


def read_decisions(path: Path, task: Task, player: str | None = None) -> Columns:
    """The observations, legal masks and actions of `player`, or of everyone.

    Moves are replayed on `task`. The game that the file names is compared, and never loaded.
    """
    path = path.expanduser()
    if not path.is_file():
        raise SelfplayError(f"there is no file of games {path}")
    decisions: list[Columns] = []
    names: set[str] = set()
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            game = _checked(json.loads(line), task)
            names.update(game["players"])
            seats = [at for at, name in enumerate(game["players"]) if player in (None, name)]
            decisions += _replay(task, game["moves"], seats)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            why = error if isinstance(error, SelfplayError) else "it is not a saved game"
            raise SelfplayError(f"cannot read line {number} of {path}: {why}") from None
    if not decisions:
        why = unknown("player", player, names) if player and player not in names else "no moves"
        raise SelfplayError(f"in {path}: {why}")
    return concatenate(decisions)


def _checked(game: dict[str, Any], task: Task) -> dict[str, Any]:
    if (game["format"], game["version"]) != ("selfplay-game", VERSIONS["game"]):
        raise SelfplayError("it is not a saved game that this version of selfplay reads")
    if game["game"] != task.name:
        raise SelfplayError(f"it is a game of {game['game']}, not of {task.name}")
    return game


def _replay(task: Task, moves: list[Any], seats: list[int]) -> Iterator[Columns]:
    position = task.replay()
    for move in moves:
        before = position
        turn = before.player
        position = before.play(move)
        movers = [seat for seat in seats if turn in (seat, EVERYONE)]
        if movers:
            played = position.moves[-1]
            actions = np.array([played[seat] if turn == EVERYONE else played for seat in movers])
            seen, legal = task.observe(before.state.repeat(len(movers), 0), np.array(movers))
            yield {"observations": seen, "legal": legal, "actions": actions}
