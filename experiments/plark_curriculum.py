"""One Pelican, carried through three ever harder games of Plark on the guided reward.

python experiments/plark_curriculum.py [FOLDER]
"""

import sys

import selfplay

NAMES = ("pelican_moves", "buoys", "buoy_range", "torpedo_speeds", "torpedo_range")
STAGES = [
    (5, (15, 5, 3, [3, 2], 3)),
    (7, (15, 5, 3, [2, 2], 2)),
    (10, (10, 3, 2, [2, 1], 2)),
]

stages = [
    {"game": dict(zip(NAMES, values, strict=True)), "threshold": threshold, "episodes": 200_000}
    for threshold, values in STAGES
]
out = sys.argv[1] if len(sys.argv) > 1 else "runs/plark_curriculum"
done = selfplay.train_curriculum(
    "ppo", "plark", stages, out=out, against="plark-walk",
    settings={"game.reward": "guided"}, quiet=True,
)  # fmt: skip
for run in done.runs:
    print(f"{run.path}: {run.finished} after {run.decisions:,} steps and {run.seconds:.0f} s")
print("Every stage was passed." if done.achieved else "The last stage ran out of its budget.")
