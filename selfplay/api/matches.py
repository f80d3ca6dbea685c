"""`match`: players against each other."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from selfplay.adapters.make import GameLike
from selfplay.api.arguments import checked_task, seeded_generator
from selfplay.base.calls import with_checked_numbers
from selfplay.base.errors import SelfplayError
from selfplay.engines.records import writer_for
from selfplay.evaluation.matches import Match, play_match, write_games
from selfplay.pictures import film
from selfplay.rollouts.episodes import Episodes
from selfplay.rules.game import Game
from selfplay.rules.python_game import Rules
from selfplay.rules.task import Task
from selfplay.store.loading import PlayerLike, Source, load

GAMES = (Task, Game, Rules)


@with_checked_numbers
def match(
    *players: PlayerLike | Task | Sequence[PlayerLike],
    task: GameLike = None,
    games: int = 1000,
    seed: int = 0,
    opening_moves: int | None = None,
    save_games: Source | None = None,
    record: Source | None = None,
    seat: int | None = None,
) -> Match:
    """Play two players, or one for each team or seat, against each other; the task may follow them.

    They move round the table, unless `seat` keeps the first player in that one.
    By default the task is the one that the players trained on, and games begin with a few random
    moves only if the players would otherwise repeat one game. `save_games` is a file for a line
    of JSON a game, whose `moves` go to `task.replay`. If it ends in .sgf or .pgn, it gets that
    format instead. `record` is a GIF to film the first game in.
    """
    listed: list[Any] = []
    for given in players:
        listed += given if isinstance(given, list | tuple) else [given]
    last = listed[-1] if listed else None
    if task is None and issubclass(last if isinstance(last, type) else type(last), GAMES):
        task = listed.pop()
    seated = [load(player) for player in listed]
    task = checked_task(task, seated)
    for file in (save_games, record):
        if file is not None and Path(file).is_dir():
            raise SelfplayError(f"'{file}' is no file to write games in; give a file's name")
        if file is not None and not task.replays:
            raise SelfplayError(
                f"saved games of {task.name} would not replay: its luck must come from the seed "
                "of `reset` alone, and nothing may carry over from one game to the next"
            )
    if opening_moves is not None and opening_moves < 0:
        raise SelfplayError(f"opening_moves must be 0 or more, got {opening_moves}")
    if save_games is not None:
        writer_for(Path(save_games).suffix, task)  # refuses the wrong format before any game

    def keep(names: list[list[str]], episodes: Episodes) -> None:
        if save_games is not None:
            write_games(Path(save_games).expanduser(), task, names, episodes)
        if record is not None:
            film.record(record, task, episodes.games()[0], names[0])

    watch = None if save_games is None and record is None else keep
    return play_match(task, seated, games, seeded_generator(seed), opening_moves, seat, watch)
