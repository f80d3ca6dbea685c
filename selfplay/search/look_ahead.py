"""Looking one move ahead of each new node, for a win that the priors would miss.

In a long game early endings are too rare to be learnt: the priors never try such a move, so
self-play never meets one, and learns to walk into them. In the same way a player would pass in a
lost position, if it never searched the opponent's pass that ends the game.
"""

import numpy as np

from selfplay.base.arrays import Array, Generator, calling, kernel, normalise
from selfplay.rules.task import Task
from selfplay.search.leaves import Evaluator
from selfplay.search.settings import Search

LONG_GAME = 50  # steps of random play, beyond which early wins are too rare to be learnt
#: Legal moves along one random game. With more, too few of them end it to repay trying them all
#: at every node, and only the root does so.
MOST_TRIALS = 5000
WINNING_PRIOR = 100  # before normalising, against 1 for all other moves together


def actions_to_try(task: Task, settings: Search, at_root: bool) -> Array:
    """The actions that are tried wherever they are legal; none if there is no look-ahead."""
    spec = task.spec
    every_action = np.arange(spec.actions)
    no_action = every_action[:0]
    if not spec.win_draw_loss:
        return no_action
    if settings.look_ahead is not None:
        return every_action if settings.look_ahead else no_action
    if not settings.solve or spec.slow:
        return no_action
    profile = task.profile
    if profile.closing_action is not None:  # it is cheap to try, however long the game is
        return np.array([profile.closing_action])
    if profile.length <= LONG_GAME:
        return no_action
    affordable = profile.length * profile.branching <= MOST_TRIALS
    return every_action if affordable or at_root else no_action


def with_look_ahead(evaluate: Evaluator, actions: Array, rng: Generator) -> Evaluator:
    """`evaluate`, but a position that one of `actions` wins at once is worth that."""
    if not len(actions):
        return evaluate

    def looking_ahead(task: Task, states: Array, seats: Array) -> tuple[Array, Array]:
        priors, values = evaluate(task, states, seats)
        rows, moves = trials(priors, seats, actions)
        if len(rows):
            rewards, _ = task.branch(states.take(rows, axis=0), moves, rng)
            priors = priors.copy()  # an evaluator may keep both
            values = values.copy()
            credit_wins(priors, values, seats, rows, moves, rewards)
        return priors, values

    return looking_ahead


@kernel
def trials(priors: Array, turns: Array, actions: Array) -> tuple[Array, Array]:
    """The rows [k] and moves [k, 1] at which one of `actions` is open to a seat."""
    rows = np.empty(len(priors) * len(actions), np.int64)
    moves = np.empty((len(rows), 1), np.int64)
    count = 0
    for row in range(len(priors)):
        for action in actions:
            if priors[row, action] > 0 and turns[row] >= 0:
                rows[count] = row
                moves[count, 0] = action
                count += 1
    return rows[:count], moves[:count]


@kernel
@calling(normalise)
def credit_wins(
    priors: Array, values: Array, turns: Array, rows: Array, moves: Array, rewards: Array
) -> None:
    """Change `priors` and `values` where the `rewards` [k, seats] of a trial favour its mover."""
    won = np.zeros(len(priors), np.bool_)
    for trial in range(len(rows)):
        row = rows[trial]
        if rewards[trial, turns[row]] > 0:
            won[row] = True
            priors[row, moves[trial, 0]] = WINNING_PRIOR
            for seat in range(values.shape[1]):
                values[row, seat] = rewards[trial, seat]
    for row in range(len(priors)):
        if won[row]:
            shares = normalise(priors[row : row + 1])
            for action in range(priors.shape[1]):
                priors[row, action] = shares[0, action]
