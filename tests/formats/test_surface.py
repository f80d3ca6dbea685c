"""Programs written against an earlier release keep working. Never rewrite `surface-N.json`."""

import json
import runpy
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from selfplay.base import registry

FORMATS = Path(__file__).parent
TODAY = runpy.run_path(str(FORMATS / "surface.py"))


@pytest.fixture(params=sorted(FORMATS.glob("surface-*.json")), ids=lambda file: file.stem)
def released(request):
    return json.loads(request.param.read_text("utf-8"))


def broken_calls(before, now):
    """The arguments that an old call can no longer give in the same way, or now lacks."""
    by_name = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    broken = []
    for place, (name, kind, default) in enumerate(before):
        if name not in by_name:
            broken.append(name)
            continue
        new_place, new_kind, new_default = by_name.pop(name)
        moved = kind.startswith("POSITIONAL") and (new_place, new_kind) != (place, kind)
        if moved or default not in ("required", new_default):
            broken.append(name)
    for name, (_, kind, default) in by_name.items():
        if default == "required" and not kind.startswith("VAR"):
            broken.append(name)
    return broken


def test_the_comparison_notices_each_kind_of_break():
    before = TODAY["arguments"](lambda game, seed=0: None)
    changes = {
        lambda game, seed=0, more=1: None: [],
        lambda game: None: ["seed"],
        lambda game, seed=1: None: ["seed"],
        lambda game, more=1, seed=0: None: ["seed"],
        lambda game, seed=0, *, more: None: ["more"],
    }
    for function, broken in changes.items():
        assert broken_calls(before, TODAY["arguments"](function)) == broken


def test_every_public_name_keeps_its_members_and_arguments(released):
    for path, before in released["names"].items():
        now = TODAY["described"](resolve_name(path))
        assert not broken_calls(before.get("arguments", []), now.get("arguments", [])), path
        for name, arguments in before.get("members", {}).items():
            assert name in now["members"], path
            assert not broken_calls(arguments or [], now["members"][name] or []), (path, name)


def test_every_plugin_keeps_its_name_its_path_and_its_settings(released):
    today = TODAY["plugins"]()
    for key, before in released["plugins"].items():
        kinds, _, name = key.partition(":")
        # A run stores this name, and would not resume under another.
        assert registry.name_of(kinds[:-1], resolve_name(before["path"])) == name
        assert set(before["settings"]) <= set(today[key]["settings"]), key


def test_every_command_keeps_its_flags(released):
    today = TODAY["flags"]()
    for command, flags in released["flags"].items():
        assert set(flags) <= set(today[command]), command


def test_every_old_import_still_works(released):
    for module, names in released["imports"].items():
        import_module(module)
        for name in names:
            exec(f"from {module} import {name}", {})
