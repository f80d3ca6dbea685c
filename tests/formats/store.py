"""Stores small unfinished runs in today's format. Run it once for each new format version."""

import json
import shutil
from pathlib import Path

import selfplay
from selfplay.storage import VERSIONS

TINY = {"games_per_iteration": 4, "network": {"width": 2, "depth": 1}}
FREEZE = {"unit": "iterations", "delay": 1, "interval": 1, "minimum": 0, "threshold": 9}
LEVELS = {"levels": 2, "payoff_games": 4, "freeze": FREEZE}
CASES = [
    (["kuhn", "ppo", "pipeline-psro"], [0, 1], {}, LEVELS),
    (["rps", "dqn", "delta-uniform"], [], {"min_memory": 4}, {"save_every_n_episodes": 16}),
    (["tictactoe", "exit", "naive"], [4, 0], {"search": {"simulations": 2}}, {}),
    (["kuhn", "sac", "fixed"], [2, 0], {}, {"benchmarking_episodes": 2}),
]  # fmt: skip

for parts, moves, agent, scheme in CASES:
    folder = Path(__file__).parent / f"version-{VERSIONS['run']}" / "-".join(parts)
    folder.mkdir(parents=True)  # which refuses to replace one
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
