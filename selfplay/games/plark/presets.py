"""The settings of the games that come with Plark (montvieux/plark_ai_public), by their names."""

from typing import Any

from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.registry import plain

COLUMNS = (
    "panther_moves", "pelican_moves", "buoys", "buoy_range", "torpedo_speeds", "torpedo_range",
)  # fmt: skip
#: By the side of the map and the name: the Panther's first row, and then the `COLUMNS`.
PRESETS: dict[tuple[int, str], tuple[Any, ...]] = {
    (10, "balanced"): (9, 1, 10, 10, 1, (2, 1), 2),
    (10, "balanced_panther_multi_move"): (9, 5, 10, 10, 1, (2, 1), 2),
    (10, "panther_very_easy"): (9, 1, 5, 5, 1, (0, 0), 0),
    (10, "panther_easy"): (9, 1, 5, 5, 1, (1, 1), 2),
    (10, "panther_medium"): (9, 1, 15, 5, 2, (2, 1), 2),
    (10, "panther_hard"): (9, 1, 10, 3, 2, (3, 2), 3),
    (10, "panther_impossible"): (9, 1, 20, 5, 4, (3, 2), 4),
    (10, "pelican_very_easy"): (9, 1, 15, 5, 3, (3, 2), 3),
    (10, "pelican_easy"): (9, 1, 15, 5, 3, (2, 2), 2),
    (10, "pelican_medium"): (5, 1, 10, 3, 2, (2, 1), 2),
    (10, "pelican_hard"): (5, 1, 10, 3, 2, (1, 1), 2),
    (20, "balanced"): (15, 1, 10, 10, 1, (2, 1), 2),
    (20, "panther_very_easy"): (15, 1, 5, 5, 1, (0, 0), 0),
    (20, "panther_easy"): (15, 1, 5, 5, 2, (1, 1), 1),
    (20, "panther_medium"): (15, 1, 10, 5, 4, (2, 1), 2),
    (20, "panther_hard"): (15, 1, 10, 3, 3, (3, 2), 3),
    (20, "panther_impossible"): (15, 1, 20, 5, 4, (3, 2), 4),
    (30, "balanced"): (25, 1, 20, 10, 4, (3, 2), 4),
    (30, "panther_very_easy"): (25, 1, 5, 5, 1, (0, 0), 0),
    (30, "panther_easy"): (25, 1, 5, 5, 2, (1, 1), 1),
    (30, "panther_medium"): (25, 1, 10, 5, 4, (2, 1), 2),
    (30, "panther_hard"): (25, 1, 10, 3, 3, (3, 2), 3),
    (30, "panther_impossible"): (25, 1, 20, 5, 4, (3, 2), 4),
}
USUAL_SIDE = 10


def preset_settings(given: Any) -> dict[str, Any]:
    """`given` is such as `20x20/balanced`. The usual size may be left out."""
    names = {f"{side}x{side}/{name}": (side, name) for side, name in PRESETS}
    names |= {name: (side, name) for side, name in PRESETS if side == USUAL_SIDE}
    typed = plain(str(given).lower().removesuffix(".json"))
    typed = typed.replace("imposible", "impossible")  # as Plark's files spell it
    found = [key for name, key in names.items() if plain(name) == typed]
    if not found:
        raise SelfplayError(unknown("preset", given, names))
    side, _ = found[0]
    panther_row, *values = PRESETS[found[0]]
    return dict(zip(COLUMNS, values, strict=True)) | {
        "width": side,
        "height": side,
        "detector_range": 0,
        "pelican_start": (side // 2, 0),
        "panther_start": (side // 2, panther_row),
    }
