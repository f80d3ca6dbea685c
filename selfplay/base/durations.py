"""Lengths of time as people write them."""

import re
from typing import Any

NAMES = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86_400: "d day days",
}
SECONDS = {name: size for size, names in NAMES.items() for name in names.split()}
NEXT_SMALLER = {60: 1, 3600: 60, 86_400: 3600}
NUMBER_AND_UNIT = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)(?:\s|, |and )*")
CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")  # with days, as in SLURM


def seconds(given: Any) -> Any:
    """Of 90, "90s", "5 minutes", "1h30" or "01:30:00". What is not text is passed on."""
    if not isinstance(given, str):
        return given
    text = given.strip().lower().replace("_", "")
    if clock := CLOCK.fullmatch(text):
        parts = zip(clock.groups("0"), sorted(NAMES, reverse=True), strict=True)
        return sum(float(number) * size for number, size in parts)
    if re.fullmatch(r"\d+:\d\d", text):
        first, second = text.split(":")
        raise ValueError(f"'{given}' could be {first}h{second}m or {first}m{second}s; write one")
    total = 0.0
    bare: int | None = 1  # the unit of a number that has none
    for number, unit in NUMBER_AND_UNIT.findall(text):
        size = SECONDS.get(unit) if unit else bare
        if size is None:
            break
        total += float(number) * size
        bare = NEXT_SMALLER.get(size) if unit else None
    else:
        if text and not NUMBER_AND_UNIT.sub("", text):
            return total
    raise ValueError(f"'{given}' is no duration; write it like 90s, 5m or 1h30m")
