"""SAC's defaults."""

from collections.abc import Mapping
from typing import Any

from selfplay.algorithms.presets.sizes import REPLAY_BYTES, SLOW_REPLAY, half_game, is_image
from selfplay.methods.presets import Preset, any_game
from selfplay.rules.task import Spec, Task

LONG_GAME = 30  # steps in the longest random game

#: A best response is a pure strategy, so its entropy falls.
BEST_RESPONSE = {"final_entropy_target": 0.05}

PRESETS = (
    Preset(
        "drawn-out",
        "a long game whose length varies: targets span many steps, or entropy pays for stalling",
        {"discount": 0.99, "target_steps": 16},
        suits=lambda task: task.profile.longest - task.profile.length > LONG_GAME,
        responding=BEST_RESPONSE,
    ),
    Preset(
        "long",
        "a long game: rewards are discounted, so that errors fade on their way back",
        {"discount": 0.99},
        suits=lambda task: task.profile.longest > LONG_GAME,
        responding=BEST_RESPONSE,
    ),
    Preset(
        "short",
        "a short game: rewards are not discounted",
        {"discount": 1.0},
        suits=any_game,
        # A short game gives few samples, and a response would freeze after too few updates.
        responding=BEST_RESPONSE | {"reuse": 4.0},
    ),
)


def fitted(settings: Mapping[str, Any], task: Task) -> dict[str, Any]:
    """A preset's `settings`, with batches and a memory that fit the game."""
    spec = task.spec
    decisions = half_game(task)
    sizes = {
        "games_per_iteration": max(16, min(512, 8192 // decisions)),
        "memory": min(20_000 * max(1, decisions // 2), REPLAY_BYTES // (8 * spec.inputs)),
    }
    return sizes | dict(settings) | (SLOW_REPLAY if spec.slow else {})


def network(spec: Spec) -> dict[str, Any]:
    """The network for a game, under any preset."""
    if is_image(spec):
        return {"body": "cnn"}
    return {"width": 64 if spec.inputs <= 64 else 128}
