"""Finds games, agents and schemes by name, through entry points or `module:Name`."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, TypeVar

from selfplay.errors import SelfplayError, unknown
from selfplay.settings import Settings, merge

Kind = Literal["game", "agent", "scheme"]
S = TypeVar("S", bound=Settings)

# Regym's spellings, and other names people use; keys are in the form that `_plain` gives.
_SPELLINGS: dict[Kind, dict[str, str]] = {
    "game": {
        "connect4v0": "connect4",
        "connectfour": "connect4",
        "rockpaperscissors": "rps",
        "rockpaperscissorsv0": "rps",
        "kuhnpoker": "kuhn",
        "leducpoker": "leduc",
    },
    "agent": {"deepqlearning": "dqn", "expertiteration": "exit"},
    "scheme": {
        "naiveselfplay": "naive",
        "fullhistoryselfplay": "full-history",
        "halfhistoryselfplay": "half-history",
        "lastquarterhistoryselfplay": "last-quarter-history",
    },
}


@cache
def installed(kind: Kind) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"selfplay.{kind}s")}


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _names(kind: Kind) -> dict[str, str]:
    return _SPELLINGS[kind] | {_plain(name): name for name in installed(kind)}


def canonical(kind: Kind, name: str) -> str:
    """The listed name for any accepted spelling; `module:Name` stays as it is."""
    if ":" in name:
        return name
    if found := _names(kind).get(_plain(name)):
        return found
    raise SelfplayError(unknown(kind, name, installed(kind)))


def by_prefix(kind: Kind, label: str) -> str:
    """The type that an experiment's entry starts with: `ppo_small` is a `ppo`."""
    names = _names(kind)
    prefixes = [prefix for prefix in names if _plain(label).startswith(prefix)]
    return names[max(prefixes, key=len)] if prefixes and ":" not in label else label


def name_of(kind: Kind, plugin: object) -> str:
    path = f"{type(plugin).__module__}:{type(plugin).__qualname__}"
    return next((name for name, point in installed(kind).items() if point.value == path), path)


def find(kind: Kind, name: str) -> Any:
    """Import the class behind a name."""
    name = canonical(kind, name)
    try:
        return (installed(kind).get(name) or EntryPoint(name, name, kind)).load()
    except (ImportError, AttributeError, ValueError) as error:
        raise SelfplayError(f"cannot load the {kind} '{name}': {error}") from error


def build(kind: Kind, base: type[S], plugin: str | S, settings: Mapping[str, Any]) -> S:
    """A plug-in from its name, or from an object, with `settings` on top."""
    if isinstance(plugin, base):
        return plugin.parse(merge(plugin.given(), plugin.spelled(settings)), kind)
    found = find(kind, plugin) if isinstance(plugin, str) else plugin
    if not (isinstance(found, type) and issubclass(found, base)):
        raise SelfplayError(
            f"{plugin!r} is no {kind}: it must derive from selfplay.{base.__name__}"
        )
    return found.parse(settings, kind)
