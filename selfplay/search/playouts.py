"""Random playouts, and the simulation loop that runs them without a return to Python."""

import numpy as np

from selfplay.base.arrays import Array, Generator, calling, copy, kernel, normalise, part
from selfplay.rules.compiled import PLAYOUT_SEEDS
from selfplay.rules.table import RuleTable, apply_all, chance_all, observe_all, playout_all
from selfplay.rules.task import CHANCE, OVER, Task
from selfplay.search.look_ahead import credit_wins, trials
from selfplay.search.selection import Selection, select
from selfplay.search.tree import EDGES, NODES, Backup, Trees, back_up, expand

JITTER = 0.01  # of equal priors. It breaks ties, so that no move is favoured for its number.


class Playouts:
    """Equal priors, and the return of one random game of at most `steps` moves."""

    def __init__(self, rng: Generator, steps: int | None = None) -> None:
        self.rng = rng
        self.steps = steps

    def steps_in(self, task: Task) -> int:
        return int(task.spec.max_steps if self.steps is None else self.steps)

    def __call__(self, task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        legal = task.observe(states, seats)[1]
        priors = normalise(legal * (1 + JITTER * self.rng.random(legal.shape, np.float32)))
        return priors, task.playout(states, self.steps_in(task), self.rng)


@kernel
@calling(select, expand, trials, normalise, RuleTable.of)
def simulate(
    trees: Trees,
    states: Array,
    selection: Selection,
    gumbel_logits: Array,
    schedule: Array,
    backup: Backup,
    max_steps: int,
    rules: RuleTable,
    look_ahead: Array,
    playout_steps: int,
    rng: Generator,
    rounds: int,
) -> bool:
    """Up to `rounds` of select, expand and back up, as `Simulator` makes them from Python.

    `states` are bytes, a row for each node. It returns early when the trees need more room, and
    gives whether the search is complete.
    """
    most_leaves = len(trees.simulations) * selection.leaves
    most_edges = most_leaves * max(rules.actions, rules.chance_outcomes)
    for _ in range(rounds):
        first_new = trees.used[NODES]
        if first_new + most_leaves > len(states):
            break
        if trees.used[EDGES] + most_edges > len(trees.edges):
            break
        leaves, parents, moves = select(trees, selection, gumbel_logits, schedule)
        if not len(leaves):
            return True
        children = states[first_new : trees.used[NODES]]
        rewards, turns = _branch(rules, states, parents, moves, children)
        priors, values = _evaluate(rules, children, turns, look_ahead, playout_steps, rng)
        expand(trees, turns, rewards, priors, values, max_steps)
        back_up(trees, leaves, backup)
    return False


@part
def _branch(
    rules: RuleTable, states: Array, parents: Array, moves: Array, children: Array
) -> tuple[Array, Array]:
    """Write into `children` what `moves` make of `states[parents]`; gives rewards and turns."""
    for row in range(len(parents)):
        copy(states[parents[row]], children[row])
    rewards = np.zeros((len(parents), rules.seats), np.float32)
    turns = np.empty(len(parents), np.int64)
    apply_all(rules, children, (moves, rewards, turns))
    return rewards, turns


@part
def _evaluate(
    rules: RuleTable, states: Array, turns: Array, look_ahead: Array, steps: int, rng: Generator
) -> tuple[Array, Array]:
    """As `evaluate_leaves` with `Playouts`, and with the same draws, for the games not over."""
    live = np.empty(states.shape, np.uint8)
    seats = np.empty(len(states), np.int64)  # or CHANCE
    count = 0
    for row in range(len(states)):
        if turns[row] != OVER:
            copy(states[row], live[count])
            seats[count] = CHANCE if turns[row] == CHANCE else max(turns[row], 0)
            count += 1
    live = live[:count]
    seats = seats[:count]
    priors = _priors(rules, live, seats, rng)

    rows, moves = trials(priors, seats, look_ahead)
    tried = np.empty((len(rows), states.shape[1]), np.uint8)
    rewards, _ = _branch(rules, live, rows, moves, tried)

    values = np.zeros((count, rules.seats), np.float32)
    if count:
        seed = np.uint64(rng.integers(0, PLAYOUT_SEEDS))
        playout_all(rules, live, (steps, rules.actions, rules.chance_outcomes, seed, values))
    if len(rows):
        credit_wins(priors, values, seats, rows, moves, rewards)
    return priors, values


@part
def _priors(rules: RuleTable, states: Array, seats: Array, rng: Generator) -> Array:
    """[n, most edges]: nearly equal for a seat's legal moves, and the odds where chance moves."""
    weights = np.zeros((len(states), max(rules.actions, rules.chance_outcomes)), np.float32)
    observation = np.zeros((1, rules.inputs), np.float32)  # written with the mask, and never read
    legal = np.zeros((1, rules.actions), np.bool_)
    for row in range(len(states)):
        state = states[row : row + 1]
        if seats[row] == CHANCE:
            odds = np.zeros((1, rules.chance_outcomes), np.float32)
            chance_all(rules, state, (odds,))
            for outcome in range(rules.chance_outcomes):
                weights[row, outcome] = odds[0, outcome]
            continue
        observe_all(rules, state, (seats[row : row + 1], observation, legal))
        for action in range(rules.actions):
            jitter = np.float32(JITTER) * rng.random(dtype=np.float32)
            if legal[0, action]:
                weights[row, action] = np.float32(1) + jitter
            legal[0, action] = False
    return normalise(weights)
