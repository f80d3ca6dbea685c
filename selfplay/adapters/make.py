"""Makes a task from whatever names a game."""

import copy
import math
from types import ModuleType
from typing import Any, TypeAlias

from selfplay.adapters.adapt import LIBRARIES, adapt
from selfplay.adapters.counterparts import GYM_ID_SETTINGS
from selfplay.adapters.maker import is_environment
from selfplay.adapters.rules_task import rules_task
from selfplay.adapters.shared_library import SHARED_LIBRARY, library_task
from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.rules.compiled import CompiledTask
from selfplay.rules.frames import FrameStack
from selfplay.rules.game import Game
from selfplay.rules.python_game import Rules
from selfplay.rules.task import Task

#: A name, a `Rules` class, a `Game`, a `Task`, an environment, or a function that makes one.
GameLike: TypeAlias = Any


def make_task(
    game: GameLike, /, frame_stack: int = 1, reward_noise: float = 0.0, **settings: Any
) -> Task:
    """The task for a game; keywords are the game's settings.

    `game` is a listed name, `pettingzoo:NAME`, `openspiel:NAME`, `gym:ID`, `lib:PATH` or
    `module:Name`; or a `Rules` class, a `Game`, an environment, or a function that makes one.
    With `frame_stack`, a seat sees that many of its latest observations, oldest first.
    `reward_noise` is the standard deviation of a Gaussian draw that is added to each seat's reward
    at each step of a rollout. With `compiled=False`, a `Game` runs as plain Python.
    """
    if reward_noise != 0:
        return _noisy(make_task(game, frame_stack, **settings), reward_noise)
    if frame_stack != 1:
        return FrameStack(make_task(game, **settings), frame_stack)
    if isinstance(game, Task):
        if settings:
            raise SelfplayError(f"the task {game.name} is already made, so it takes no settings")
        return game
    name = None
    implied = {}  # the settings that come with the name
    if isinstance(game, str):
        name = canonical(game)
        implied = GYM_ID_SETTINGS.get(registry.plain(game), {})
        library, _, rest = name.partition(":")
        if library == SHARED_LIBRARY:
            return library_task(rest, settings)
        game = LIBRARIES[library](rest) if library in LIBRARIES else _find(name)
    if isinstance(game, Rules):
        raise SelfplayError(f"give the class {type(game).__name__}, and not one game of it")
    if isinstance(game, type) and issubclass(game, Rules):
        return rules_task(game, settings)
    if isinstance(game, Game) or (isinstance(game, type) and issubclass(game, Game)):
        compiled = settings.pop("compiled", True)
        settings = implied | game.spelled(settings)
        rules = registry.build("game", Game, game, settings)  # type: ignore[type-abstract]
        return CompiledTask(rules, registry.name_of("game", rules), compiled)
    if isinstance(game, type) and issubclass(game, Task):
        return game(**settings)
    if not (callable(game) or is_environment(game)):
        raise SelfplayError(f"{name or repr(game)} is no game, nor a function that makes one")
    if name is None and "<" not in getattr(game, "__qualname__", "<"):  # it can be named again
        name = registry.name_of("game", game)
    return make_task(adapt(game, name, settings))


def _noisy(task: Task, given: Any) -> Task:
    try:
        spread = float(given)  # YAML reads 1e-1 as text
    except (TypeError, ValueError):
        spread = math.nan
    if not 0 <= spread < math.inf:
        raise SelfplayError(f"reward_noise must be a number of 0 or more, got {given!r}")
    noisy = copy.copy(task)  # the caller may have made `task`, and may still use it
    noisy.reward_noise = spread
    noisy.settings = task.settings | {"reward_noise": spread}
    return noisy


def canonical(name: str) -> str:
    library, colon, rest = name.strip().partition(":")
    if colon and registry.plain(library) in (*LIBRARIES, SHARED_LIBRARY):
        return f"{registry.plain(library)}:{rest.strip()}"
    return registry.canonical("game", name)


def needs_import(name: str) -> bool:
    """Whether making this game would import a module that the name chooses."""
    library, colon, rest = name.partition(":")
    return bool(colon) and (library not in LIBRARIES or ":" in rest)


def _find(name: str) -> Any:
    defined = registry.subclass(Game, name) or registry.subclass(Rules, name)  # type: ignore[type-abstract]
    found = defined or registry.find("game", name)
    return getattr(found, "env", found) if isinstance(found, ModuleType) else found  # PettingZoo's
