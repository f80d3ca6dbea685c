"""Search trees in preallocated arrays, and the compiled steps that grow them.

The kernels never call a game, so one cached copy serves every task. Values are kept for each seat,
in the game's units; a node judges its edges by the value of the seat that moves there.
"""

from typing import NamedTuple

import numpy as np

from selfplay.base.arrays import Array, kernel, step
from selfplay.rules.turns import CHANCE, OVER, TRUNCATED, out_of_time

ROOT = 0  # no edge leads to it, so as a child this means "none yet"

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("edge", np.int32),  # the edge that leads here
        ("first", np.int32),  # its own edges, one for each legal move, are first to last - 1
        ("last", np.int32),
        ("state", np.int32),  # the row of its position, among the search's states
        ("visits", np.float32),
        ("total", np.float32),  # of the mover's values over those visits
        ("turn", np.int16),
        ("solved", np.int16),  # whether its value is exact
    ]
)
EDGE = np.dtype(
    [("action", np.int32), ("child", np.int32), ("prior", np.float32), ("visits", np.float32)]
)


class Trees(NamedTuple):
    """One tree for each position in a batch. Simulation k adds node k, unless it ends earlier.

    The trees share one list of edges, and their nodes k lie side by side, so that a simulation
    writes to memory in order.
    """

    nodes: Array  # NODE [nodes, trees]
    edges: Array  # EDGE [edges]
    q_values: Array  # [edges, seats]: mean return after the edge; exact once it is solved
    rewards: Array  # [nodes, trees, seats]: paid on the way into the node
    values: Array  # [nodes, trees, seats]: the evaluator's estimate; exact once the node is solved
    edge_count: Array  # [1]: those in use
    leaves: Array  # [trees]: the node at which the current simulation's walk ended
    depths: Array  # [trees]: the steps from the root to there, not counting chance's moves

    @staticmethod
    def allocate(trees: int, nodes: int, width: int, seats: int) -> "Trees":
        """`width` is the most edges that a node can have."""
        return Trees(
            nodes=np.empty((nodes, trees), NODE),
            edges=np.empty(nodes * trees * width, EDGE),
            q_values=np.empty((nodes * trees * width, seats), np.float32),
            rewards=np.empty((nodes, trees, seats), np.float32),
            values=np.empty((nodes, trees, seats), np.float32),
            edge_count=np.zeros(1, np.int32),
            leaves=np.zeros(trees, np.int32),
            depths=np.zeros(trees, np.int32),
        )

    @staticmethod
    def node_bytes(width: int, seats: int) -> int:
        per_seat = np.float32().itemsize * seats
        return NODE.itemsize + 2 * per_seat + width * (EDGE.itemsize + per_seat)


@kernel
def expand(
    trees: Trees,
    new: int,
    growing: Array,
    first_state: int,
    turns: Array,
    rewards: Array,
    priors: Array,
    values: Array,
    steps_left: int,
) -> None:
    """Fill in node `new` of the trees `growing` [n], whose states lie from `first_state` on.

    `turns` [n] and `rewards` [n, seats] come from the move into the node. `priors` [m, width],
    zero for illegal moves, and `values` [m, seats] have a row for each game that is not over.

    `steps_left` is the time from the roots to the game's limit. A truncated node gets no edges,
    and stays unsolved: its value is the evaluator's estimate of what would have followed.
    """
    nodes, edges, q_values = trees.nodes, trees.edges, trees.q_values
    seats = q_values.shape[1]
    evaluated = 0
    index = trees.edge_count[0]
    for row in range(len(growing)):
        tree = growing[row]
        node = nodes[new, tree]
        node["state"] = first_state + row
        turn = TRUNCATED if out_of_time(turns[row], trees.depths[tree], steps_left) else turns[row]
        node["turn"] = turn
        node["solved"] = turn == OVER
        node["visits"] = 1
        for seat in range(seats):
            trees.rewards[new, tree, seat] = rewards[row, seat]
            trees.values[new, tree, seat] = 0

        node["first"] = index
        if turn != OVER:
            for seat in range(seats):
                trees.values[new, tree, seat] = values[evaluated, seat]
            for action in range(priors.shape[1]):
                if priors[evaluated, action] > 0 and turn != TRUNCATED:
                    _add_edge(edges, q_values, index, action, priors[evaluated, action])
                    index += 1
            evaluated += 1
        node["last"] = index
        node["total"] = trees.values[new, tree, max(turns[row], 0)]
    trees.edge_count[0] = index


@step
def _add_edge(edges: Array, q_values: Array, index: int, action: int, prior: float) -> None:
    edge = edges[index]
    edge["action"] = action
    edge["prior"] = prior
    edge["child"] = ROOT
    edge["visits"] = 0
    for seat in range(q_values.shape[1]):
        q_values[index, seat] = 0


@kernel
def back_up(trees: Trees, new: int, discount: float, solve: bool, win_draw_loss: bool) -> None:
    """Average each leaf's value into the edges above it. With `solve`, pass proofs up too."""
    nodes, edges, q_values, rewards = trees.nodes, trees.edges, trees.q_values, trees.rewards
    returns = np.empty(q_values.shape[1], np.float32)  # of each seat, from the node in hand on
    for tree in range(len(trees.leaves)):
        leaf = trees.leaves[tree]
        for seat in range(len(returns)):
            returns[seat] = trees.values[leaf, tree, seat]
        at = leaf
        while at != ROOT:
            index = nodes[at, tree]["edge"]
            edges[index]["visits"] += np.float32(1)
            share = np.float32(1) / edges[index]["visits"]
            for seat in range(len(returns)):
                returns[seat] = rewards[at, tree, seat] + np.float32(discount) * returns[seat]
                q_values[index, seat] += share * (returns[seat] - q_values[index, seat])
            at = nodes[at, tree]["parent"]
            parent = nodes[at, tree]
            parent["visits"] += np.float32(1)
            parent["total"] += returns[max(parent["turn"], 0)]
        if solve and leaf == new and nodes[leaf, tree]["solved"]:
            _prove(trees, tree, leaf, discount, win_draw_loss)


@step
def _prove(trees: Trees, tree: int, at: int, discount: float, win_draw_loss: bool) -> None:
    """MCTS-Solver: pass a solved node's value up, for as long as it solves the parent too."""
    nodes = trees.nodes[:, tree]
    edges = trees.edges
    q_values = trees.q_values
    values = trees.values[:, tree]
    seats = q_values.shape[1]
    while at != ROOT:
        best = nodes[at]["edge"]
        for seat in range(seats):
            q_values[best, seat] = trees.rewards[at, tree, seat] + discount * values[at, seat]
        at = nodes[at]["parent"]
        node = nodes[at]
        mover = node["turn"]
        if mover == CHANCE:  # an expected win is no certain one, so proofs stop at chance
            return
        # Nothing beats a win. Any other result stands only once every move is solved.
        if not (win_draw_loss and q_values[best, mover] > 0):
            for index in range(node["first"], node["last"]):
                child = edges[index]["child"]
                if child == ROOT or not nodes[child]["solved"]:
                    return
                if q_values[index, mover] > q_values[best, mover]:
                    best = index
        node["solved"] = True
        for seat in range(seats):
            values[at, seat] = q_values[best, seat]


@kernel
def root_edges(trees: Trees, width: int) -> tuple[Array, Array, Array]:
    """By action: visits [trees, width], Q-values [trees, width, seats], and which are exact."""
    count = len(trees.leaves)
    seats = trees.q_values.shape[1]
    visits = np.zeros((count, width), np.float32)
    q_values = np.zeros((count, width, seats), np.float32)
    solved = np.zeros((count, width), np.bool_)
    for tree in range(count):
        root = trees.nodes[ROOT, tree]
        for index in range(root["first"], root["last"]):
            edge = trees.edges[index]
            action = edge["action"]
            visits[tree, action] = edge["visits"]
            if edge["child"] != ROOT:
                solved[tree, action] = trees.nodes[edge["child"], tree]["solved"] > 0
            for seat in range(seats):
                q_values[tree, action, seat] = trees.q_values[index, seat]
    return visits, q_values, solved
