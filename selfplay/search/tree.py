"""Search trees in flat arrays, and the compiled steps that grow them.

The steps never call a game, so one cached copy serves every task. Values are kept for each seat,
in the game's units; a node judges its edges by the value of the seat that moves there.
"""

from typing import NamedTuple

import numpy as np

from selfplay.base.arrays import Array, kernel, step
from selfplay.rules.turns import CHANCE, OVER, TRUNCATED, out_of_time

NO_NODE = -1  # a root's parent, and the child of an edge that has not been tried
PENDING = -5  # the turn of a node that has been selected, but not yet expanded
NODES, EDGES = 0, 1  # the entries of `Trees.used`

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("edge", np.int32),  # the edge that leads here
        ("first", np.int32),  # its own edges, one for each legal move, are first to last - 1
        ("last", np.int32),
        ("time", np.int32),  # steps since the game began, which leave out chance's moves
        ("visits", np.float32),
        ("total", np.float32),  # of the mover's values over those visits
        ("turn", np.int16),
        ("solved", np.int16),  # whether its value is exact
    ]
)
#: With `skip_refuted`, a prior turns negative once its move is proven to lose, and repels PUCT.
EDGE = np.dtype(
    [("action", np.int32), ("child", np.int32), ("prior", np.float32), ("visits", np.float32)]
)


class Trees(NamedTuple):
    """One tree for each position in a batch. Node k is the root of tree k.

    All trees take further nodes and edges from the same arrays, so a child follows its parent.
    """

    nodes: Array  # NODE [nodes]
    rewards: Array  # [nodes, seats]: paid on the way into the node
    values: Array  # [nodes, seats]: the evaluator's estimate; exact once the node is solved
    edges: Array  # EDGE [edges]
    q_values: Array  # [edges, seats]: mean return after the edge; exact once it is solved
    used: Array  # how many NODES and EDGES there are so far
    simulations: Array  # [trees]: those that this search has made


class Backup(NamedTuple):
    """The arguments of `back_up` that stay the same throughout a search."""

    discount: float
    solve: bool
    win_draw_loss: bool
    skip_refuted: bool


class Forest:
    """Trees with the game's state at every node, in arrays that are replaced as they fill up."""

    def __init__(self, roots: Array, time: int, seats: int, nodes: int, edges: int) -> None:
        """`roots` are states, not yet expanded. There is room at first for `nodes` and `edges`."""
        count = len(roots)
        self.time = time
        self.seats = seats
        self.states = _enlarged(roots, count, nodes)
        self.trees = Trees(
            nodes=np.empty(nodes, NODE),
            rewards=np.empty((nodes, seats), np.float32),
            values=np.empty((nodes, seats), np.float32),
            edges=np.empty(edges, EDGE),
            q_values=np.empty((edges, seats), np.float32),
            used=np.array([count, 0]),
            simulations=np.zeros(count, np.int64),
        )
        self.trees.nodes["parent"][:count] = NO_NODE
        self.trees.nodes["time"][:count] = time

    def reserve(self, more_nodes: int, more_edges: int) -> None:
        """Make room. Pages of memory that are never written to cost nothing."""
        nodes, edges = self.trees.used.tolist()
        if nodes + more_nodes > len(self.states):
            room = 2 * nodes + more_nodes
            self.states = _enlarged(self.states, nodes, room)
            self.trees = self.trees._replace(
                nodes=_enlarged(self.trees.nodes, nodes, room),
                rewards=_enlarged(self.trees.rewards, nodes, room),
                values=_enlarged(self.trees.values, nodes, room),
            )
        if edges + more_edges > len(self.trees.edges):
            room = 2 * edges + more_edges
            self.trees = self.trees._replace(
                edges=_enlarged(self.trees.edges, edges, room),
                q_values=_enlarged(self.trees.q_values, edges, room),
            )

    @property
    def state_bytes(self) -> Array:
        """`states` as uint8 [nodes, bytes], so that one kernel serves states of every type."""
        return self.states.reshape(len(self.states), -1).view(np.uint8)

    @property
    def bytes_used(self) -> int:
        nodes, edges = self.trees.used.tolist()
        return tree_bytes(nodes, edges, self.seats, self.states[:1].nbytes)


def tree_bytes(nodes: int, edges: int, seats: int, state_bytes: int) -> int:
    by_seat = np.float32().itemsize * seats
    return nodes * (NODE.itemsize + 2 * by_seat + state_bytes) + edges * (EDGE.itemsize + by_seat)


def _enlarged(array: Array, used: int, rows: int) -> Array:
    larger = np.empty((rows, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


@kernel
def expand(
    trees: Trees, turns: Array, rewards: Array, priors: Array, values: Array, max_steps: int
) -> None:
    """Fill in the newest n nodes.

    `turns` [n] and `rewards` [n, seats] come from the move into each. `priors` [m, width], zero
    for illegal moves, and `values` [m, seats] have a row for each game that is not over.

    A truncated node gets no edges, and stays unsolved: its value is the evaluator's estimate of
    what would have followed.
    """
    nodes, edges, q_values = trees.nodes, trees.edges, trees.q_values
    seats = q_values.shape[1]
    index = trees.used[EDGES]
    evaluated = 0
    for row in range(len(turns)):
        new = trees.used[NODES] - len(turns) + row
        node = nodes[new]
        turn = TRUNCATED if out_of_time(turns[row], node["time"], max_steps) else turns[row]
        node["turn"] = turn
        node["solved"] = turn == OVER
        node["visits"] = 1
        for seat in range(seats):
            trees.rewards[new, seat] = rewards[row, seat]
            trees.values[new, seat] = 0

        node["first"] = index
        if turn != OVER:
            for seat in range(seats):
                trees.values[new, seat] = values[evaluated, seat]
            for action in range(priors.shape[1]):
                if priors[evaluated, action] > 0 and turn != TRUNCATED:
                    _add_edge(edges, q_values, index, action, priors[evaluated, action])
                    index += 1
            evaluated += 1
        node["last"] = index
        node["total"] = trees.values[new, max(turns[row], 0)]
    trees.used[EDGES] = index


@step
def _add_edge(edges: Array, q_values: Array, index: int, action: int, prior: float) -> None:
    edge = edges[index]
    edge["action"] = action
    edge["prior"] = prior
    edge["child"] = NO_NODE
    edge["visits"] = 0
    for seat in range(q_values.shape[1]):
        q_values[index, seat] = 0


@kernel
def back_up(trees: Trees, leaves: Array, backup: Backup) -> None:
    """Average the value of each of `leaves` into the edges above it. With `solve`, prove too."""
    nodes, edges, q_values, rewards = trees.nodes, trees.edges, trees.q_values, trees.rewards
    returns = np.empty(q_values.shape[1], np.float32)  # of each seat, from the node in hand on
    for leaf in leaves:
        for seat in range(len(returns)):
            returns[seat] = trees.values[leaf, seat]
        at = leaf
        while nodes[at]["parent"] != NO_NODE:
            index = nodes[at]["edge"]
            edges[index]["visits"] += np.float32(1)
            share = np.float32(1) / edges[index]["visits"]
            for seat in range(len(returns)):
                returns[seat] = rewards[at, seat] + np.float32(backup.discount) * returns[seat]
                q_values[index, seat] += share * (returns[seat] - q_values[index, seat])
            at = nodes[at]["parent"]
            parent = nodes[at]
            parent["visits"] += np.float32(1)
            parent["total"] += returns[max(parent["turn"], 0)]
    # Proofs come last, so that no other leaf's estimate is averaged into an exact value.
    for leaf in leaves:
        is_new = edges[nodes[leaf]["edge"]]["visits"] == 1
        if backup.solve and nodes[leaf]["turn"] == OVER and is_new:
            _prove(trees, leaf, backup)


@step
def _prove(trees: Trees, at: int, backup: Backup) -> None:
    """MCTS-Solver: pass a solved node's value up, for as long as it solves the parent too."""
    nodes, edges, q_values = trees.nodes, trees.edges, trees.q_values
    discount, win_draw_loss = backup.discount, backup.win_draw_loss
    seats = q_values.shape[1]
    while nodes[at]["parent"] != NO_NODE:
        best = nodes[at]["edge"]
        for seat in range(seats):
            q_values[best, seat] = trees.rewards[at, seat] + discount * trees.values[at, seat]
        at = nodes[at]["parent"]
        node = nodes[at]
        mover = node["turn"]
        if mover == CHANCE:  # an expected win is no certain one, so proofs stop at chance
            return
        if backup.skip_refuted and win_draw_loss and q_values[best, mover] < 0:
            edges[best]["prior"] = -abs(edges[best]["prior"])
        # Nothing beats a win. Any other result stands only once every move is solved.
        if not (win_draw_loss and q_values[best, mover] > 0):
            for index in range(node["first"], node["last"]):
                child = edges[index]["child"]
                if child == NO_NODE or not nodes[child]["solved"]:
                    return
                if q_values[index, mover] > q_values[best, mover]:
                    best = index
        elif node["solved"]:  # by another leaf of this round
            return
        node["solved"] = True
        for seat in range(seats):
            trees.values[at, seat] = q_values[best, seat]


@kernel
def root_edges(trees: Trees, width: int) -> tuple[Array, Array, Array]:
    """By action: visits [trees, width], Q-values [trees, width, seats], and which are exact."""
    count = len(trees.simulations)
    seats = trees.q_values.shape[1]
    visits = np.zeros((count, width), np.float32)
    q_values = np.zeros((count, width, seats), np.float32)
    solved = np.zeros((count, width), np.bool_)
    for tree in range(count):
        for index in range(trees.nodes[tree]["first"], trees.nodes[tree]["last"]):
            edge = trees.edges[index]
            action = edge["action"]
            visits[tree, action] = edge["visits"]
            if edge["child"] != NO_NODE:
                solved[tree, action] = trees.nodes[edge["child"]]["solved"] > 0
            for seat in range(seats):
                q_values[tree, action, seat] = trees.q_values[index, seat]
    return visits, q_values, solved
