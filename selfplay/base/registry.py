"""Finds plug-ins by name, through entry points or `module:Name`."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import PlainSerializer, PlainValidator

from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.settings import Settings

Kind = Literal["game", "agent", "scheme", "solver", "network", "head", "extension", "player"]
S = TypeVar("S", bound=Settings)
T = TypeVar("T")

# Other names that people use; keys are in the form that `plain` gives.
_ALIASES: dict[Kind, dict[str, str]] = {
    "game": {
        "connect4v0": "connect4",
        "connectfour": "connect4",
        "rockpaperscissors": "rps",
        "rockpaperscissorsv0": "rps",
        "kuhnpoker": "kuhn",
        "kuhnpokerv0": "kuhn",
        "leducpoker": "leduc",
    },
    "agent": {
        "deepqlearning": "dqn",
        "expertiteration": "exit",
        "softactorcritic": "sac",
        "tabularqlearning": "tabular-q",
    },
    "scheme": {
        "naiveselfplay": "naive",
        "fullhistoryselfplay": "full-history",
        "halfhistoryselfplay": "half-history",
        "lastquarterhistoryselfplay": "last-quarter-history",
        "fullhistorylimitselfplay": "delta-limit-uniform",
        "halfhistorylimitselfplay": "delta-limit-uniform",
        "lastquarterhistorylimitselfplay": "delta-limit-uniform",
    },
}
# The settings that some of those names come with.
_ALIAS_SETTINGS: dict[Kind, dict[str, dict[str, Any]]] = {
    "scheme": {
        f"{history}history{limit}selfplay": {"delta": delta}
        for history, delta in [("full", 0.0), ("half", 0.5), ("lastquarter", 0.75)]
        for limit in ("", "limit")
    }
}
# A file may name a kind of player from our own methods, whose modules do nothing on import.
_OUR_PLAYERS = re.compile(r"player selfplay\.(algorithms|games|schemes)(\.[a-z]\w*)+:[A-Z]\w*")
_reading_a_file = ContextVar("reading_a_file", default=False)


@cache
def installed(kind: Kind) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"selfplay.{kind}s")}


def plain(name: str) -> str:
    """Its letters and digits in lower case, by which names are compared."""
    return "".join(filter(str.isalnum, name.lower()))


def _names(kind: Kind) -> dict[str, str]:
    return _ALIASES.get(kind, {}) | {plain(name): name for name in installed(kind)}


def canonical(kind: Kind, name: str) -> str:
    """The listed name for any accepted spelling; `module:Name` stays as it is."""
    if ":" in name:
        return name
    names = _names(kind)
    if plain(name) not in names:
        raise SelfplayError(unknown(kind, name, installed(kind)))
    return names[plain(name)]


def by_prefix(kind: Kind, label: str) -> str:
    """The name that an experiment's entry starts with: `ppo_small` is a `ppo`."""
    prefixes = [prefix for prefix in _names(kind) if plain(label).startswith(prefix)]
    return max(prefixes, key=len) if prefixes and ":" not in label else label


def path_of(thing: object) -> str:
    """`module:Name` of a class or function, or of any other object's class."""
    named: Any = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}:{named.__qualname__}"


def name_of(kind: Kind, plugin: object) -> str:
    """The name that it is installed under, or else its `module:Name`. Runs store this."""
    path = path_of(plugin)
    return next((name for name, point in installed(kind).items() if point.value == path), path)


def find(kind: Kind, name: str) -> Any:
    """Import whatever a name stands for."""
    name = canonical(kind, name)
    point = installed(kind).get(name)
    return point.load() if point else imported(name, kind)


def find_any(name: str) -> Any:
    """An installed plug-in of any kind, `module:Name` or a module."""
    kinds = [kind for kind in get_args(Kind) if plain(name) in _names(kind) and ":" not in name]
    return find(kinds[0], name) if kinds else imported(name, "plug-in")


def imported(path: str, kind: str) -> Any:
    """The object at `module:Name`, or a module. It may lie in the working folder."""
    if _reading_a_file.get() and not _OUR_PLAYERS.fullmatch(f"{kind} {path}"):
        raise SelfplayError(
            f"it needs the plug-in {path}, which a file may not import; if you trust it, name it "
            f"with --plugin {path.partition(':')[0]}, or import it in Python first"
        )
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    if not EntryPoint.pattern.match(path) or ".py:" in path:
        raise SelfplayError(
            f"'{path}' is no module:Name; for Name in my_file.py, write my_file:Name"
        )
    try:
        return EntryPoint(path, path, kind).load()
    except (ImportError, AttributeError, SyntaxError) as error:
        raise SelfplayError(f"cannot load the {kind} '{path}': {error}") from error


@contextmanager
def reading_a_file() -> Iterator[None]:
    """Within this, a name stands only for an installed plug-in or a class that is already known."""
    token = _reading_a_file.set(True)
    try:
        yield
    finally:
        _reading_a_file.reset(token)


def is_reading_a_file() -> bool:
    return _reading_a_file.get()


def subclass(base: type[T], path: str) -> type[T] | None:
    """The newest class at `path` that derives from `base` and is defined already."""
    classes = [base]
    for known in classes:  # the list grows as it is walked
        classes += known.__subclasses__()
    return next((known for known in classes[::-1] if path_of(known) == path), None)


def build(kind: Kind, base: type[S], plugin: str | S | type[S], settings: Mapping[str, Any]) -> S:
    """A plug-in from its name, its class or an object, with `settings` on top."""
    if isinstance(plugin, base):
        chosen = plugin.model_dump(exclude_unset=True)
        return plugin.parse(plugin.translated(settings, chosen), kind)
    found = (subclass(base, plugin) or find(kind, plugin)) if isinstance(plugin, str) else plugin
    if not (isinstance(found, type) and issubclass(found, base)):
        raise SelfplayError(
            f"{plugin!r} is no {kind}: it must derive from selfplay.{base.__name__}"
        )
    missing = sorted(found.__abstractmethods__)
    if missing:
        raise SelfplayError(f"the {kind} {path_of(found)} must define {', '.join(missing)}")
    named = _ALIAS_SETTINGS.get(kind, {}).get(plain(plugin)) if isinstance(plugin, str) else None
    return found.parse(named | found.spelled(settings) if named else settings, kind)


class Named(str):
    """A name in the settings. If the user gave an object instead, that comes along as `target`."""

    target: Any = None

    @staticmethod
    def of(given: Any) -> "Named":
        if isinstance(given, Named):
            return given
        if isinstance(given, str | PathLike):
            return Named(fspath(given))
        is_player = hasattr(given, "begin")
        if not (is_player or callable(given) or is_from_openspiel(given)):
            raise ValueError(f"{given!r} is neither a name, a function nor a player")
        named = Named(given.name if is_player and not callable(given) else path_of(given))
        named.target = given
        return named


def is_from_openspiel(given: Any) -> bool:
    """Whether it is one of that library's policies or bots."""
    return hasattr(given, "action_probabilities") or hasattr(given, "restart_at")


#: As a setting: a name or a path, or from Python the thing itself. It is stored as text.
Reference = Annotated[Any, PlainValidator(Named.of), PlainSerializer(str, when_used="json")]
