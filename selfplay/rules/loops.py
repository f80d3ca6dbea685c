"""A game's rules, each mapped over a batch of states."""

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rules.game import Game
from selfplay.rules.task import CHANCE, EVERYONE, OVER

RULES = ("turn", "legal", "apply", "observe", "chance")

# `loops_over` puts a game's own rules in the place of these.
turn = Game.turn
legal = Game.legal
apply = Game.apply
observe = Game.observe
chance = Game.chance


def loops_over(rules: Mapping[str, Callable[..., Any]]) -> dict[str, FunctionType]:
    """Copies of the loops below, by name, that call these `rules`.

    The rules are globals: numba inlines those, and leaves them out of its own cache key.
    """
    scope = globals() | dict(rules)
    loops: list[Callable[..., None]] = [turn_all, observe_all, apply_all, chance_all, playout_all]
    return {loop.__name__: FunctionType(loop.__code__, scope) for loop in loops}


def turn_all(states: Array, turns: Array) -> None:
    for row in range(len(states)):
        turns[row] = turn(states[row])


def observe_all(states: Array, seats: Array, observations: Array, masks: Array) -> None:
    for row in range(len(states)):
        observe(states[row], seats[row], observations[row])
        legal(states[row], seats[row], masks[row])


def apply_all(states: Array, moves: Array, rewards: Array, turns: Array) -> None:
    for row in range(len(states)):
        state = states[row]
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
        chance(states[row], weights[row])


def playout_all(
    states: Array, steps: int, actions: int, outcomes: int, seed: np.uint64, rewards: Array
) -> None:
    mask = np.zeros(actions, np.bool_)
    options = np.zeros(actions, np.int64)
    weights = np.zeros(outcomes, np.float32)
    for row in range(len(states)):
        state = states[row]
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
