"""The text of `selfplay list`."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from selfplay.adapters.adapt import LIBRARIES, Adapter
from selfplay.adapters.make import make_task
from selfplay.base import registry
from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.settings import Settings, settings_model
from selfplay.cli.printing import table
from selfplay.methods.agent import Agent
from selfplay.rules.python_game import Rules

KINDS: tuple[registry.Kind, ...] = get_args(registry.Kind)
#: Where a kind's settings go, if not under its own name.
SECTIONS = {"extension": "agent.extensions.{name}", "solver": "scheme.meta_solver_settings"}


def everything() -> str:
    rows = []
    for kind in filter(registry.installed, KINDS):
        rows.append([f"{kind.capitalize()}s", ""])
        rows += [
            [f"  {name}", _summary(registry.find(kind, name))] for name in registry.installed(kind)
        ]
        rows.append(["", ""])
    return (
        f"{table(rows, '<')}\nA game may also be pettingzoo:NAME, openspiel:NAME, gym:ID or "
        "lib:PATH, and anything module:Name.\n`selfplay list NAME` shows the settings of one."
    )


def settings_of(name: str, game: str | None) -> str:
    """A plug-in's settings and an agent's presets, with the defaults for `game` if it is given."""
    kind, name = _kind_and_name(name)
    found = Adapter if name.partition(":")[0] in LIBRARIES else registry.find(kind, name)
    is_class = isinstance(found, type) and not issubclass(found, Rules)
    model = found if is_class else settings_model(found)
    if not issubclass(model, Settings):
        raise SelfplayError(f"{name} declares no settings")
    plugin = model.model_construct()
    if game and hasattr(plugin, "tuned"):
        plugin = plugin.tuned(make_task(game))

    prefix = "" if ":" in name else SECTIONS.get(kind, kind).format(name=name) + "."
    parts = [_summary(found)]
    if isinstance(plugin, Agent) and plugin.presets:
        parts.append(_presets(plugin))
    parts.append(table([["setting", "default", ""], *_rows(plugin, prefix)], "<"))
    if hasattr(plugin, "tuned") and not game:
        parts.append("Defaults adapt to the game: add --game to see them.")
    return "\n\n".join(parts)


def _kind_and_name(given: str) -> tuple[registry.Kind, str]:
    for kind in KINDS:
        with suppress(SelfplayError):
            return kind, registry.canonical(kind, given)
    names = [name for kind in KINDS for name in registry.installed(kind)]
    raise SelfplayError(unknown("name", given, names))


def _presets(agent: Agent) -> str:
    rows = []
    for preset in agent.presets:
        mark = "*" if preset.name == agent.preset else " "
        rows.append([f"{mark} {preset.name}", preset.reason])
    chosen = "; * is this game's" if agent.preset else ""
    return f"Presets (--preset NAME picks one{chosen}):\n{table(rows, '<')}"


def _summary(plugin: type) -> str:
    return (inspect.getdoc(plugin) or "").partition("\n")[0]


def _rows(settings: Settings, prefix: str) -> Iterator[list[str]]:
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name, "required")
        if isinstance(value, Settings):
            yield from _rows(value, f"{prefix}{name}.")
        else:
            shown = f"{value:.4g}" if isinstance(value, float) else str(value)
            yield [prefix + name, shown, field.description or ""]
