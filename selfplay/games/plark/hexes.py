"""A map of hexagons. Row 0 is the northmost, and odd columns lie half a cell further south.

Both functions take numbers or arrays, and may be compiled.
"""

from typing import Any

import numpy as np

DIRECTIONS = ("N", "NE", "SE", "S", "SW", "NW")
NORTH, SOUTH = 0, 3
EASTWARDS = np.array([0, 1, 1, 0, -1, -1])
SOUTHWARDS = np.array([-2, -1, 1, 2, 1, -1])  # in half cells


def neighbour(column: Any, row: Any, direction: Any) -> tuple[Any, Any]:
    """The next cell that way, which may be off the map."""
    return column + EASTWARDS[direction], row + (column % 2 + SOUTHWARDS[direction]) // 2


def distance(column: Any, row: Any, other_column: Any, other_row: Any) -> Any:
    across = np.abs(column - other_column)
    halves = np.abs(2 * (row - other_row) + column % 2 - other_column % 2)
    # Each step across also covers half a cell north or south.
    return across + np.maximum(halves - across, 0) // 2
