"""Choosing a move by the value of its afterstate: the position just after it, before any luck.

A turn may be several moves of one seat, as in backgammon. Then they are all tried, up to a depth.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from selfplay.base.arrays import Array, calling, copy, kernel, step
from selfplay.rules.table import RuleTable, apply_all, observe_all
from selfplay.rules.task import OVER, Task

#: (afterstates [n], the seats that moved [n], the turns there [n]) -> those seats' values [n]
Evaluate = Callable[[Array, Array, Array], Array]


ROOM = 64  # moves for each position, at first


class Turns(NamedTuple):
    """The ways in which the turns at n positions can go. Node k is position k, for k < n."""

    states: Array  # [nodes]
    movers: Array  # [nodes]: the seat whose turn this is a part of
    turns: Array  # [nodes]
    # One entry for each move. Those from a node come after all that lead to it.
    parents: Array
    actions: Array
    children: Array
    rewards: Array  # for the mover


def action_values(
    task: Task, states: Array, seats: Array, legal: Array, evaluate: Evaluate, depth: int
) -> tuple[Array, Array]:
    """For the movers `seats` [n], each action's value [n, actions]; minus infinity if illegal.

    Also gives whether [n] `depth` moves left some turn unfinished.
    """
    if task.table:
        tree = _compiled_turns(task.table, states, seats, legal, depth)
    else:
        tree = _turns(task, states, seats, legal, depth)
    is_leaf = tree.turns != OVER
    is_leaf[tree.parents] = False
    leaves = np.flatnonzero(is_leaf)
    values = np.zeros(len(is_leaf), np.float32)
    if len(leaves):
        afterstates = tree.states.take(leaves, axis=0)
        values[leaves] = evaluate(afterstates, tree.movers[leaves], tree.turns[leaves])
    cut_short = is_leaf & (tree.turns == tree.movers)
    table = np.full(legal.shape, -np.inf, np.float32)
    _back_up(tree.parents, tree.actions, tree.children, tree.rewards, values, cut_short, table)
    return table, cut_short[: len(seats)]


@kernel
def _back_up(
    parents: Array,
    actions: Array,
    children: Array,
    rewards: Array,
    values: Array,
    cut_short: Array,
    table: Array,
) -> None:
    for parent in parents:
        values[parent] = -np.inf
    for move in range(len(parents) - 1, -1, -1):
        parent = parents[move]
        value = rewards[move] + values[children[move]]
        values[parent] = max(values[parent], value)
        cut_short[parent] |= cut_short[children[move]]
        if parent < len(table):
            table[parent, actions[move]] = value


def _turns(task: Task, states: Array, seats: Array, legal: Array, depth: int) -> Turns:
    """For any task, one move deeper at a time."""
    nothing = np.zeros(0, np.int64)
    levels = [Turns(states, seats, seats, nothing, nothing, nothing, np.zeros(0, np.float32))]
    first = 0  # the number of the last level's first node
    going = np.arange(len(seats))  # its rows in which the turn goes on
    while len(going) and len(levels) <= depth:
        above = levels[-1]
        if len(levels) > 1:
            _, legal = task.observe(above.states[going], above.movers[going])
        rows, actions = np.nonzero(legal)
        parents = going[rows]
        movers = above.movers[parents]
        after = above.states[parents]
        rewards, turns = task.branch(after, actions[:, None].copy(), np.random.default_rng(0))
        children = first + len(above.movers) + np.arange(len(rows))
        paid = rewards[np.arange(len(rows)), movers]
        levels.append(Turns(after, movers, turns, first + parents, actions, children, paid))
        first += len(above.movers)
        going = np.flatnonzero(turns == movers)
    return Turns(*map(np.concatenate, zip(*levels, strict=True)))


def _compiled_turns(
    rules: RuleTable, states: Array, seats: Array, legal: Array, depth: int
) -> Turns:
    """The same, but moves that commute lead to one node."""
    room = ROOM * (len(seats) + ROOM)
    while True:
        tree = Turns(
            states=np.empty((room, states[:1].nbytes), np.uint8),
            movers=np.empty(room, np.int64),
            turns=np.empty(room, np.int64),
            parents=np.empty(room, np.int64),
            actions=np.empty(room, np.int64),
            children=np.empty(room, np.int64),
            rewards=np.empty(room, np.float32),
        )
        tree.states[: len(seats)] = states.view(np.uint8)
        nodes, moves = _grow(rules, tree, seats, legal, depth)
        if moves >= 0:
            by_node = (
                tree.states[:nodes].view(states.dtype),
                tree.movers[:nodes],
                tree.turns[:nodes],
            )
            return Turns(*by_node, *(column[:moves] for column in tree[3:]))
        room *= 4


@kernel
@calling(copy, RuleTable.of)
def _grow(rules: RuleTable, tree: Turns, seats: Array, legal: Array, depth: int) -> tuple[int, int]:
    """Gives the numbers of nodes and of moves, or -1 for the moves if there was no room."""
    hashes = np.empty(len(tree.turns), np.uint64)
    seen = np.zeros((1, rules.inputs), np.float32)  # written with the mask, and never read
    mask = np.zeros((1, rules.actions), np.bool_)
    action = np.zeros((1, 1), np.int64)
    paid = np.zeros((1, rules.seats), np.float32)
    nodes = len(seats)
    moves = 0
    for root in range(len(seats)):
        seat = seats[root]
        tree.movers[root] = seat
        tree.turns[root] = seat
        above = range(root, root + 1)
        for _ in range(depth):
            level = nodes  # its first node
            for parent in above:
                if tree.turns[parent] != seat:
                    continue
                if len(seats) + moves + rules.actions > len(tree.turns):
                    return nodes, -1
                if parent == root:
                    copy(legal[root], mask[0])
                else:
                    observe_all(rules, tree.states[parent : parent + 1], (seats[root:], seen, mask))
                for each in range(rules.actions):
                    if not mask[0, each]:
                        continue
                    mask[0, each] = False
                    action[0, 0] = each
                    paid[0, seat] = 0
                    copy(tree.states[parent], tree.states[nodes])
                    apply_all(
                        rules, tree.states[nodes : nodes + 1], (action, paid, tree.turns[nodes:])
                    )
                    tree.movers[nodes] = seat
                    tree.parents[moves] = parent
                    tree.actions[moves] = each
                    tree.rewards[moves] = paid[0, seat]
                    tree.children[moves] = _first_alike(tree.states, hashes, level, nodes)
                    if tree.children[moves] == nodes:
                        nodes += 1
                    moves += 1
            above = range(level, nodes)
    return nodes, moves


@step
def _first_alike(states: Array, hashes: Array, first: int, new: int) -> int:
    """Among the nodes from `first` to `new`, going by a 64-bit hash of the state (FNV-1a)."""
    key = np.uint64(0xCBF29CE484222325)
    for at in range(states.shape[1]):
        key = (key ^ np.uint64(states[new, at])) * np.uint64(0x100000001B3)
    hashes[new] = key
    node = first
    while hashes[node] != key:
        node += 1
    return node
