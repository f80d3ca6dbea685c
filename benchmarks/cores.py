"""Expert Iteration's self-play on two cores: threads against one process a core.

    python benchmarks/cores.py RUN

RUN is a Connect Four run. The processes only play, and send nothing back, so theirs is a ceiling.
"""

import multiprocessing
import sys
import time

import numpy as np
import torch

import selfplay
from selfplay.algorithms.expert_iteration.agent import ExpertIteration
from selfplay.cli.printing import table
from selfplay.rollouts.rollout import rollout_in_threads


def simulations_a_second(source, games, threads, precision="auto"):
    torch.set_num_threads(1)
    task, rng = selfplay.make_task("connect4"), np.random.default_rng(0)
    agent = ExpertIteration(precision=precision).tuned(task)
    learner = agent.learner(selfplay.Setup(task, rng, torch.device("cpu"), selfplay.load(source)))
    lineups, rates = np.zeros((games, 2), np.int64), []
    for _ in range(3):
        start = time.perf_counter()
        moves = rollout_in_threads(task, [learner.actor(0)], lineups, rng, threads).lengths.sum()
        rates.append(moves * agent.search.simulations / (time.perf_counter() - start))
    return np.median(rates)


def main():
    source, games = sys.argv[1], ExpertIteration().games_per_iteration
    rates = {
        "one thread, float32": simulations_a_second(source, games, 1, "float32"),
        "one thread": simulations_a_second(source, games, 1),
        "two threads": simulations_a_second(source, games, 2),
    }
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        halves = pool.starmap(simulations_a_second, [(source, games // 2, 1)] * 2)
    rates["two processes"] = sum(halves)
    print(table([["", "simulations/s"], *([name, f"{rate:,.0f}"] for name, rate in rates.items())]))


if __name__ == "__main__":
    main()
