"""Meta-solvers: plain functions from the row player's payoffs to a mixture for each side.

A solver may give one mixture, for both sides. Its keyword parameters are its settings, which are
converted by their annotations.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pydantic import create_model

from selfplay import registry
from selfplay.arrays import Array
from selfplay.errors import SelfplayError
from selfplay.evaluation.nash import solve_zero_sum
from selfplay.settings import Settings

Solver = Callable[[Array], tuple[Array, Array]]


def nash(payoffs: Array) -> tuple[Array, Array]:
    """An equilibrium, by linear programming."""
    return solve_zero_sum(payoffs)[:2]


def uniform(payoffs: Array) -> tuple[Array, Array]:
    """Everyone alike, which makes PSRO fictitious play."""
    rows, columns = payoffs.shape
    return np.full(rows, 1 / rows), np.full(columns, 1 / columns)


def solver(name: registry.Named, settings: Mapping[str, Any]) -> Solver:
    """The named function with its settings, and with its answers checked."""
    function = name.target = name.target or registry.find("solver", name)
    if not callable(function):
        raise SelfplayError(f"{name} is no meta-solver: it must be a function of the payoffs")
    keywords = dict(settings_model(function).parse(settings, str(name)))

    def solve(payoffs: Array) -> tuple[Array, Array]:
        answer = function(payoffs.copy(), **keywords)
        two = isinstance(answer, tuple | list) and len(answer) > 1 and np.ndim(answer[0])
        sides = answer[:2] if two else (answer, answer)
        row, column = (np.asarray(side, float).ravel() for side in sides)
        for mixture, size in zip((row, column), payoffs.shape, strict=True):
            if len(mixture) != size or not (
                mixture.min() > -1e-6 and abs(mixture.sum() - 1) < 1e-4
            ):
                raise SelfplayError(
                    f"the meta-solver {name} must give {size} probabilities that add up to 1 for "
                    f"a table of shape {payoffs.shape}, but gave {np.round(mixture, 3)}"
                )
        return row.clip(0), column.clip(0)

    return solve


def settings_model(function: Callable[..., Any]) -> type[Settings]:
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())[1:]
    fields: dict[str, Any] = {
        each.name: (
            Any if each.annotation is each.empty else each.annotation,
            ... if each.default is each.empty else each.default,
        )
        for each in parameters
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }
    return create_model("SolverSettings", __base__=Settings, **fields)
