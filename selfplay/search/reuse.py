"""Carrying subtrees from one search to the next in the same games."""

from dataclasses import dataclass

import numpy as np

from selfplay.base.arrays import Array, copy, kernel
from selfplay.search.tree import EDGES, NO_NODE, NODES, Forest, Trees

KEPT_BYTES = 2**29  # beyond this, the oldest trees are forgotten
KEPT_STEPS = 2  # for each seat; a slot that is not searched again so soon has likely ended its game
NO_TREE = -1


@dataclass
class _Kept:
    forest: Forest
    trees: dict[int, int]  # the tree of each slot that has not been searched again since


class Memory:
    """The last tree of each slot, which is one seat in one game.

    A subtree is found by its state and time, so nobody has to report moves, and a jump to any
    other position simply starts afresh.
    """

    def __init__(self) -> None:
        self._kept: list[_Kept] = []

    def recall(self, forest: Forest, slots: Array) -> None:
        """Give the freshly expanded roots of `forest` whatever is known below them."""
        for kept in self._kept:
            heirs = np.full(len(kept.forest.trees.simulations), NO_TREE)
            for tree, slot in enumerate(slots.tolist()):
                if slot in kept.trees:
                    heirs[kept.trees.pop(slot)] = tree
            if (heirs != NO_TREE).any():
                old = kept.forest
                forest.reserve(*old.trees.used.tolist())
                arrays = (old.trees, old.state_bytes, forest.trees, forest.state_bytes)
                _graft(*arrays, _find(*arrays, heirs))
        earliest = forest.time - KEPT_STEPS * forest.seats
        self._kept = [kept for kept in self._kept if kept.trees and kept.forest.time > earliest]

    def keep(self, forest: Forest, slots: Array) -> None:
        self._kept.append(_Kept(forest, {slot: tree for tree, slot in enumerate(slots.tolist())}))
        while sum(kept.forest.bytes_used for kept in self._kept) > KEPT_BYTES:
            del self._kept[0]


@kernel
def _find(old: Trees, old_states: Array, new: Trees, new_states: Array, heirs: Array) -> Array:
    """For each new root, the most visited old node that is the same position, or NO_NODE.

    `heirs` [old trees] names the new tree that follows each old one.
    """
    found = np.empty(len(new.simulations), np.int64)
    for root in range(len(found)):
        found[root] = NO_NODE
    heir_of = np.empty(old.used[NODES], np.int64)
    for at in range(len(heir_of)):
        node = old.nodes[at]
        root = heirs[at] if node["parent"] == NO_NODE else heir_of[node["parent"]]
        heir_of[at] = root
        if root == NO_TREE or node["time"] != new.nodes[root]["time"]:
            continue
        same = node["last"] - node["first"] == new.nodes[root]["last"] - new.nodes[root]["first"]
        for byte in range(old_states.shape[1]):
            same &= old_states[at, byte] == new_states[root, byte]
        if same and (found[root] == NO_NODE or node["visits"] > old.nodes[found[root]]["visits"]):
            found[root] = at
    return found


@kernel
def _graft(old: Trees, old_states: Array, new: Trees, new_states: Array, found: Array) -> None:
    """Copy the subtree of each old node in `found` [new trees] onto its root.

    A root keeps its own priors, which may have noise. States are bytes, a row for each node.
    """
    copy_of = np.empty(old.used[NODES], np.int64)
    for at in range(len(copy_of)):
        copy_of[at] = NO_NODE
    for root in range(len(found)):
        if found[root] != NO_NODE:
            copy_of[found[root]] = root

    for at in range(len(copy_of)):  # a parent comes before its children
        source = old.nodes[at]
        is_root = copy_of[at] != NO_NODE
        if not is_root:
            if source["parent"] == NO_NODE or copy_of[source["parent"]] == NO_NODE:
                continue
            copy_of[at] = new.used[NODES]
            new.used[NODES] += 1
            child = new.nodes[copy_of[at]]
            child["parent"] = copy_of[source["parent"]]
            place = source["edge"] - old.nodes[source["parent"]]["first"]
            child["edge"] = new.nodes[child["parent"]]["first"] + place
            new.edges[child["edge"]]["child"] = copy_of[at]
            child["first"] = new.used[EDGES]
            new.used[EDGES] += source["last"] - source["first"]
            child["last"] = new.used[EDGES]
            copy(old_states[at], new_states[copy_of[at]])
            copy(old.rewards[at], new.rewards[copy_of[at]])

        node = new.nodes[copy_of[at]]
        node["time"] = source["time"]
        node["turn"] = source["turn"]
        node["visits"] = source["visits"]
        node["total"] = source["total"]
        node["solved"] = source["solved"]
        copy(old.values[at], new.values[copy_of[at]])
        for place in range(source["last"] - source["first"]):
            old_edge = old.edges[source["first"] + place]
            edge = new.edges[node["first"] + place]
            edge["action"] = old_edge["action"]
            edge["visits"] = old_edge["visits"]
            edge["child"] = NO_NODE  # until the child is copied
            prior = edge["prior"] if is_root else old_edge["prior"]
            edge["prior"] = np.copysign(prior, old_edge["prior"])  # a refuted move stays so
            copy(old.q_values[source["first"] + place], new.q_values[node["first"] + place])
