"""What a search expects after each move at the root."""

from dataclasses import dataclass

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.turns import CHANCE
from selfplay.search.tree import NO_NODE, Trees


@dataclass(frozen=True)
class Line:
    """One legal move at the root."""

    moves: tuple[int, ...]  # the principal variation from this move on, chance's moves included
    visits: int
    share: float  # in the search's policy
    prior: float
    value: float | None  # for the mover, in the game's units; None if it was never tried
    proven: bool  # whether that value is exact

    @property
    def action(self) -> int:
        return self.moves[0]


def lines_of(trees: Trees, root: int, chosen: int, policy: Array) -> list[Line]:
    """The `chosen` action's line first, and then the others by their shares in `policy`."""
    node = trees.nodes[root]
    lines = []
    for index in range(node["first"], node["last"]):
        edge = trees.edges[index]
        tried = edge["child"] != NO_NODE
        line = Line(
            moves=_variation(trees, index),
            visits=int(edge["visits"]),
            share=float(policy[edge["action"]]),
            prior=abs(float(edge["prior"])),
            value=float(trees.q_values[index, node["turn"]]) if tried else None,
            proven=bool(tried and trees.nodes[edge["child"]]["solved"]),
        )
        lines.append(line)
    return sorted(lines, key=lambda line: (line.action != chosen, -line.share, -line.visits))


def _variation(trees: Trees, first_edge: int) -> tuple[int, ...]:
    moves = []
    index: int | None = first_edge
    while index is not None:
        edge = trees.edges[index]
        moves.append(int(edge["action"]))
        index = None if edge["child"] == NO_NODE else _expected_edge(trees, edge["child"])
    return tuple(moves)


def _expected_edge(trees: Trees, at: int) -> int | None:
    """The edge that proves a solved node, and otherwise the most visited; None at a leaf."""
    node = trees.nodes[at]
    own = np.arange(node["first"], node["last"])
    tried = own[trees.edges["child"][own] != NO_NODE]
    if not len(tried):
        return None
    visits = trees.edges["visits"][tried]
    if node["turn"] == CHANCE:
        return int(tried[visits.argmax()])
    q_values = trees.q_values[tried, node["turn"]]
    if node["solved"]:
        exact = trees.nodes["solved"][trees.edges["child"][tried]] > 0
        return int(tried[np.where(exact, q_values, -np.inf).argmax()])
    return int(tried[np.where(visits == visits.max(), q_values, -np.inf).argmax()])
