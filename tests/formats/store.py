"""Stores small unfinished runs in today's format. Run it once for each new format version."""

import json
import shutil
from pathlib import Path

import selfplay
from selfplay.base.storage import VERSIONS

TINY = {"games_per_iteration": 4, "network": {"width": 2, "depth": 1}}
FREEZE = {"unit": "iterations", "delay": 1, "interval": 1, "minimum": 0, "threshold": 9}
LEVELS = {"levels": 2, "payoff_games": 4, "freeze": FREEZE}
VISITS = {"temperature": 1, "search": {"simulations": 2}}
CASES = [
    (["kuhn", "ppo", "pipeline-psro"], [0, 1], {}, LEVELS),
    (["rps", "dqn", "delta-uniform"], [], {"min_memory": 4}, {"save_every_n_episodes": 16}),
    (["tictactoe", "exit", "naive"], [4, 0], {"search": {"simulations": 2}}, {}),
    (["kuhn", "sac", "fixed"], [2, 0], {}, {"benchmarking_episodes": 2}),
    (["ipd", "amtft", "naive"], [(0, 1)], {"min_memory": 4, "memory": 32}, {}),
    (["two-step", "ppo", "naive"], [], {"extensions": ["central-critic", "adaptive-kl"]}, {}),
    (["kuhn", "ppo", "league"], [1, 2], {}, {"archives": 4}),
    (["gym:CartPole-v1", "ppo", "naive"], [7, 1], {}, {}),
    # In format 1, each of these settings chose others by being given.
    (["tictactoe", "exit", "full-history"], [4, 1], VISITS, {"save_every_n_episodes": 16}),
    (["rps", "ppo", "psro"], [], {"horizon": 8}, {"benchmarking_episodes": 4}),
]  # fmt: skip

for parts, moves, agent, scheme in CASES:
    folder = (
        Path(__file__).parent / f"version-{VERSIONS['run']}" / "-".join(parts).replace(":", "-")
    )
    if folder.exists():  # what a release stored is never written again
        continue
    options = {"episodes": 48, "checkpoints": [12], "benchmark_games": 4, "baselines": ["random"]}
    options["settings"] = {"agent": TINY | agent, "scheme": scheme}
    stop = [lambda context: context.episodes >= 20 and context.stop()]
    run = selfplay.train(*parts, out=folder, quiet=True, callbacks=stop, **options)
    position = selfplay.make_task(parts[0]).replay(moves)
    policies = {
        str(path.relative_to(folder)): selfplay.load(path).policy([position], seat=0)[0].tolist()
        for path in (folder, *run.menagerie, *run.checkpoints.values())
    }
    expected = {"parts": parts, "options": options, "moves": moves, "policies": policies}
    (folder / "expected.json").write_text(json.dumps(expected | {"stopped_at": run.episodes}))
    shutil.rmtree(folder / "tensorboard")
    (folder / ".lock").unlink(missing_ok=True)
