"""Makes a task from whatever names a game."""

from typing import Any

from selfplay import registry
from selfplay.compiled import CompiledTask
from selfplay.errors import SelfplayError
from selfplay.frames import FrameStack
from selfplay.game import Game
from selfplay.task import Task


def make_task(game: str | Game | Task, /, frame_stack: int = 1, **settings: Any) -> Task:
    """The task for a game's name, `module:Name` or a `Game`; keywords are the game's settings.

    With `frame_stack`, a seat sees that many of its latest observations, oldest first.
    """
    if frame_stack != 1:
        return FrameStack(make_task(game, **settings), frame_stack)
    if isinstance(game, Task):
        if settings:
            raise SelfplayError(f"the task {game.name} is already made, so it takes no settings")
        return game
    rules = registry.build("game", Game, game, settings)  # type: ignore[type-abstract]
    return CompiledTask(rules, registry.name_of("game", rules))
