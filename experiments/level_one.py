"""How far can LOLA be exploited? A selfish DQN learns against each quarter of eight seeds.

python experiments/level_one.py [lola-exact | lola-pg]
"""

import sys

import selfplay

EPISODES = {"lola-exact": 200, "lola-pg": 12_800}  # 200 updates of either

agent = sys.argv[1] if len(sys.argv) > 1 else "lola-exact"
if agent not in EPISODES:
    sys.exit(__doc__)
folder = "runs" if agent == "lola-exact" else f"runs/{agent}"
level_0 = [
    selfplay.train(
        "ipd", agent, "independent", episodes=EPISODES[agent], seed=seed,
        out=f"{folder}/level_0/{seed}",
    )
    for seed in range(8)
]  # fmt: skip
settings = {"scheme.against": level_0, "scheme.populations": 4}
run = selfplay.train(
    "ipd", "dqn", "level-1", episodes=6400, settings=settings, out=f"{folder}/level_1"
)
for name, reward in run.scheme_state["report"].items():
    print(f"{name.replace('_', ' '):30}{reward:+.3f}")
