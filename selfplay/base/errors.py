"""The error for a user's mistake, which the command line shows without a traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any

#: What Stable-Baselines3 and CleanRL call some settings.
OTHER_NAMES = {
    "gamma": "discount",
    "ent_coef": "entropy_weight",
    "vf_coef": "value_weight",
    "max_grad_norm": "gradient_clip",
    "buffer_size": "memory",
    "n_steps": "horizon",
    "clip_range": "clip",
}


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


def _abbreviates(typed: str, name: str) -> bool:
    """As `lr` does `learning_rate`, or as another library calls it."""
    initials = "".join(word[:1] for word in name.split("_"))
    return (len(typed) > 1 and typed == initials) or OTHER_NAMES.get(typed) == name


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and suggest what was meant."""
    choices = sorted(known)
    typed = str(name).lower()
    close = [choice for choice in choices if _abbreviates(typed, choice)]
    close = close or get_close_matches(typed, choices, n=1)
    close = close or [choice for choice in choices if typed in choice.lower().split("_")]
    if close:
        return f"unknown {kind} '{name}'; did you mean '{close[0]}'?"
    if not choices:
        return f"unknown {kind} '{name}'; there are none"
    listed = choices if len(choices) <= 40 else [*choices[:40], "..."]
    return f"unknown {kind} '{name}'; choose from {', '.join(listed)}"
