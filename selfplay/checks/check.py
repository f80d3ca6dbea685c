"""Tells what kind of plug-in something is, and runs that kind's checks."""

import inspect
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import selfplay
from selfplay.adapters.adapt import LIBRARIES, is_environment
from selfplay.adapters.make import GameLike, make_task
from selfplay.base import registry
from selfplay.base.errors import SelfplayError, their_trace
from selfplay.base.settings import nest
from selfplay.checks import games, methods
from selfplay.methods.agent import Agent
from selfplay.methods.scheme import Scheme
from selfplay.networks.bodies import Body
from selfplay.players.player import Player
from selfplay.rules.game import Game
from selfplay.rules.task import Task

TRIAL_GAMES = ("tictactoe", "kuhn", "rps")


def check(
    plugin: Any, *, game: GameLike = None, settings: Mapping[str, Any] | None = None
) -> list[str]:
    """Test a game, agent, extension, scheme, body, meta-solver or bot; gives what it passed.

    Raises `SelfplayError` at the first fault. `game` is what to try it on, if it is not one itself.
    """
    values, passed = nest(settings or {}), list[str]()
    for section in ("game", "agent", "scheme"):  # as they are written for training
        values |= values.pop(section) if isinstance(values.get(section), dict) else {}
    try:
        passed.extend(_checks(plugin, game, values))
    except SelfplayError:
        raise
    except Exception as error:
        after = f" after passing '{passed[-1]}'" if passed else ""
        raise SelfplayError(f"it raised {error!r}{after}:\n{their_trace(error)}") from error
    return passed


def _checks(plugin: Any, game: GameLike, settings: dict[str, Any]) -> Iterator[str]:
    outside = isinstance(plugin, str) and plugin.partition(":")[0].lower() in LIBRARIES
    found = registry.find_any(plugin) if isinstance(plugin, str) and not outside else plugin
    kind = found if isinstance(found, type) else type(found)
    if isinstance(found, ModuleType):
        raise SelfplayError(f"name one thing in the module, as in {found.__name__}:Name")
    tasks = (make_task(each) for each in ([game] if game else TRIAL_GAMES))
    if issubclass(kind, Agent):
        return methods.check_agent(found, settings, tasks)
    if issubclass(kind, selfplay.Extension):
        chosen = registry.build("extension", selfplay.Extension, found, settings)
        return methods.check_agent("ppo", {"extensions": [chosen]}, tasks)
    if issubclass(kind, Scheme):
        return methods.check_scheme(found, settings, tasks)
    if issubclass(kind, Body):
        return methods.check_body(found, settings, make_task(game or "connect4"))
    if issubclass(kind, Player):
        return methods.check_player(plugin, make_task(game or "tictactoe"))
    if outside or issubclass(kind, Game | Task) or is_environment(found):
        return games.check_game(plugin, found, settings)
    if not callable(found):
        raise SelfplayError(
            f"{plugin} is no plug-in: derive from selfplay.Game, Agent, Scheme or Body, or write a "
            "function"
        )
    # A function is known by what it needs: nothing, the payoffs, or an observation and the moves.
    parameters = inspect.signature(found).parameters.values()
    plain = (each for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD)
    needed = sum(each.default is each.empty and each.name not in settings for each in plain)
    if needed == 0 or isinstance(found, type):
        return games.check_game(plugin, found, settings)
    if needed == 1:
        return methods.check_solver(found, settings)
    return methods.check_player(plugin, make_task(game or "tictactoe"))
