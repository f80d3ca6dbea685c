"""The walk down a tree, and the rules by which a node picks one of its edges."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from selfplay.base.arrays import Array, kernel, step
from selfplay.rules.turns import CHANCE, TRUNCATED
from selfplay.search.settings import Search
from selfplay.search.tree import ROOT, Trees

UCB1, PUCT, GUMBEL = 0, 1, 2
RULES = {"ucb1": UCB1, "puct": PUCT, "gumbel": GUMBEL}
C_VISIT = 50  # in Gumbel's weight of values, (c_visit + visits) * c_scale

Node = Any  # one record of `tree.NODE`


class Selection(NamedTuple):
    """What the rules need of a search's settings, in a form that compiled code takes."""

    rule: int
    exploration: float
    fpu_reduction: float
    c_scale: float
    per_return: float  # brings returns within -1 and 1, which the constants above assume

    @staticmethod
    def of(settings: Search, max_return: float) -> "Selection":
        return Selection(
            rule=RULES[settings.selection],
            exploration=float(settings.exploration),
            fpu_reduction=float(settings.fpu_reduction),
            c_scale=float(settings.c_scale),
            per_return=1 / max_return,
        )


@kernel
def select(
    trees: Trees, selection: Selection, new: int, gumbel_logits: Array, schedule: Array
) -> tuple[Array, Array, Array]:
    """Walk each tree down to a solved or truncated node, or hang node `new` on an untried edge.

    Gives the trees [n] that grow, the rows [n] of the states to move from, and the moves [n, 1].
    Only a Gumbel root reads `gumbel_logits` [trees, width] and `schedule` [simulations, trees].
    """
    nodes, edges, q_values = trees.nodes, trees.edges, trees.q_values
    growing = np.empty(len(trees.leaves), np.int64)
    parent_states = np.empty(len(trees.leaves), np.int64)
    moves = np.empty((len(trees.leaves), 1), np.int64)
    count = 0
    for tree in range(len(trees.leaves)):
        at = ROOT
        depth = 0
        while at != new:
            node = nodes[at, tree]
            if node["solved"] or node["turn"] == TRUNCATED:
                break
            if node["turn"] != CHANCE:
                depth += 1
            if node["turn"] == CHANCE:
                index = _by_odds(edges, node)
            elif selection.rule == UCB1:
                index = _ucb1(edges, q_values, node, selection)
            elif selection.rule == GUMBEL and at == ROOT:
                visits = schedule[new - 1, tree]
                index = _halving(edges, q_values, tree, node, selection, gumbel_logits, visits)
            else:
                index = _puct(edges, q_values, node, selection)
            edge = edges[index]
            if edge["child"] == ROOT:
                edge["child"] = new
                nodes[new, tree]["parent"] = at
                nodes[new, tree]["edge"] = index
                growing[count] = tree
                parent_states[count] = node["state"]
                moves[count, 0] = edge["action"]
                count += 1
            at = edge["child"]
        trees.leaves[tree] = at
        trees.depths[tree] = depth
    return growing[:count], parent_states[:count], moves[:count]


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
    tree: int,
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
        score = gumbel_logits[tree, edge["action"]] + weight * q_values[index, node["turn"]]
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
