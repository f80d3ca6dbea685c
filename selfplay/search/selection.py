"""The walk down a tree, and the rules by which a node picks one of its edges."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from selfplay.base.arrays import Array, kernel, step
from selfplay.rules.turns import CHANCE, TRUNCATED
from selfplay.search.settings import Search
from selfplay.search.tree import NO_NODE, NODES, PENDING, Trees

UCB1, PUCT, GUMBEL = 0, 1, 2
RULES = {"ucb1": UCB1, "puct": PUCT, "gumbel": GUMBEL}
C_VISIT = 50  # in Gumbel's weight of values, (c_visit + visits) * c_scale
VISITS_PER_LEAF = 8  # at a root, for each further leaf that its tree may give in one round
#: How far below its edge's mean a virtual visit counts, in a range of -1 to 1. A whole loss
#: drives the walks so far from the best line that play gets weaker.
VIRTUAL_LOSS = 0.3

Node = Any  # one record of `tree.NODE`


class Selection(NamedTuple):
    """What the rules need of a search's settings, in a form that compiled code takes."""

    rule: int
    exploration: float
    fpu_reduction: float
    c_scale: float
    per_return: float  # brings returns within -1 and 1, which the constants above assume
    simulations: int
    leaves: int  # the most that one tree gives in a round

    @staticmethod
    def of(settings: Search, max_return: float, trees: int) -> "Selection":
        return Selection(
            rule=RULES[settings.selection],
            exploration=float(settings.exploration),
            fpu_reduction=float(settings.fpu_reduction),
            c_scale=float(settings.c_scale),
            per_return=1 / max_return,
            simulations=settings.simulations,
            leaves=math.ceil(settings.leaves / trees),
        )


@kernel
def select(
    trees: Trees, selection: Selection, gumbel_logits: Array, schedule: Array
) -> tuple[Array, Array, Array]:
    """One round of walks, in each tree that is neither solved nor out of simulations.

    Gives the nodes [walks] at which they end, and for those that are new, their parents [n] and
    the moves [n, 1] that lead to them. Only a Gumbel root reads `gumbel_logits` [trees, width]
    and `schedule` [simulations, trees].
    """
    nodes, edges, q_values = trees.nodes, trees.edges, trees.q_values
    simulations = trees.simulations
    leaves = np.empty(len(simulations) * selection.leaves, np.int64)
    max_return = 1 / selection.per_return
    first_new = trees.used[NODES]
    count = 0
    for tree in range(len(simulations)):
        if _ends_a_walk(nodes[tree]):
            continue
        walks = min(selection.leaves, _independent_walks(trees, tree, selection, schedule))
        walks = min(walks, selection.simulations - simulations[tree])
        first_leaf = count
        for _ in range(walks):
            leaf = _walk(trees, tree, selection, gumbel_logits, schedule)
            if leaf == NO_NODE:
                break
            leaves[count] = leaf
            count += 1
            simulations[tree] += 1
            if walks > 1:
                _add_virtual_losses(nodes, edges, q_values, leaf, max_return, np.int64(1))
        if walks > 1:
            for at in range(first_leaf, count):
                _add_virtual_losses(nodes, edges, q_values, leaves[at], max_return, np.int64(-1))

    parents = np.empty(trees.used[NODES] - first_new, np.int64)
    moves = np.empty((len(parents), 1), np.int64)
    for row in range(len(parents)):
        parents[row] = nodes[first_new + row]["parent"]
        moves[row, 0] = edges[nodes[first_new + row]["edge"]]["action"]
    return leaves[:count], parents, moves


@step
def _independent_walks(trees: Trees, tree: int, selection: Selection, schedule: Array) -> int:
    """How many walks a tree can make before it needs their results."""
    if selection.rule != GUMBEL:  # a small tree knows too little to choose many leaves at once
        return 1 + int(trees.nodes[tree]["visits"]) // VISITS_PER_LEAF
    # Sequential halving goes round its candidates, and each walk enters another subtree.
    first = last = trees.simulations[tree]
    while last < len(schedule) and schedule[last, tree] == schedule[first, tree]:
        last += 1
    return int(last - first)


@step
def _ends_a_walk(node: Node) -> bool:
    return bool(node["solved"] or node["turn"] == TRUNCATED)


@step
def _walk(
    trees: Trees, root: int, selection: Selection, gumbel_logits: Array, schedule: Array
) -> int:
    """Go down to a solved or truncated node, or hang a new one on an untried edge.

    Gives NO_NODE on meeting a leaf that an earlier walk of this round has made.
    """
    nodes, edges, q_values = trees.nodes, trees.edges, trees.q_values
    at = root
    while not _ends_a_walk(nodes[at]):
        node = nodes[at]
        if node["turn"] == PENDING:
            return NO_NODE
        if node["turn"] == CHANCE:
            index = _by_odds(edges, node)
        elif selection.rule == UCB1:
            index = _ucb1(edges, q_values, node, selection)
        elif selection.rule == GUMBEL and at == root:
            visits = schedule[trees.simulations[root], root]
            index = _halving(edges, q_values, node, selection, gumbel_logits[root], visits)
        else:
            index = _puct(edges, q_values, node, selection)
        if edges[index]["child"] == NO_NODE:
            return _add_node(trees, at, index)
        at = edges[index]["child"]
    return at


@step
def _add_node(trees: Trees, parent: int, index: int) -> int:
    new: int = trees.used[NODES]
    trees.used[NODES] += 1
    trees.edges[index]["child"] = new
    node = trees.nodes[new]
    node["parent"] = parent
    node["edge"] = index
    node["turn"] = PENDING
    node["solved"] = False
    node["time"] = trees.nodes[parent]["time"]
    if trees.nodes[parent]["turn"] != CHANCE:
        node["time"] += 1
    return new


@step
def _add_virtual_losses(
    nodes: Array, edges: Array, q_values: Array, at: int, max_return: float, count: np.int64
) -> None:
    """Count a poor visit on each edge above a leaf, so that the next walk tends elsewhere.

    A `count` of -1 takes that back. An exact value stays as it is.
    """
    while nodes[at]["parent"] != NO_NODE:
        node = nodes[at]
        index = node["edge"]
        mover = nodes[node["parent"]]["turn"]
        before = edges[index]["visits"]
        after = before + count
        if mover != CHANCE and node["turn"] == PENDING:  # no other walk can use it yet
            q_values[index, mover] = -max_return if after else 0
        elif mover != CHANCE and not node["solved"]:
            q_values[index, mover] -= count * VIRTUAL_LOSS * max_return / max(before, after)
        edges[index]["visits"] = after
        at = node["parent"]


@step
def _ucb1(edges: Array, q_values: Array, node: Node, selection: Selection) -> int:
    """Q + c * sqrt(log N / n), once each move has been tried; they are tried by their priors."""
    per_return = np.float32(selection.per_return)
    bonus = np.float32(selection.exploration) * np.sqrt(np.log(node["visits"]))
    best: int = node["first"]
    best_score = np.float32(-np.inf)
    for index in range(node["first"], node["last"]):
        edge = edges[index]
        score = np.float32(1e6) * (np.float32(1) + edge["prior"])
        if edge["visits"]:
            q_value = q_values[index, node["turn"]] * per_return
            score = q_value + bonus / np.sqrt(edge["visits"])
        if score > best_score:
            best = index
            best_score = score
    return best


@step
def _puct(edges: Array, q_values: Array, node: Node, selection: Selection) -> int:
    """Q + c * prior * sqrt(N) / (1 + n). An untried move's Q is the first-play urgency."""
    mover = node["turn"]
    per_return = np.float32(selection.per_return)
    urgency = node["total"] / node["visits"] * per_return - np.float32(selection.fpu_reduction)
    bonus = np.float32(selection.exploration) * np.sqrt(node["visits"])
    best: int = node["first"]
    best_score = np.float32(-np.inf)
    for index in range(node["first"], node["last"]):
        edge = edges[index]
        score = q_values[index, mover] * per_return if edge["visits"] else urgency
        score += bonus * edge["prior"] / (np.float32(1) + edge["visits"])
        # Free of branches, which the processor would often mispredict in this hottest loop.
        best = index if score > best_score else best
        best_score = max(score, best_score)
    return best


@step
def _halving(
    edges: Array,
    q_values: Array,
    node: Node,
    selection: Selection,
    gumbel_logits: Array,
    visits: float,
) -> int:
    """Sequential halving: the best of the moves still in the running, which have `visits`."""
    weight = np.float32((C_VISIT + visits) * selection.c_scale) * np.float32(selection.per_return)
    best: int = node["first"]
    best_score = np.float32(-np.inf)
    for index in range(node["first"], node["last"]):
        edge = edges[index]
        score = gumbel_logits[edge["action"]] + weight * q_values[index, node["turn"]]
        if edge["visits"] == visits and score > best_score:
            best = index
            best_score = score
    return best


@step
def _by_odds(edges: Array, node: Node) -> int:
    """The chance outcome whose visits lag furthest behind its odds."""
    best: int = node["first"]
    best_lag = np.float32(-np.inf)
    for index in range(node["first"], node["last"]):
        lag = edges[index]["prior"] * node["visits"] - edges[index]["visits"]
        if lag > best_lag:
            best = index
            best_lag = lag
    return best


@cache
def halving_schedule(considered: int, simulations: int) -> Array:
    """[simulations, considered + 1]: the visits so far of the root edge whose turn it is.

    Column m is for a root with m candidates. Each phase gets an equal share of the simulations,
    visits its candidates in rounds and passes the better half on.
    """
    schedule = np.zeros((simulations, considered + 1), np.float32)
    for candidates in range(1, considered + 1):
        phases = max(1, math.ceil(math.log2(candidates)))
        left = candidates
        rounds: list[int] = []  # the candidates in each
        while sum(rounds) < simulations:
            rounds += [left] * max(1, simulations // (phases * left))
            left = min(candidates, max(2, left // 2))
        schedule[:, candidates] = np.repeat(np.arange(len(rounds)), rounds)[:simulations]
    return schedule
