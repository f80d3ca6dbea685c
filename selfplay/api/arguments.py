"""What the calls have in common: from a user's seed and game to a generator and a task."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.adapters.make import GameLike, canonical, make_task, needs_import
from selfplay.base.errors import SelfplayError
from selfplay.players.player import Player
from selfplay.rules.task import Task


def seeded_generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise SelfplayError(f"seed must be 0 or more, got {seed}")
    return np.random.default_rng(seed)


def checked_task(given: GameLike, players: Sequence[Player]) -> Task:
    """The task that is given or else the players' own, which they must all be able to play."""
    named = given is None or isinstance(given, str)
    task = task_for(players, given) if named else make_task(given)
    for player in players:
        player.check(task)
    return task


def task_for(players: Sequence[Player], name: str | None = None, /, **settings: Any) -> Task:
    """The named game or the players' own, with the settings that they trained on as defaults."""
    games = [(player.game.name, player.game.settings) for player in players if player.game]
    games += [player.usual_game for player in players if player.usual_game]
    trained, trained_settings = games[0] if games else (None, {})
    if name is None:
        if trained is None:
            raise SelfplayError("these players suit any game, so name one with --game (or task=)")
        if needs_import(trained):  # a file alone never imports anything
            raise SelfplayError(f"name the plug-in game to load it: --game {trained}")
        name = trained
    stored = dict(trained_settings) if canonical(name) == trained else {}
    # Wrappers are code too, so the user has to name them again.
    wrappers = [stored.pop(key) for key in list(stored) if key.lower() == "wrappers"]
    if any(wrappers) and "wrappers" not in settings:
        again = f"--set 'game.wrappers=[{', '.join(wrappers[0])}]'"
        raise SelfplayError(f"name the game's wrappers to load them: {again}, or make the task")
    return make_task(name, **stored | settings)
