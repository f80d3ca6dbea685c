"""Priors and values for new nodes, including those at which no seat is to move."""

from collections.abc import Callable

import numpy as np

from selfplay.base.arrays import Array, Generator, softmax
from selfplay.rules.task import CHANCE, OVER, Spec, Task

#: (task, states [n], seats to move [n]) -> priors [n, actions], zero only for illegal moves, and
#: values [n, seats].
Evaluator = Callable[[Task, Array, Array], tuple[Array, Array]]


def most_edges(spec: Spec) -> int:
    return max(spec.actions, spec.chance_outcomes)


def evaluate_leaves(
    task: Task, states: Array, turns: Array, evaluate: Evaluator, rng: Generator
) -> tuple[Array, Array]:
    """Priors [n, most edges] and values [n, seats].

    A chance node's priors are its odds, and its value is that of one sampled outcome. A game
    that has truncated itself names no mover, so it is valued as seat 0 sees it.
    """
    spec = task.spec
    if len(turns) and not spec.chance_outcomes and turns[turns.argmin()] >= 0:
        return evaluate(task, states, turns)

    priors = np.zeros((len(states), most_edges(spec)), np.float32)
    values = np.zeros((len(states), spec.seats), np.float32)
    at_chance = np.flatnonzero(turns == CHANCE)
    if len(at_chance):
        priors[at_chance, : spec.chance_outcomes] = task.chance(states[at_chance])
        settled_states = states.copy()
        settled_turns = turns.copy()
        task.settle(settled_states, settled_turns, values, rng, branch=True)
    else:
        settled_states = states
        settled_turns = turns

    live = np.flatnonzero(settled_turns != OVER)
    if len(live):
        seats = np.maximum(settled_turns[live], 0)
        policy, estimates = evaluate(task, settled_states.take(live, axis=0), seats)
        values[live] += estimates
        deciding = turns[live] >= 0
        priors[live[deciding], : spec.actions] = policy[deciding]
    return priors, values


def with_temperature(evaluate: Evaluator, temperature: float) -> Evaluator:
    """`evaluate`, with its priors raised to the power 1 / `temperature`."""

    def tempered(task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        priors, values = evaluate(task, states, seats)
        return softmax(np.log(priors + 1e-37), priors > 0, temperature), values

    return tempered
