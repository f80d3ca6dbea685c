"""A `Rules` game in which each draw is a chance move, so that its tree can be listed.

A draw is answered from a script. When the script runs out, the call that drew is abandoned, and
is made again from the same position once chance has moved.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from selfplay.adapters.python_game import RulesClass, RulesEnvironment, copied
from selfplay.base.arrays import Array, Generator
from selfplay.base.errors import SelfplayError
from selfplay.rules.task import CHANCE, OVER

MOST_OUTCOMES = 128


class Unlistable(SelfplayError):
    """The game draws in a way that has too many outcomes, or infinitely many."""


class _Undecided(BaseException):  # so that a game's own `except Exception` lets it through
    def __init__(self, odds: Array) -> None:
        self.odds = odds


class ScriptedGenerator:
    """Those methods of a numpy Generator that choose among a few outcomes."""

    def __init__(self, script: Sequence[int] = ()) -> None:
        self._script = iter(script)

    def _draw(self, count: int, odds: Any = None) -> int:
        if count > MOST_OUTCOMES:
            raise Unlistable(f"it draws one of {count:,} outcomes")
        if count == 1:
            return 0
        outcome = next(self._script, None)
        if outcome is None:
            raise _Undecided(np.ones(count) / count if odds is None else odds / odds.sum())
        return outcome

    def integers(
        self, low: int, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False
    ) -> Any:
        options = range(low + endpoint) if high is None else range(low, high + endpoint)
        return _shaped(size, lambda: options[self._draw(len(options))])

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        options = list(range(a) if np.ndim(a) == 0 else np.asarray(a))
        odds = [1.0] * len(options) if p is None else list(p)

        def one() -> Any:
            at = self._draw(len(options), np.array(odds))
            if replace:
                return options[at]
            del odds[at]
            return options.pop(at)

        return _shaped(size, one)

    def permutation(self, x: Any) -> Array:
        items = np.arange(x) if np.ndim(x) == 0 else np.asarray(x)
        return np.asarray(items[self.choice(len(items), len(items), replace=False)])

    def shuffle(self, x: Any) -> None:
        order = self.permutation(len(x))
        x[:] = x[order] if isinstance(x, np.ndarray) else [x[at] for at in order]

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Unlistable(f"it draws by rng.{name}")


def _shaped(size: Any, draw: Callable[[], Any]) -> Any:
    if size is None:
        return draw()
    drawn = np.array([draw() for _ in range(int(np.prod(size)))])
    return drawn.reshape(*np.atleast_1d(size), *drawn.shape[1:])


class ListedEnvironment(RulesEnvironment):
    """It never changes a `Rules` object that it has kept, so copies share those."""

    def __init__(self, rules: RulesClass) -> None:
        super().__init__(rules)
        self._script: tuple[int, ...] = ()
        self._odds = np.ones(1)
        self._begun = False

    def reset(self, seed: int) -> None:
        self._script = ()
        self._begun = False
        self._attempt()

    def step(self, actions: Sequence[Any]) -> Sequence[float]:
        if self.turn == CHANCE:
            self._script = (*self._script, actions[0])
        else:
            self._pending = actions[0]
            self._script = ()
        self._attempt()
        return self._rewards() if self.turn == OVER else [0.0] * self.rules.example.seats

    def _attempt(self) -> None:
        rng = ScriptedGenerator(self._script)
        try:
            if self._begun:
                assert self._pending is not None
                game, _ = copied(self.game, self.rng, rng)
                game.play(self.rules.moves[self._pending])
            else:
                game = self.rules.new(rng)
        except _Undecided as undecided:
            self._odds = undecided.odds
            self.turn = CHANCE
            return
        self.game = game
        self.rng = rng
        self._begun = True
        self._find_turn()

    def native(self, seat: int) -> Any:
        return copied(self.game, self.rng, np.random.default_rng(0))[0]

    def chance(self) -> Sequence[tuple[int, float]]:
        return [(outcome, odds) for outcome, odds in enumerate(self._odds.tolist()) if odds > 0]

    def copy(self, rng: Generator | None = None) -> Self:
        return copy.copy(self)


def tree_size(rules: RulesClass, most: int) -> float:
    """Knuth's estimate of the histories, from a few random games; infinite if far above `most`."""
    rng = np.random.default_rng(0)
    env = ListedEnvironment(rules)
    sizes = []
    for _ in range(16):
        width = 1
        size = 0
        try:
            env.reset(0)
            while env.turn != OVER and size < 100 * most:
                if env.turn == CHANCE:
                    options = [outcome for outcome, _ in env.chance()]
                else:
                    options = rules.legal_actions(env.game)
                width *= len(options)
                size += width
                env.step([options[rng.integers(len(options))]])
        except (Unlistable, TypeError):  # the second, for an argument that the script lacks
            return np.inf
        if env.turn != OVER:
            return np.inf
        sizes.append(size)
    return float(np.mean(sizes))
