"""Which agent, on which observation, soonest hunts down a Panther that runs straight north?

python experiments/plark_thresholds.py [SECONDS] [FOLDER]
"""

import sys
from itertools import product

import selfplay

seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 120.0
out = sys.argv[2] if len(sys.argv) > 2 else "runs/plark_thresholds"
print("agent  observation  reached       steps  seconds")
for agent, observation in product(("ppo", "dqn", "sac"), ("vector", "image")):
    achieved, steps, took = selfplay.train_until(
        agent, "plark", victory_threshold=0.8, victory_trials=100, max_seconds=seconds,
        testing_interval=10_000, against="plark-north", out=f"{out}/{agent}-{observation}",
        settings={"game.observation": observation, "game.random_starts": True}, quiet=True,
    )  # fmt: skip
    print(f"{agent:7}{observation:13}{achieved!s:7}{steps:12,}{took:9.1f}", flush=True)
