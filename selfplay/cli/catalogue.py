"""The text of `selfplay list`."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from selfplay.adapters.adapt import LIBRARIES, Adapter
from selfplay.adapters.make import make_task
from selfplay.base import registry
from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.settings import Settings
from selfplay.cli.printing import table
from selfplay.evaluation.solvers import settings_model

KINDS: tuple[registry.Kind, ...] = get_args(registry.Kind)


def everything() -> str:
    rows = []
    for kind in filter(registry.installed, KINDS):
        rows.append([f"{kind.capitalize()}s", ""])
        rows += [
            [f"  {name}", _summary(registry.find(kind, name))] for name in registry.installed(kind)
        ]
        rows.append(["", ""])
    return (
        f"{table(rows, '<')}\nA game may also be pettingzoo:NAME, openspiel:NAME or gym:ID, and "
        "anything module:Name.\n`selfplay list NAME` shows the settings of one."
    )


def settings_of(name: str, game: str | None) -> str:
    for kind in KINDS:
        with suppress(SelfplayError):
            name = registry.canonical(kind, name)
            break
    else:
        raise SelfplayError(
            unknown("name", name, [n for k in KINDS for n in registry.installed(k)])
        )
    found = Adapter if name.partition(":")[0] in LIBRARIES else registry.find(kind, name)
    model = found if isinstance(found, type) else settings_model(found)
    if not issubclass(model, Settings):
        raise SelfplayError(f"{name} declares no settings")
    plugin = model.model_construct()
    tunable = hasattr(plugin, "tuned")
    if game and hasattr(plugin, "tuned"):
        plugin = plugin.tuned(make_task(game))
    sections = {"extension": f"agent.extensions.{name}", "solver": "scheme.meta_solver_settings"}
    prefix = "" if ":" in name else f"{sections.get(kind, kind)}."
    rows = [["setting", "default", ""], *_rows(plugin, prefix)]
    hint = "\n\nDefaults adapt to the game: add --game to see them." * (tunable and not game)
    return f"{_summary(found)}\n\n{table(rows, '<')}{hint}"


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
