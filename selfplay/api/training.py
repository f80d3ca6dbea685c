"""`train`: from names, objects and settings to a finished run."""

from collections.abc import Mapping, Sequence
from typing import Any

from selfplay.adapters.make import GameLike
from selfplay.base import remote
from selfplay.base.pools import open_pool
from selfplay.methods.agent import Agent
from selfplay.methods.scheme import Scheme
from selfplay.store.loading import Source
from selfplay.store.run import Run
from selfplay.training.loop import Callback, run_plan
from selfplay.training.plan import Plan, make_plan


def train(
    game: GameLike,
    agent: str | Agent = "ppo",
    scheme: str | Scheme = "naive",
    *,
    out: Source | None = None,
    settings: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callback] = (),
    quiet: bool = False,
    **options: Any,
) -> Run:
    """Train by self-play in the folder `out`, or resume the run that is there.

    The budget is `episodes=` or `time=` (seconds, or text such as "5m"), as a total across
    resumes. docs/runs.md lists the other `options`, such as `seed`, `init` and `workers`.
    `settings` reaches the parts, as in {"agent.learning_rate": 1e-3}. Each callback gets the
    `Context` after each iteration.
    """
    return carry_out(plan_training(game, agent, scheme, out, settings, options), callbacks, quiet)


def plan_training(
    game: GameLike,
    agent: str | Agent,
    scheme: str | Scheme,
    out: Source | None,
    settings: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> Plan:
    """From the arguments of `train`. An option that is None counts as not given."""
    folder = None if out is None else remote.local(out)
    given = {key: value for key, value in options.items() if value is not None}
    return make_plan(game, agent, scheme, folder, {**(settings or {}), **given})


def carry_out(plan: Plan, callbacks: Sequence[Callback], quiet: bool) -> Run:
    """Train by `plan`, with the workers that it asks for."""
    with open_pool(plan.options.workers, plan.options.ray) as pool:
        return run_plan(plan, callbacks, quiet, pool)
