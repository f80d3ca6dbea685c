"""The error for a user's mistake, which the command line shows without a traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class SelfplayError(ValueError):
    """Something the caller can put right; the message names the cause."""


class EnvironmentFailure(SelfplayError):
    """A game broke, or broke its contract, while it was being played."""


class DamagedFile(SelfplayError):
    """A stored file is missing, cut short or something else altogether."""


def their_trace(error: BaseException) -> str:
    """The traceback, from where it enters the user's code."""
    frames = error.__traceback__
    while frames and frames.tb_next and _is_ours(frames.tb_frame.f_globals.get("__name__", "")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in ("selfplay", "contextlib")


def required(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SelfplayError(f'{error}; install it with: pip install ".[{extra}]"') from error


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and suggest what was meant."""
    choices = sorted(known)
    if close := get_close_matches(str(name).lower(), choices, n=1):
        return f"unknown {kind} '{name}'; did you mean '{close[0]}'?"
    if not choices:
        return f"unknown {kind} '{name}'; there are none"
    listed = choices if len(choices) <= 40 else [*choices[:40], "..."]
    return f"unknown {kind} '{name}'; choose from {', '.join(listed)}"
