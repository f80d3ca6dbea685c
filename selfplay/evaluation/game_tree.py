"""A small game's whole tree, in sequence form: what exact best responses are computed on."""

from dataclasses import dataclass

import numpy as np

from selfplay.base.arrays import Array, fingerprints
from selfplay.base.errors import SelfplayError
from selfplay.rollouts.episodes import concatenate
from selfplay.rules.task import CHANCE, EVERYONE, OVER, TRUNCATED, Move, Task
from selfplay.rules.turns import out_of_time

NO_SET = -1


class TreeTooLargeError(SelfplayError):
    pass


SAMPLING_ERROR = 1e6  # the most by which a few random games may overstate the number of games


@dataclass(frozen=True)
class Choices:
    """One seat's information sets: everything that it can tell apart, given perfect recall.

    The seat's sequence of moves is numbered 0 while empty, and 1 + i * actions + a after action
    a at set i.
    """

    states: Array  # [sets]: one state from each
    observations: Array
    legal: Array
    parents: Array  # [sets]: the sequence that leads to each
    depths: Array  # [sets]: the seat's earlier decisions
    times: Array  # [sets]: steps since the game began, at that one state
    nodes: Array  # [sets, 2]: that state's level, and its place there
    leaves: Array  # [leaves]: the seat's sequence at each end of the game


@dataclass(frozen=True)
class GameTree:
    task: Task
    seats: list[Choices]
    payoffs: Array  # [leaves, seats]: returns, times the probability of the chance moves
    links: list[tuple[Array, Array, Array]]  # for each level: its nodes' parents, moves and turns

    def history(self, level: int, node: int) -> list[Move]:
        """The moves that lead to a node, as `Task.replay` takes them."""
        history: list[Move] = []
        for at in range(level, 0, -1):
            parents, moves, _ = self.links[at]
            move = moves[node].tolist()
            node = parents[node]
            history.append(tuple(move) if self.links[at - 1][2][node] == EVERYONE else move[0])
        return history[::-1]


@dataclass(frozen=True)
class _Level:
    """All the nodes that lie the same number of moves, chance's included, from the start."""

    states: Array
    turns: Array
    rewards: Array  # [nodes, seats], paid on the way here
    parents: Array  # [nodes], in the level above
    moves: Array  # [nodes, seats], as for `Task.apply`
    odds: Array  # [nodes]: of the move that led here, if it was chance's
    times: Array  # [nodes]: steps since the game began


def game_tree(task: Task) -> GameTree:
    """Refuses promptly if the tree has more nodes than the game's `tree_limit`."""
    task = task.listed()
    if task.profile.entropy > np.log1p(task.spec.tree_limit * SAMPLING_ERROR):
        raise _too_large(task)
    levels = _levels(task)
    odds = np.ones(1)
    returns = np.zeros((1, task.spec.seats))
    payoffs = []
    for level in levels:
        odds = odds[level.parents] * level.odds
        returns = returns[level.parents] + level.rewards
        payoffs.append((odds[:, None] * returns)[level.turns <= OVER])
    choices = [_choices(task, levels, seat) for seat in range(task.spec.seats)]
    links = [(level.parents, level.moves, level.turns) for level in levels]
    return GameTree(task, choices, np.vstack(payoffs), links)


def _levels(task: Task) -> list[_Level]:
    start = task.start(1)
    nothing = np.zeros((1, task.spec.seats), np.int64)
    zero = np.zeros(1, np.int64)
    levels = [_Level(start, task.turn(start), nothing, zero, nothing, np.ones(1), zero)]
    room = task.spec.tree_limit
    while (levels[-1].turns > OVER).any():
        levels.append(_next_level(task, levels[-1], room))
        room -= len(levels[-1].turns)
    return levels


def _next_level(task: Task, above: _Level, room: int) -> _Level:
    """The children of all unfinished nodes. A joint move is built up one seat at a time."""
    spec = task.spec
    parents = np.flatnonzero(above.turns > OVER)
    moves = np.zeros((len(parents), spec.seats), np.int64)
    odds = np.ones(len(parents))
    if len(parents) > room:  # each has a child, so this spares the memory for their options
        raise _too_large(task)
    for column in range(spec.seats if spec.simultaneous else 1):
        weights = _options(task, above.states[parents], above.turns[parents], column)
        if np.count_nonzero(weights) > room:
            raise _too_large(task)
        rows, chosen = np.nonzero(weights)
        parents = parents[rows]
        odds = odds[rows] * weights[rows, chosen]
        moves = moves[rows]
        moves[:, column] = chosen
    states = above.states[parents]
    # A game that can be listed has no luck of its own, so the generator goes unused.
    rewards, turns = task.branch(states, moves, np.random.default_rng(0))
    times = np.where(above.turns == CHANCE, above.times, above.times + 1)[parents]
    turns = np.where(out_of_time(turns, times, spec.max_steps), TRUNCATED, turns)
    return _Level(states, turns, rewards, parents, moves, odds, times)


def _too_large(task: Task) -> TreeTooLargeError:
    limit = task.spec.tree_limit
    why = f"more than {limit:,} histories, too many" if limit else "no tree that is small enough"
    return TreeTooLargeError(
        f"{task.name} has {why} to solve exactly; "
        "measure the player against a baseline with `selfplay match`"
    )


def _options(task: Task, states: Array, turns: Array, column: int) -> Array:
    """[nodes, width]: weights of what may stand in one column of a move."""
    spec = task.spec
    weights = np.zeros((len(states), max(spec.actions, spec.chance_outcomes)), np.float32)
    movers = np.where(turns == EVERYONE, column, turns if column == 0 else OVER)
    acting = movers >= 0
    if acting.any():
        weights[acting, : spec.actions] = task.observe(states[acting], movers[acting])[1]
    at_chance = movers == CHANCE
    if at_chance.any():
        weights[at_chance, : spec.chance_outcomes] = task.chance(states[at_chance])
    weights[movers == OVER, 0] = 1  # nobody fills this column, so it has one option
    return weights


def set_keys(observations: Array, legal: Array, sequences: Array) -> Array:
    """[n]: a hash that is the same for the nodes of one information set."""
    # float32 holds whole numbers only up to 2 ** 24.
    digits = [sequences >> shift & 0xFFFF for shift in (0, 16, 32, 48)]
    return fingerprints(np.hstack([observations, legal, np.stack(digits, 1)], dtype=np.float32))


def _choices(task: Task, levels: list[_Level], seat: int) -> Choices:
    numbers: dict[int, int] = {}  # a set's number, by its hash; one set can span several levels
    found = []  # the sets that are new in each level, and its leaves
    # For each node of the level last visited:
    sequences = np.zeros(1, np.int64)  # the seat's moves so far
    depths = np.zeros(1, np.int64)
    sets = np.full(1, NO_SET)  # the seat's set there, if it decides
    together = np.zeros(1, np.bool_)  # whether all seats move there
    for height, level in enumerate(levels):
        set_above = sets[level.parents]
        decided = set_above != NO_SET
        action = np.where(together[level.parents], level.moves[:, seat], level.moves[:, 0])
        extended = 1 + set_above * task.spec.actions + action
        sequences = np.where(decided, extended, sequences[level.parents])
        depths = np.where(decided, depths[level.parents] + 1, depths[level.parents])
        together = level.turns == EVERYONE

        rows = np.flatnonzero(together | (level.turns == seat))
        seen, legal = task.observe(level.states[rows], np.full(len(rows), seat))
        known = set_keys(seen, legal, sequences[rows])
        keys, first, which = np.unique(known, return_index=True, return_inverse=True)
        earlier = len(numbers)
        ids = np.array([numbers.setdefault(key, len(numbers)) for key in keys.tolist()], np.int64)
        sets = np.full(len(level.turns), NO_SET)
        sets[rows] = ids[which]

        new = first[ids >= earlier]
        nodes = rows[new]
        found.append(
            {
                "states": level.states[nodes],
                "observations": seen[new],
                "legal": legal[new],
                "parents": sequences[nodes],
                "depths": depths[nodes],
                "times": level.times[nodes],
                "nodes": np.column_stack([np.full(len(nodes), height), nodes]),
                "leaves": sequences[level.turns <= OVER],
            }
        )
    return Choices(**concatenate(found))
