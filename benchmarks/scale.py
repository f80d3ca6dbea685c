"""What a large population costs, and what workers gain. Run it on a quiet machine.

python benchmarks/scale.py
"""

import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import machine
import numpy as np
import torch

import selfplay
from selfplay.base.pools import open_pool
from selfplay.training.context import Context
from selfplay.training.plan import make_plan

GAMES = 400


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def population(folder, game, size):
    """A run's context with `size` untrained policies in its menagerie."""
    settings = {"episodes": 1, "scheme.payoff_games": GAMES, "scheme.per_seat": False}
    plan = make_plan(game, "ppo", "sequential-psro", Path(folder), settings)
    context = Context(plan)
    (learner,) = plan.agents
    for _ in range(size):
        context.reset(learner)
        context.archive(learner)
    return plan.scheme, context


def adding(size, rng):
    """Seconds to play the newest policy's matches, solve, publish and track exploitability."""
    with TemporaryDirectory() as folder:
        scheme, context = population(folder, "leduc", size)
        older = context.menagerie.ids()[:-1]
        half = GAMES // 2
        # Only the newest row is timed, so the older cells are filled with noise and not played.
        noise = {"games": half, "wins": [0, 0], "draws": half, "squares": [0, 0]}
        cells = zip(product(older, older), rng.normal(0, 50, len(older) ** 2), strict=True)
        filled = [noise | {"lineup": pair, "sums": [total, -total]} for pair, total in cells]
        context.menagerie.results.restore(filled)
        context.state["statistics"] = []
        assert context.yardstick.tree  # built once for a run
        return timed(lambda: scheme.extend(context))[1]


def nash(table):
    (row, column, _), seconds = timed(lambda: selfplay.solve_zero_sum(table))
    gap = (table @ column).max() - (row @ table).min()
    return f"{seconds:.1f} s, duality gap {gap:.0e}, support {np.count_nonzero(row)}"


def payoff_rates(size=24, games=4000):
    """Games a second with one worker and with two, in turns; each is a median of three."""
    with TemporaryDirectory() as folder, open_pool(1, None) as one, open_pool(2, None) as two:
        menagerie = population(folder, "leduc", size)[1].menagerie
        ids, results = menagerie.ids(), menagerie.results

        def rate(pool):
            results.pool = pool
            for id in ids:
                results.forget(id)
            return size * (size - 1) / 2 * games / timed(lambda: results.table(ids, ids, games))[1]

        return np.median([[rate(one), rate(two)] for _ in range(4)][1:], 0)  # the first starts them


def main():
    torch.set_num_threads(1)
    print(machine.describe())
    rng = np.random.default_rng(0)
    adding(3, rng)
    for size in (50, 100, 200):
        seconds = adding(size, rng)
        print(
            f"adding policy {size}: {seconds:.2f} s, {1000 * seconds / (size - 1):.1f} ms a match"
        )
    noise, skill = rng.normal(size=(1000, 1000)), rng.normal(size=1000)
    print(f"Nash of 1,000, all noise: {nash(noise - noise.T)}")
    print(
        f"Nash of 1,000, skill and noise: {nash(noise - noise.T + np.subtract.outer(skill, skill))}"
    )
    one, two = payoff_rates()
    print(
        f"payoff games a second: {one:,.0f} with one worker, {two:,.0f} with two ({two / one:.2f}x)"
    )


if __name__ == "__main__":
    main()
