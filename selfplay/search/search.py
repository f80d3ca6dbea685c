"""Monte Carlo tree search for a batch of positions: select, expand, back up."""

import math
from dataclasses import fields

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.rules.task import OVER, Task
from selfplay.search import root
from selfplay.search.leaves import (
    Evaluator,
    evaluate_leaves,
    most_edges,
    with_look_ahead,
    with_temperature,
)
from selfplay.search.root import Result
from selfplay.search.selection import Selection, select
from selfplay.search.settings import MAX_SIMULATIONS, Search
from selfplay.search.tree import ROOT, Trees, back_up, expand

__all__ = ["MAX_SIMULATIONS", "Evaluator", "Result", "Search", "check_searchable", "search"]

TREE_BYTES = 256 * 2**20  # larger batches are searched a part at a time
ENVIRONMENT_BYTES = 10_000  # a guess at a copy of an outside one
LONG_GAME = 50  # steps of random play, beyond which early wins are too rare to be learnt


def search(
    task: Task, states: Array, evaluate: Evaluator, settings: Search, rng: Generator, time: int = 0
) -> Result:
    """Search from each of `states`, in which a seat is to move after `time` steps of the game."""
    if settings.prior_temperature != 1:
        evaluate = with_temperature(evaluate, settings.prior_temperature)
    if _looks_ahead(task, settings):
        evaluate = with_look_ahead(evaluate, rng)
    parts = np.array_split(states, _parts_needed(task, states, settings))
    results = [_search(task, part, evaluate, settings, rng, time) for part in parts]
    columns = ([getattr(result, field.name) for result in results] for field in fields(Result))
    return Result(*map(np.concatenate, columns))


def _search(
    task: Task, root_states: Array, evaluate: Evaluator, settings: Search, rng: Generator, time: int
) -> Result:
    spec = task.spec
    steps_left = int(spec.max_steps) - time
    count = len(root_states)
    nodes = settings.simulations + 1
    trees = Trees.allocate(count, nodes, most_edges(spec), spec.seats)
    selection = Selection.of(settings, spec.max_return)
    # The state of every node of every tree, in the order in which they are made.
    states = np.empty((count * nodes, *root_states.shape[1:]), root_states.dtype)
    states[:count] = root_states
    stored = count

    turns = task.turn(root_states)
    priors, values = evaluate_leaves(task, root_states, turns, evaluate, rng)
    roots = root.prepare(np.maximum(turns, 0), priors, values, settings, rng)
    rewards = np.zeros_like(values)
    priors = roots.noisy_priors[turns != OVER]
    values = values[turns != OVER]
    expand(trees, ROOT, np.arange(count), 0, turns, rewards, priors, values, steps_left)

    for new in range(1, nodes):
        growing, parents, moves = select(trees, selection, new, roots.gumbel_logits, roots.schedule)
        if len(growing):
            children = states.take(parents, axis=0)
            rewards, turns = task.branch(children, moves, rng)
            states[stored : stored + len(children)] = children
            live = (turns != OVER).nonzero()[0]
            priors, values = evaluate_leaves(
                task, children.take(live, axis=0), turns.take(live), evaluate, rng
            )
            expand(trees, new, growing, stored, turns, rewards, priors, values, steps_left)
            stored += len(children)
        back_up(trees, new, float(settings.discount), settings.solve, spec.win_draw_loss)

    return root.conclude(trees, roots, settings, spec)


def _looks_ahead(task: Task, settings: Search) -> bool:
    if not task.spec.win_draw_loss:
        return False
    if settings.look_ahead is not None:
        return settings.look_ahead
    return settings.solve and not task.spec.slow and task.profile.length > LONG_GAME


def _parts_needed(task: Task, states: Array, settings: Search) -> int:
    """Into how many parts a batch must be split, for its trees to fit in memory."""
    spec = task.spec
    node_bytes = Trees.node_bytes(most_edges(spec), spec.seats) + states[:1].nbytes
    if spec.slow:
        node_bytes += ENVIRONMENT_BYTES
    tree_bytes = (settings.simulations + 1) * node_bytes
    if tree_bytes > 8 * TREE_BYTES:
        most = 8 * TREE_BYTES // node_bytes - 1
        raise SelfplayError(f"one search tree for {task.name} holds at most {most:,} simulations")
    return min(math.ceil(len(states) * tree_bytes / TREE_BYTES), len(states))


def check_searchable(task: Task) -> None:
    """Search sees the whole state, so with hidden information it would cheat."""
    spec = task.spec
    if spec.controls or not spec.copyable:
        why = "actions that are vectors" if spec.controls else "states that cannot be copied"
        raise SelfplayError(f"search cannot work with {why}, as in {task.name}; use ppo")
    if spec.perfect_information:
        return
    why = "simultaneous moves" if spec.simultaneous else "hidden information"
    remedy = "use a network alone, such as a ppo or dqn agent"
    if not spec.simultaneous and "hidden_information" in task.guessed:
        remedy += " (or, if every seat sees all there is, set game.hidden_information=false)"
    raise SelfplayError(
        f"search needs turns and no hidden information, but {task.name} has {why}; {remedy}"
    )
