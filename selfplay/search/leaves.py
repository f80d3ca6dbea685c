"""Priors and values for new nodes, including those at which no seat is to move."""

from collections.abc import Callable

import numpy as np

from selfplay.base.arrays import Array, Generator, normalise, softmax
from selfplay.rules.task import CHANCE, OVER, Spec, Task

#: (task, states [n], seats to move [n]) -> priors [n, actions], zero only for illegal moves, and
#: values [n, seats].
Evaluator = Callable[[Task, Array, Array], tuple[Array, Array]]

WINNING_PRIOR = 100  # before normalising, against 1 for all other moves together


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


def with_look_ahead(evaluate: Evaluator, rng: Generator) -> Evaluator:
    """`evaluate`, but a position that can be won at once is worth that, whatever the priors say.

    In a long game early endings are too rare to be learnt: the priors never try such a move, so
    self-play never meets one, and learns to walk into them.
    """

    def looking_ahead(task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        priors, values = evaluate(task, states, seats)
        rows, moves = np.divmod(np.flatnonzero(priors > 0), priors.shape[1])
        rewards, _ = task.branch(states.take(rows, axis=0), moves[:, None], rng)
        wins = np.flatnonzero(rewards[np.arange(len(rows)), seats[rows]] > 0)
        if not len(wins):
            return priors, values
        won = rows[wins]
        priors = priors.copy()  # both may lie in a cache
        values = values.copy()
        priors[won, moves[wins]] = WINNING_PRIOR
        priors[won] = normalise(priors[won])
        values[won] = rewards[wins]
        return priors, values

    return looking_ahead
