"""Tells what kind of plug-in something is, and runs that kind's checks."""

import inspect
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import selfplay
from selfplay.adapters.adapt import LIBRARIES
from selfplay.adapters.make import GameLike, make_task
from selfplay.adapters.maker import is_environment
from selfplay.adapters.rules_task import RulesTask
from selfplay.adapters.shared_library import SHARED_LIBRARY
from selfplay.base import registry
from selfplay.base.errors import SelfplayError, their_trace
from selfplay.base.settings import nest
from selfplay.checks import games, methods, trials
from selfplay.checks.twins import check_twin
from selfplay.methods.agent import Agent
from selfplay.methods.scheme import Scheme
from selfplay.networks.bodies import Body
from selfplay.players.player import Player
from selfplay.rules.compiled import CompiledTask
from selfplay.rules.game import Game
from selfplay.rules.python_game import Rules
from selfplay.rules.task import Task

PREFIXES = (*LIBRARIES, SHARED_LIBRARY)


def check(
    plugin: Any,
    *,
    game: GameLike = None,
    settings: Mapping[str, Any] | None = None,
    twin: GameLike = None,
) -> list[str]:
    """Test a game, agent, extension, scheme, body, meta-solver or bot; gives what it passed.

    Raises `SelfplayError` at the first fault. `game` is what to try it on, if it is not one itself.
    `twin` is a `Rules` class that a compiled game must equal.
    """
    values = nest(settings or {})
    for section in ("game", "agent", "scheme"):  # as they are written for training
        if isinstance(values.get(section), dict):
            values |= values.pop(section)
    passed: list[str] = []
    try:
        passed.extend(_checks(plugin, game, values))
        if twin is not None:
            passed.append(_twin(plugin, twin, values))
    except SelfplayError:
        raise
    except Exception as error:
        after = f" after passing '{passed[-1]}'" if passed else ""
        raise SelfplayError(f"it raised {error!r}{after}:\n{their_trace(error)}") from error
    return passed


def _twin(plugin: Any, twin: GameLike, settings: dict[str, Any]) -> str:
    game = make_task(plugin, **settings)
    known = make_task(twin).defaults
    rules = make_task(twin, **{name: value for name, value in settings.items() if name in known})
    if not (isinstance(game, CompiledTask) and isinstance(rules, RulesTask)):
        raise SelfplayError(
            "a twin is a selfplay.Rules class, for a compiled game to be checked by"
        )
    return check_twin(game, rules)


def _checks(plugin: Any, game: GameLike, settings: dict[str, Any]) -> Iterator[str]:
    outside = isinstance(plugin, str) and plugin.partition(":")[0].lower() in PREFIXES
    found = registry.find_any(plugin) if isinstance(plugin, str) and not outside else plugin
    kind = found if isinstance(found, type) else type(found)
    if isinstance(found, ModuleType):
        raise SelfplayError(f"name one thing in the module, as in {found.__name__}:Name")
    tasks = (make_task(each) for each in ([game] if game else trials.GAMES))
    if issubclass(kind, Agent):
        return methods.check_agent(found, settings, tasks)
    if issubclass(kind, selfplay.Extension):
        chosen = registry.build("extension", selfplay.Extension, found, settings)
        return methods.check_agent(trials.AGENT, {"extensions": [chosen]}, tasks)
    if issubclass(kind, Scheme):
        return methods.check_scheme(found, settings, tasks)
    if issubclass(kind, Body):
        return methods.check_body(found, settings, make_task(game or trials.BOARD_GAME))
    if issubclass(kind, Player):
        return methods.check_player(plugin, make_task(game or trials.GAMES[0]))
    if outside or issubclass(kind, Game | Rules | Task) or is_environment(found):
        return games.check_game(plugin, found, settings)
    if not callable(found):
        raise SelfplayError(
            f"{plugin} is no plug-in: derive from selfplay.Rules, Game, Agent, Scheme or Body, or "
            "write a function"
        )
    # A function is known by what it needs: nothing, the payoffs, or an observation and the moves.
    needed = _required_arguments(found, settings)
    if needed == 0 or isinstance(found, type):
        return games.check_game(plugin, found, settings)
    takes_the_object = game is not None and make_task(game).moves is not None  # as a bot may
    if needed == 1 and not takes_the_object:
        return methods.check_solver(found, settings)
    return methods.check_player(plugin, make_task(game or trials.GAMES[0]))


def _required_arguments(function: Any, settings: Mapping[str, Any]) -> int:
    """How many of its arguments have neither a default nor a value in `settings`."""
    required = [
        parameter.name
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        and parameter.default is parameter.empty
    ]
    return len(set(required) - set(settings))
