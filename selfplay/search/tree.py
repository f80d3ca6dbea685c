"""Search trees in preallocated arrays, and the compiled steps that walk them.

The kernels never call a game, so one cached copy serves every task. Values are per seat, in the
game's units; a node judges its edges by the value of the seat that moves there.
"""

from typing import NamedTuple

import numpy as np

from selfplay.base.arrays import Array, kernel, step
from selfplay.rules.task import CHANCE, OVER

UCB1, PUCT, GUMBEL = 0, 1, 2

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("edge", np.int32),  # the edge that leads here
        ("first", np.int32),  # its own edges, one for each legal move, are first to last - 1
        ("last", np.int32),
        ("turn", np.int32),
        ("visits", np.float32),
        ("total", np.float32),  # of the mover's values over those visits
        ("solved", np.int32),
    ]
)
EDGE = np.dtype(
    [("action", np.int32), ("child", np.int32), ("prior", np.float32), ("visits", np.float32)]
)


class Rules(NamedTuple):
    selection: int
    exploration: float
    first_play: float
    discount: float
    scale: float  # the largest return
    sharpness: float
    solve: bool
    first_win_solves: bool


class Trees(NamedTuple):
    nodes: Array  # NODE [trees, nodes]; node 0 is the root and node k comes from simulation k
    edges: Array  # EDGE [trees, edges]
    means: Array  # [trees, edges, seats]: mean return after taking the edge; exact once solved
    rewards: Array  # [trees, nodes, seats]: paid on the way to the node
    exact: Array  # [trees, nodes, seats]: the value of a solved node
    used: Array  # [trees]: edges so far

    @staticmethod
    def allocate(trees: int, nodes: int, width: int, seats: int) -> "Trees":
        return Trees(
            np.empty((trees, nodes), NODE),
            np.empty((trees, nodes * width), EDGE),
            np.empty((trees, nodes * width, seats), np.float32),
            np.empty((trees, nodes, seats), np.float32),
            np.empty((trees, nodes, seats), np.float32),
            np.zeros(trees, np.int32),
        )


@kernel
def select(trees: Trees, rules: Rules, new: int, lead: Array, quota: Array) -> tuple[Array, ...]:
    """Walk each tree down to an untried edge, and hang node `new` there.

    Gives those trees, the parent nodes and the moves. A walk that meets a solved node is backed
    up at once. For Gumbel selection `lead` [trees, width] is each root edge's logit plus noise,
    and `quota` [trees] the visits that an edge must have to be in this round.
    """
    nodes, edges, means = trees.nodes, trees.edges, trees.means
    found, count = np.empty((3, len(nodes)), np.int64), 0
    value = np.empty(means.shape[2], np.float32)
    unit, exploration = np.float32(1 / rules.scale), np.float32(rules.exploration)
    for tree in range(len(nodes)):
        at = 0
        while not nodes[tree, at]["solved"]:
            node = nodes[tree, at]
            mover, visits = node["turn"], node["visits"]
            untried = node["total"] / visits * unit - np.float32(rules.first_play)
            best, best_score = node["first"], np.float32(-np.inf)
            if mover == CHANCE:  # keep the visits in proportion to the odds
                for index in range(node["first"], node["last"]):
                    score = edges[tree, index]["prior"] * visits - edges[tree, index]["visits"]
                    if score > best_score:
                        best, best_score = index, score
            elif rules.selection == UCB1:
                urge = exploration * np.sqrt(np.log(visits))
                for index in range(node["first"], node["last"]):
                    edge = edges[tree, index]
                    score = np.float32(1e6) * (np.float32(1) + edge["prior"])
                    if edge["visits"]:
                        score = means[tree, index, mover] * unit + urge / np.sqrt(edge["visits"])
                    if score > best_score:
                        best, best_score = index, score
            elif rules.selection == GUMBEL and at == 0:
                weight = np.float32((50 + quota[tree]) * rules.sharpness) * unit
                for index in range(node["first"], node["last"]):
                    edge = edges[tree, index]
                    score = lead[tree, edge["action"]] + weight * means[tree, index, mover]
                    if edge["visits"] == quota[tree] and score > best_score:
                        best, best_score = index, score
            else:
                urge = exploration * np.sqrt(visits)
                for index in range(node["first"], node["last"]):
                    edge = edges[tree, index]
                    score = means[tree, index, mover] * unit if edge["visits"] else untried
                    score += urge * edge["prior"] / (np.float32(1) + edge["visits"])
                    best = index if score > best_score else best
                    best_score = max(score, best_score)
            edge = edges[tree, best]
            if not edge["child"]:
                edge["child"], nodes[tree, new]["parent"], nodes[tree, new]["edge"] = new, at, best
                found[0, count], found[1, count], found[2, count] = tree, at, edge["action"]
                count += 1
                break
            at = edge["child"]
        else:
            for seat in range(len(value)):
                value[seat] = trees.exact[tree, at, seat]
            _back_up(nodes, edges, means, trees.rewards, rules.discount, tree, at, value)
    return found[0, :count], found[1, :count], found[2, :count]


@kernel
def expand(
    trees: Trees,
    rules: Rules,
    new: int,
    rows: Array,
    turns: Array,
    paid: Array,
    leaves: tuple[Array, Array],
) -> None:
    """Fill in node `new` of the trees `rows`, and back its value up to the root.

    `leaves` is priors [n, width], zero for illegal moves, and values [n, seats].
    """
    nodes, edges, means = trees.nodes, trees.edges, trees.means
    priors, values = leaves
    value = np.empty(means.shape[2], np.float32)
    for row in range(len(rows)):
        tree, node = rows[row], nodes[rows[row], new]
        index = node["first"] = trees.used[tree]
        for action in range(priors.shape[1]):
            if priors[row, action] > 0:
                edge = edges[tree, index]
                edge["action"], edge["prior"] = action, priors[row, action]
                edge["child"], edge["visits"] = 0, 0
                for seat in range(len(value)):
                    means[tree, index, seat] = 0
                index += 1
        node["last"] = trees.used[tree] = index
        node["turn"], node["solved"] = turns[row], turns[row] <= OVER
        node["visits"], node["total"] = 1, values[row, max(turns[row], 0)]
        for seat in range(len(value)):
            trees.rewards[tree, new, seat] = paid[row, seat]
            trees.exact[tree, new, seat] = value[seat] = values[row, seat]
        _back_up(nodes, edges, means, trees.rewards, rules.discount, tree, new, value)
        if node["solved"] and rules.solve:
            _prove(trees, rules, tree, new)


@step
def _back_up(
    nodes: Array,
    edges: Array,
    means: Array,
    rewards: Array,
    discount: float,
    tree: int,
    at: int,
    value: Array,
) -> None:
    while at:
        index, parent = nodes[tree, at]["edge"], nodes[tree, nodes[tree, at]["parent"]]
        edges[tree, index]["visits"] += np.float32(1)
        share = np.float32(1) / edges[tree, index]["visits"]
        for seat in range(len(value)):
            value[seat] = rewards[tree, at, seat] + np.float32(discount) * value[seat]
            means[tree, index, seat] += share * (value[seat] - means[tree, index, seat])
        parent["visits"] += np.float32(1)
        parent["total"] += value[max(parent["turn"], 0)]
        at = nodes[tree, at]["parent"]


@step
def _prove(trees: Trees, rules: Rules, tree: int, at: int) -> None:
    """Pass a solved node's exact value up, for as long as it solves the parent too."""
    nodes, edges, means, exact = (
        trees.nodes[tree],
        trees.edges[tree],
        trees.means[tree],
        trees.exact[tree],
    )
    seats = means.shape[1]
    while at:
        best = nodes[at]["edge"]
        for seat in range(seats):
            means[best, seat] = trees.rewards[tree, at, seat] + rules.discount * exact[at, seat]
        at = nodes[at]["parent"]
        node, mover = nodes[at], nodes[at]["turn"]
        if mover == CHANCE:  # an expected win is no certain one, so proofs stop at chance
            return
        if not (rules.first_win_solves and means[best, mover] > 0):
            for index in range(node["first"], node["last"]):
                child = edges[index]["child"]
                if not child or not nodes[child]["solved"]:
                    return
                if means[index, mover] > means[best, mover]:
                    best = index
        node["solved"] = True
        for seat in range(seats):
            exact[at, seat] = means[best, seat]


@kernel
def root_edges(trees: Trees, actions: int) -> tuple[Array, Array, Array]:
    """By action: visits [trees, actions], mean returns [.., seats], and whether those are exact."""
    count, seats = len(trees.nodes), trees.means.shape[2]
    visits, exact = np.zeros((count, actions), np.float32), np.zeros((count, actions), np.bool_)
    means = np.zeros((count, actions, seats), np.float32)
    for tree in range(count):
        for index in range(trees.nodes[tree, 0]["last"]):
            edge = trees.edges[tree, index]
            action, child = edge["action"], edge["child"]
            visits[tree, action] = edge["visits"]
            exact[tree, action] = child > 0 and trees.nodes[tree, child]["solved"] > 0
            for seat in range(seats):
                means[tree, action, seat] = trees.means[tree, index, seat]
    return visits, means, exact
