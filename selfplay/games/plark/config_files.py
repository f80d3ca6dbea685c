"""Reads the JSON files in which Plark describes a game.

Keys that are `Any` here say how Plark draws a game or who plays it. They are accepted and unused.
"""

import json
from pathlib import Path
from typing import Any

from selfplay.base import registry
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings

MAX_BYTES = 100_000
ROWS_BEHIND_THE_PANTHER = 5  # counting its own, where a file gives it no start


class _Map(Settings):
    map_width: int = 10
    map_height: int = 10
    maximum_turns: int | None = None
    max_illegal_moves_per_turn: int | None = None
    driving_agent: Any = None


class _Craft(Settings):
    move_limit: int | None = None
    start_col: int | None = None
    start_row: int | None = None
    agent_filepath: Any = None
    agent_name: Any = None
    render_height: Any = None
    render_width: Any = None

    def start(self, column: int, row: int) -> tuple[int, int]:
        """Its own, or else the one that is given."""
        return (
            column if self.start_col is None else self.start_col,
            row if self.start_row is None else self.start_row,
        )


class _Pelican(_Craft):
    madman_range: int | None = None
    default_torps: int | None = None
    default_sonobuoys: int | None = None


class _Torpedo(Settings):
    speed: tuple[int, ...] = (2, 1)
    turn_limit: int = 2
    hunt: bool = True
    search_range: int | None = None


class _Sonobuoy(Settings):
    active_range: int | None = None
    display_range: Any = None


class _Rules(Settings):
    bingo_limit: int | None = None
    winchester_rule: bool | None = None
    escape_rule: bool | None = None
    panther: _Craft = _Craft()
    pelican: _Pelican = _Pelican()
    torpedo: _Torpedo = _Torpedo()
    sonobuoy: _Sonobuoy = _Sonobuoy()


class _File(Settings):
    game_settings: _Map
    game_rules: _Rules
    render_settings: Any = None


def read_config(source: Any) -> dict[str, Any]:
    """The settings of our `Plark` that the file at `source` gives."""
    path = Path(str(source)).expanduser()
    if registry.is_reading_a_file():
        raise SelfplayError("a stored game holds its own settings, and may not name a file")
    if not path.is_file():
        raise SelfplayError(f"there is no file {path}; Plark's own games are also game.preset")
    if path.stat().st_size > MAX_BYTES:
        raise SelfplayError(f"{path} is over {MAX_BYTES:,} bytes, too large for a game of Plark")
    try:
        file = _File.parse(json.loads(path.read_bytes()), "")
    except (ValueError, RecursionError) as error:
        raise SelfplayError(f"cannot read {path} as a game of Plark: {error}") from None
    return {name: value for name, value in _settings(file).items() if value is not None}


def _settings(file: _File) -> dict[str, Any]:
    area = file.game_settings
    rules = file.game_rules
    torpedo = rules.torpedo
    speeds = torpedo.speed[: torpedo.turn_limit]
    middle = area.map_width // 2
    return {
        "width": area.map_width,
        "height": area.map_height,
        # Plark only displays `maximum_turns`.
        "max_turns": area.maximum_turns if rules.bingo_limit is None else rules.bingo_limit,
        "max_illegal_moves_per_turn": area.max_illegal_moves_per_turn,
        "escape_rule": rules.escape_rule,
        "winchester_rule": rules.winchester_rule,
        "pelican_moves": rules.pelican.move_limit,
        "panther_moves": rules.panther.move_limit,
        "pelican_start": rules.pelican.start(middle, 0),
        "panther_start": rules.panther.start(middle, area.map_height - ROWS_BEHIND_THE_PANTHER),
        "detector_range": rules.pelican.madman_range,
        "buoys": rules.pelican.default_sonobuoys,
        "buoy_range": rules.sonobuoy.active_range,
        "torpedoes": rules.pelican.default_torps,
        "torpedo_speeds": speeds if torpedo.hunt else (0,) * len(speeds),
        "torpedo_life": torpedo.turn_limit,
        "torpedo_range": torpedo.search_range,
    }
