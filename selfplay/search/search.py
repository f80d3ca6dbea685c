"""Monte Carlo tree search for a batch of positions."""

import math
from contextlib import suppress
from dataclasses import fields
from time import monotonic

import numpy as np

from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.rules.task import Task
from selfplay.search import root, worlds
from selfplay.search.leaves import Evaluator, with_temperature
from selfplay.search.reuse import Memory
from selfplay.search.root import Result
from selfplay.search.settings import MAX_SIMULATIONS, Search
from selfplay.search.simulator import ENVIRONMENT_BYTES, Simulator, Stop, usual_edges
from selfplay.search.tree import tree_bytes

__all__ = ["MAX_SIMULATIONS", "Evaluator", "Result", "Search", "check_searchable", "search"]

TREE_BYTES = 256 * 2**20  # larger batches are searched a part at a time


def search(
    task: Task,
    states: Array,
    evaluate: Evaluator,
    settings: Search,
    rng: Generator,
    time: int = 0,
    *,
    seconds: float | None = None,
    stop: Stop | None = None,
    memory: Memory | None = None,
    slots: Array | None = None,
    lines: bool = False,
) -> Result:
    """Search from each of `states`, in which a seat is to move after `time` steps of the game.

    A position's search ends early after `seconds`, or once `stop` says so; both are checked
    between rounds. With `settings.reuse`, a `memory` carries trees between the calls for the same
    `slots` [n], which are by default the rows. `lines` fills in `Result.lines`.

    Where a seat cannot see everything, only states that were dealt again are searched.
    """
    if not task.spec.hidden_information:
        return _search(
            task, states, evaluate, settings, rng, time, seconds, stop, memory, slots, lines
        )
    check_searchable(task)
    count, each = worlds.in_each_world(settings)
    dealt = task.redeal(states.repeat(count, axis=0), task.turn(states).clip(0).repeat(count), rng)
    seconds = None if seconds is None else seconds / count
    found = _search(task, dealt, evaluate, each, rng, time, seconds, stop, None, None, lines)
    return worlds.pooled(found, count)


def _search(
    task: Task,
    states: Array,
    evaluate: Evaluator,
    settings: Search,
    rng: Generator,
    time: int,
    seconds: float | None,
    stop: Stop | None,
    memory: Memory | None,
    slots: Array | None,
    lines: bool,
) -> Result:
    timed = seconds is not None or stop is not None
    if timed and settings.selection == "gumbel":
        raise SelfplayError("gumbel selection plans all its simulations, so it cannot stop early")
    if not settings.reuse or task.spec.slow or states.dtype.hasobject:  # no bytes to compare
        memory = None
    if settings.prior_temperature != 1:
        evaluate = with_temperature(evaluate, settings.prior_temperature)
    if slots is None:
        slots = np.arange(len(states))
    parts = len(states) if timed else _parts_needed(task, states, settings)

    results = []
    for rows in np.array_split(np.arange(len(states)), parts):
        deadline = stop if seconds is None else _after(seconds, stop)
        simulator = Simulator(task, states.take(rows, axis=0), evaluate, settings, rng, time)
        if memory:
            memory.recall(simulator.forest, slots[rows])
        simulator.run(deadline)
        if memory:
            memory.keep(simulator.forest, slots[rows])
        trees = simulator.forest.trees
        results.append(root.conclude(trees, simulator.roots, settings, task, lines))
        del simulator, trees  # before the next part's are made
    columns = ([getattr(result, field.name) for result in results] for field in fields(Result))
    return Result(*map(np.concatenate, columns))


def _after(seconds: float, stop: Stop | None) -> Stop:
    """`stop`, which also says so once `seconds` have passed."""
    end = monotonic() + seconds
    return lambda: monotonic() >= end or (stop is not None and stop())


def _parts_needed(task: Task, states: Array, settings: Search) -> int:
    """Into how many parts a batch must be split, for its trees to fit in memory."""
    node_bytes = tree_bytes(1, usual_edges(task), task.spec.seats, states[:1].nbytes)
    if task.spec.slow:
        node_bytes += ENVIRONMENT_BYTES
    one_tree = (settings.simulations + 1) * node_bytes
    if one_tree > 8 * TREE_BYTES:
        most = 8 * TREE_BYTES // node_bytes - 1
        raise SelfplayError(f"one search tree for {task.name} holds at most {most:,} simulations")
    return min(math.ceil(len(states) * one_tree / TREE_BYTES), len(states))


def is_searchable(task: Task) -> bool:
    with suppress(SelfplayError):
        check_searchable(task)
        return True
    return False


def check_searchable(task: Task) -> None:
    """Search sees the whole state, so it would cheat unless what is hidden can be dealt again."""
    spec = task.spec
    if spec.controls or not spec.copyable:
        why = "actions that are vectors" if spec.controls else "states that cannot be copied"
        raise SelfplayError(f"search cannot work with {why}, as in {task.name}; use ppo")
    if spec.perfect_information or (task.redeals and not spec.simultaneous):
        return
    why = "simultaneous moves" if spec.simultaneous else "hidden information"
    remedy = "use a network alone, such as a ppo or dqn agent"
    if not spec.simultaneous and (task.moves or not spec.slow):
        remedy += ", or give the game a `redeal` rule"
    if not spec.simultaneous and "hidden_information" in task.guessed:
        remedy += " (or, if every seat sees all there is, set game.hidden_information=false)"
    raise SelfplayError(
        f"search needs turns and no hidden information, but {task.name} has {why}; {remedy}"
    )
