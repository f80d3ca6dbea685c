"""Shared by the rules of board games, whose observations are planes laid end to end."""

from selfplay.base.arrays import Array


def fill_plane(out: Array, plane: int, cells: int, value: float = 1.0) -> None:
    # A loop, because numba takes much longer to compile an assignment to a slice.
    for cell in range(cells):
        out[plane * cells + cell] = value
