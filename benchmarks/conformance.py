"""Runs `selfplay check` on every PettingZoo, Gymnasium and OpenSpiel game that is installed.

    python benchmarks/conformance.py [NAME...]

Each game has a process of its own, since a library may crash on one. It forks, so it needs Linux
or macOS. The exit status is 1 if any game plays otherwise than in its library's own loop. One that
does not replay, because something in it outlasts `reset`, cannot be compared.
"""

import multiprocessing
import sys
import time
import warnings
from collections import Counter

import gymnasium
import mpe2  # noqa: F401  (it registers its games)
import pettingzoo
import pyspiel

import selfplay

MOST_SECONDS = 120
NOT_INSTALLED = ("DependencyNotInstalled", "FailedToImport", "ImportError", "ModuleNotFoundError")


def names():
    yield from (f"gymnasium:{id}" for id in gymnasium.registry)
    yield from (f"pettingzoo:{id}" for id in pettingzoo.aec_registry)
    for kind in pyspiel.registered_games():
        if kind.default_loadable:  # the others wrap a game that has to be named
            yield f"openspiel:{kind.short_name}"


def verdict(name):
    began = time.perf_counter()
    try:
        task = selfplay.make_task(name)
    except selfplay.SelfplayError as error:
        missing = any(sign in str(error) for sign in NOT_INSTALLED)
        return "not installed" if missing else "refused", str(error)
    try:
        passed = selfplay.check(task)
    except selfplay.SelfplayError as error:
        return "no replay" if "do not replay" in str(error) else "differs", str(error)
    assert any("own loop" in line for line in passed)
    return "alike", f"{time.perf_counter() - began:.1f} s"


def in_a_process(name):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(verdict, [name]).get(MOST_SECONDS)
        except multiprocessing.TimeoutError:
            return "unfinished", "it crashed, or took too long"


def main():
    warnings.simplefilter("ignore")
    for warm_up in ("gymnasium:CartPole-v1", "openspiel:goofspiel"):  # so that forks load nothing
        verdict(warm_up)
    counts = Counter()
    for name in sys.argv[1:] or names():
        outcome, detail = in_a_process(name)
        counts[name.partition(":")[0], outcome] += 1
        if outcome != "not installed":
            print(f"{outcome:12}{name:52}{detail.splitlines()[0]:.200}", flush=True)
    for (library, outcome), count in sorted(counts.items()):
        print(f"{library}: {count} {outcome}")
    sys.exit(any(outcome == "differs" for _, outcome in counts))


if __name__ == "__main__":
    main()
