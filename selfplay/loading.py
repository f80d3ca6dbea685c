"""Finds players by what users call them: a run, a file, `random` or `mcts:N`."""

import os
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from selfplay.errors import SelfplayError
from selfplay.hardware import find_device
from selfplay.player import Player
from selfplay.players.files import read_player
from selfplay.players.searching import PlayoutPlayer
from selfplay.players.simple import RandomPlayer
from selfplay.run import Run
from selfplay.run_folder import MANIFEST

Source = str | PathLike[str]


def load(
    source: Source,
    *,
    learner: str | None = None,
    at: int | None = None,
    simulations: int | None = None,
    temperature: float | None = None,
    device: str = "cpu",
) -> Player:
    """A player from a run folder, a `.pt` file, `random` or `mcts:N`.

    A run gives its result, unless `learner` or the episode `at` picks another of its players.
    `simulations` and `temperature` apply to players that have a network.
    """
    text, device = os.fspath(source), str(find_device(device))
    path, (name, colon, budget) = Path(text).expanduser(), text.lower().partition(":")
    player: Player
    if text.lower() == "random":
        player = RandomPlayer()
    elif name == "mcts" and (colon or not path.exists()):
        if not budget.strip().isdecimal():
            raise SelfplayError(f"'{text}' needs a whole number of simulations, as in mcts:1000")
        player = PlayoutPlayer.yardstick(int(budget))
    elif path.is_dir():
        return _only_run(path).player(learner, at, device).using(simulations, temperature)
    elif path.is_file():
        player = read_player(path, device)[0]
    else:
        raise SelfplayError(f"no player '{text}': give a run folder, a .pt file, random or mcts:N")
    if learner is not None or at is not None:
        raise SelfplayError(f"'{text}' is a single player; learner and at choose within a run")
    return player.using(simulations, temperature)


def load_all(source: Source) -> Iterator[tuple[str, Player]]:
    """Each player of a folder of `.pt` files, by name; any other source gives its one player."""
    for name in listing(source):
        yield name, load(name)


def listing(source: Source) -> list[str]:
    """The files of a plain folder of players, in order of training; otherwise just `source`."""
    path = Path(source).expanduser()
    files = [] if (path / MANIFEST).is_file() else sorted(path.glob("*.pt"))
    return [str(file) for file in sorted(files, key=lambda f: read_player(f)[1])] or [
        os.fspath(source)
    ]


def run_of(path: Path) -> Run:
    """The run that a folder holds, or that a player file lies in."""
    path = path.expanduser()
    if path.is_dir():
        return _only_run(path)
    for folder in path.absolute().parents:
        if (folder / MANIFEST).is_file():
            return Run.open(folder)
    raise SelfplayError(f"{path} is not part of a run, so it has no menagerie")


def _only_run(folder: Path) -> Run:
    if (folder / MANIFEST).is_file():
        return Run.open(folder)
    runs = sorted(
        found.parent for depth in (1, 2) for found in folder.glob("*/" * depth + MANIFEST)
    )
    if len(runs) == 1:
        return Run.open(runs[0])
    if not (choices := runs or sorted(folder.glob("*.pt"))):
        raise SelfplayError(f"{folder} holds no run and no player")
    more = f"\n  and {len(choices) - 20} more" if len(choices) > 20 else ""
    listed = "".join(f"\n  {choice}" for choice in choices[:20])
    raise SelfplayError(f"{folder} is ambiguous; choose one of:{listed}{more}")
