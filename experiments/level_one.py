"""How far can exact LOLA be exploited? A selfish DQN learns against each quarter of eight seeds.

python experiments/level_one.py
"""

import selfplay

level_0 = [
    selfplay.train(
        "ipd", "lola-exact", "independent", episodes=200, seed=seed, out=f"runs/level_0/{seed}"
    )
    for seed in range(8)
]
settings = {"scheme.against": level_0, "scheme.populations": 4}
run = selfplay.train("ipd", "dqn", "level-1", episodes=6400, settings=settings, out="runs/level_1")
for name, reward in run.scheme_state["report"].items():
    print(f"{name.replace('_', ' '):30}{reward:+.3f}")
