"""Turns a game's rules into a task: compiled loops that map them over a batch."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, cached_property
from types import FunctionType
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import is_jitted, register_jitable

from selfplay.base.arrays import Array, Generator, kernel, normalise
from selfplay.base.errors import SelfplayError
from selfplay.rules.game import Game
from selfplay.rules.table import RuleTable
from selfplay.rules.task import CHANCE, EVERYONE, OVER, Task

RULES = ("turn", "legal", "apply", "observe", "chance")
STEPS = ("observe", "apply", "branch", "chance", "playout")  # the methods that `table` stands for
PLAYOUT_SEEDS = 2**62
INLINED_DEPTH = 2  # of the helpers below a function that is always inlined
COMPILER_ERRORS = (NumbaError, UnsupportedBytecodeError)


class CompiledTask(Task):
    def __init__(self, game: Game, name: str, compiled: bool = True) -> None:
        self.game = game
        self.name = name
        self.spec = game.spec()
        self.settings = game.given()
        self.defaults = {key: field.default for key, field in type(game).model_fields.items()}
        self.trusted = not game.check_bounds
        self._start = game.start()
        if not (isinstance(self._start, np.ndarray) and self._start.ndim == 1):
            raise SelfplayError(f"the start of {name} must be one flat numpy array")
        self._compiled = compiled
        self._loops = _compile(type(game)) if compiled else _loops(type(game))

    def start(self, games: int) -> Array:
        return np.tile(self._start, (games, 1))

    def turn(self, states: Array) -> Array:
        turns = np.empty(len(states), np.int64)
        self._run("turn_all", states, turns)
        return turns

    def observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        observations = np.zeros((len(states), self.spec.inputs), np.float32)
        legal = np.zeros((len(states), self.spec.actions), np.bool_)
        self._run("observe_all", states, seats, observations, legal)
        return observations, legal

    def apply(self, states: Array, moves: Array) -> tuple[Array, Array]:
        rewards = np.zeros((len(states), self.spec.seats), np.float32)
        turns = np.empty(len(states), np.int64)
        self._run("apply_all", states, moves, rewards, turns)
        return rewards, turns

    def chance(self, states: Array) -> Array:
        weights = np.zeros((len(states), self.spec.chance_outcomes), np.float32)
        self._run("chance_all", states, weights)
        return normalise(weights)

    def playout(self, states: Array, steps: int, rng: Generator) -> Array:
        rewards = np.zeros((len(states), self.spec.seats), np.float32)
        sizes = self.spec.actions, self.spec.chance_outcomes
        seed = np.uint64(rng.integers(PLAYOUT_SEEDS))
        with np.errstate(over="ignore"):  # uncompiled, the generator's wrapping would warn
            self._run("playout_all", states.copy(), steps, *sizes, seed, rewards)
        return rewards

    @cached_property
    def table(self) -> RuleTable | None:
        overridden = any(getattr(type(self), name) != getattr(CompiledTask, name) for name in STEPS)
        if overridden or not is_jitted(self._loops["apply_all"]):
            return None
        try:
            return RuleTable.of(self._loops, self._start.dtype, self.spec)
        except COMPILER_ERRORS as error:
            raise self._uncompilable() from error

    def metrics(self, states: Array) -> dict[str, Array]:
        return self.game.metrics(states)

    def outcomes(self, states: Array) -> Array | None:
        return self.game.outcomes(states)

    @property
    def reads_endings(self) -> bool:
        rules = type(self.game)
        return rules.metrics is not Game.metrics or rules.outcomes is not Game.outcomes

    @property
    def sides(self) -> list[str]:
        return list(self.game.sides) if len(self.game.sides) == self.spec.seats else super().sides

    def picture(self, state: Array, seat: int | None) -> Array | None:
        return self.game.picture(state[0], seat)

    def text(self, state: Array, seat: int | None) -> str | None:
        return self.game.text(state[0], seat)

    def action_name(self, seat: int, action: int) -> str:
        return self.game.action_name(seat, action)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker finds the compiled loops in its own cache."""
        added = {"settings": self.settings, "reward_noise": self.reward_noise}
        return CompiledTask, (self.game, self.name, self._compiled), added

    def _run(self, loop: str, *arguments: Any) -> None:
        try:
            self._loops[loop](*arguments)
        except COMPILER_ERRORS as error:
            raise self._uncompilable() from error

    def _uncompilable(self) -> SelfplayError:
        return SelfplayError(
            f"numba cannot compile the rules of {self.name}; `selfplay check {self.name}` "
            "shows where, and game.compiled=false runs them as they are"
        )


def _loops(game: type[Game]) -> dict[str, Callable[..., None]]:
    """Each rule mapped over a batch. The rules are closure variables, which numba inlines."""
    turn = game.turn
    legal = game.legal
    apply = game.apply
    observe = game.observe
    chance = game.chance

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

    loops: list[Callable[..., None]] = [turn_all, observe_all, apply_all, chance_all, playout_all]
    return {loop.__name__: loop for loop in loops}


@cache
def _compile(game: type[Game]) -> dict[str, Callable[..., None]]:
    # numba notices edits to this file only, so the name of each cache entry carries the rules.
    digest = hashlib.sha256(bytes(game.check_bounds))
    for rule in RULES:
        digest.update(admit(getattr(game, rule), game.check_bounds, set()))
    loops = _loops(game)
    for name, loop in loops.items():
        loop.__qualname__ = f"{game.__name__}_{digest.hexdigest()[:16]}_{name}"
    return {name: kernel(loop) for name, loop in loops.items()}


@cache
def _register(function: Callable[..., Any], checked: bool) -> None:
    # Inlining makes small rules fast, but copies a deep tree of helpers over and over.
    is_small = not _calls_deeper_than(function, INLINED_DEPTH)
    register_jitable(forceinline=is_small, error_model="numpy", boundscheck=checked)(function)


def _calls_deeper_than(function: Callable[..., Any], depth: int) -> bool:
    used = inspect.getclosurevars(function).globals.values()
    helpers = [value for value in used if isinstance(value, FunctionType)]
    return any(depth == 0 or _calls_deeper_than(helper, depth - 1) for helper in helpers)


def admit(function: Callable[..., Any], checked: bool, seen: set[object]) -> bytes:
    """Let compiled code call `function` and its helpers; gives their code and constants."""
    seen.add(function)
    _register(function, checked)
    code = function.__code__
    parts = [code.co_code, repr((code.co_consts, code.co_names)).encode()]
    for _, value in sorted(inspect.getclosurevars(function).globals.items()):
        if isinstance(value, FunctionType):
            parts.append(b"" if value in seen else admit(value, checked, seen))
        elif isinstance(value, np.ndarray):
            parts.append(value.tobytes())
        elif isinstance(value, int | float | tuple | np.generic):
            parts.append(repr(value).encode())
    return b"\0".join(parts)
