"""One Pelican, carried through three ever harder games of Plark on the guided reward.

python experiments/plark_curriculum.py [FOLDER]
"""

import sys

import selfplay

# Stages are passed on wins. A mean reward could be reached by circling for guidance instead.
STAGES = [
    ("pelican_very_easy", ["plark-north"]),
    ("pelican_easy", ["plark-north", "plark-walk"]),
    ("pelican_medium", ["plark-walk"]),
]
stages = [
    {"game": {"preset": preset}, "against": against, "winrate": 0.9, "games": 200}
    | {"episodes": 200_000}
    for preset, against in STAGES
]
out = sys.argv[1] if len(sys.argv) > 1 else "runs/plark_curriculum"
done = selfplay.train_curriculum(
    "ppo", "plark", stages, out=out, settings={"game.reward": "guided"}, quiet=True
)
for run in done.runs:
    print(f"{run.path}: {run.finished} after {run.decisions:,} steps and {run.seconds:.0f} s")
print("Every stage was passed." if done.achieved else "The last stage ran out of its budget.")
