"""A game's rules, each mapped over a batch of states."""

# ruff: noqa: F821

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator, jitable
from selfplay.rules.task import CHANCE, EVERYONE, OVER

RULES = ("turn", "legal", "apply", "observe", "chance", "redeal")

# `loops_over` defines these for each game.
turn: Callable[..., int]
legal: Callable[..., None]
apply: Callable[..., None]
observe: Callable[..., None]
chance: Callable[..., None]
redeal: Callable[..., None]
state_at: Callable[[Array, int], Any]


def loops_over(rules: Mapping[str, Callable[..., Any]], records: bool) -> dict[str, FunctionType]:
    """Copies of the loops below, by name, that call these `rules`.

    The rules are globals: numba inlines those, and leaves them out of its own cache key.
    """
    scope = globals() | dict(rules) | {"state_at": _record_at if records else _row_at}
    loops: list[Callable[..., None]] = [turn_all, observe_all, apply_all, chance_all, playout_all]
    loops.append(redeal_all)
    return {loop.__name__: FunctionType(loop.__code__, scope) for loop in loops}


@jitable
def _row_at(states: Array, row: int) -> Any:
    return states[row]


@jitable
def _record_at(states: Array, row: int) -> Any:
    return states[row, 0]


def turn_all(states: Array, turns: Array) -> None:
    for row in range(len(states)):
        turns[row] = turn(state_at(states, row))


def observe_all(states: Array, seats: Array, observations: Array, masks: Array) -> None:
    for row in range(len(states)):
        observe(state_at(states, row), seats[row], observations[row])
        legal(state_at(states, row), seats[row], masks[row])


def apply_all(states: Array, moves: Array, rewards: Array, turns: Array) -> None:
    for row in range(len(states)):
        state = state_at(states, row)
        paid = rewards[row]
        mover = turn(state)
        if mover == EVERYONE:
            for seat in range(len(paid)):
                apply(state, seat, moves[row, seat], paid)
        elif mover > OVER:
            apply(state, mover, moves[row, 0], paid)
        turns[row] = turn(state)


def chance_all(states: Array, weights: Array) -> None:
    for row in range(len(states)):
        chance(state_at(states, row), weights[row])


def redeal_all(states: Array, seats: Array, rng: Generator) -> None:
    for row in range(len(states)):
        redeal(state_at(states, row), seats[row], rng)


def playout_all(
    states: Array, steps: int, actions: int, outcomes: int, seed: np.uint64, rewards: Array
) -> None:
    mask = np.zeros(actions, np.bool_)
    options = np.zeros(actions, np.int64)
    weights = np.zeros(outcomes, np.float32)
    for row in range(len(states)):
        state = state_at(states, row)
        paid = rewards[row]
        steps_left = steps
        while steps_left:
            mover = turn(state)
            if mover <= OVER:
                break
            # A linear congruential step: a numpy generator is slow to pass in.
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            draw = np.int64(seed >> np.uint64(33)) / 2**31  # from 0 to 1
            if mover == CHANCE:
                weights[:] = 0
                chance(state, weights)
                action = 0
                rest = draw * weights.sum()
                for outcome in range(outcomes):
                    if weights[outcome] > 0 and rest >= 0:
                        action = outcome
                        rest -= weights[outcome]
            else:
                legal(state, mover, mask)
                count = 0
                for action in range(actions):
                    # Each is written down, and kept only if legal: a branch would mispredict.
                    options[count] = action
                    count += mask[action]
                    mask[action] = False
                action = options[int(draw * count)]
                steps_left -= 1
            apply(state, mover, action, paid)
