"""The error for a user's mistake, which the command line shows without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class SelfplayError(ValueError):
    """Something the caller can put right; the message names the cause."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and suggest what was meant."""
    choices = sorted(known)
    if close := get_close_matches(str(name).lower(), choices, n=1):
        return f"unknown {kind} '{name}'; did you mean '{close[0]}'?"
    return f"unknown {kind} '{name}'; " + (
        f"choose from {', '.join(choices)}" if choices else "there are none to choose from"
    )
