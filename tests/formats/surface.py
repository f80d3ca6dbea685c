"""Describes what programs can rely on. Run it at each release, to write `surface-N.json`.

A later release may add to that description, and may take nothing away.
"""

import ast
import inspect
import json
import sys
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import pydantic

import selfplay
from selfplay import regym
from selfplay.cli import main

ROOT = Path(__file__).parents[2]
#: Users start from copies of the files in these folders.
COPIED = ("experiments", "selfplay/games", "schemes")
KINDS = ("games", "agents", "schemes", "solvers", "players", "extensions")
#: Classes that users meet only as results, by the module that held them in the first release.
RESULTS = {
    "evaluation.matches": "Match",
    "evaluation.ratings": "Ranking",
    "evaluation.exploitability": "Exploitability",
    "episodes": "Episodes",
    "experiment": "Experiment",
    "menagerie": "Menagerie",
    "players.seated": "Seated",
    "thresholds": "Reached",
    "training.context": "Context",
    "training.plan": "Options",
}


def arguments(function):
    """Each one's name, its kind and, where that is a plain value, its default."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if default is parameter.empty:
            default = "required"
        elif not isinstance(default, int | float | str | None):
            default = "optional"
        described.append([parameter.name, parameter.kind.name, default])
    return described


def members(cls):
    """Public attributes, each with its arguments if it is a method."""
    names = set(dir(cls)) | set(getattr(cls, "__dataclass_fields__", ()))
    names -= {*dir(pydantic.BaseModel), *dir(tuple), *dir(ValueError)}
    names |= set(getattr(cls, "model_fields", ()))
    found = {name: getattr(cls, name, None) for name in sorted(names) if name[0] != "_"}
    return {name: arguments(at) if inspect.isfunction(at) else None for name, at in found.items()}


def described(thing):
    if inspect.isfunction(thing):
        return {"arguments": arguments(thing)}
    if not inspect.isclass(thing):
        return {}
    if hasattr(thing, "__dataclass_fields__"):
        return {"arguments": arguments(thing), "members": members(thing)}
    return {"members": members(thing)}


def names():
    found = {f"selfplay:{name}": getattr(selfplay, name) for name in selfplay.__all__}
    found |= {f"selfplay.regym:{name}": getattr(regym, name) for name in regym.__all__}
    for module, name in RESULTS.items():
        found[f"selfplay.{module}:{name}"] = getattr(import_module(f"selfplay.{module}"), name)
    return {path: described(thing) for path, thing in found.items()}


def plugins():
    """By entry point: where it is defined, and its settings under all their spellings."""
    found = {}
    for kind in KINDS:
        for point in entry_points(group=f"selfplay.{kind}"):
            plugin = point.load()
            settings = [*getattr(plugin, "model_fields", ()), *getattr(plugin, "spellings", ())]
            found[f"{kind}:{point.name}"] = {"path": point.value, "settings": settings}
    return found


def flags():
    return {
        name: [flag for option in command.params for flag in option.opts + option.secondary_opts]
        for name, command in main.commands.items()
    }


def imports():
    """Every module, with the names that the files which users copy take from it."""
    found = {}
    for folder in ("selfplay", "algorithms", "schemes"):
        for file in sorted((ROOT / folder).rglob("[!_]*.py")):
            parts = file.relative_to(ROOT).with_suffix("").parts
            found["selfplay." + ".".join(parts).removeprefix("selfplay.")] = set()
    for folder in COPIED:
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("selfplay"):
                    found.setdefault(node.module, set()).update(alias.name for alias in node.names)
    return {module: sorted(taken) for module, taken in found.items()}


def write(path):
    """One entry a line, so that two releases can be compared with diff."""
    sections = []
    for section in names, plugins, flags, imports:
        entries = [f"{json.dumps(key)}: {json.dumps(entry)}" for key, entry in section().items()]
        sections.append(f'"{section.__name__}": {{\n' + ",\n".join(entries) + "\n}")
    with Path(path).open("x", encoding="utf-8") as file:
        file.write("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    write(sys.argv[1])
