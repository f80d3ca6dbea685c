"""KLENT's defaults."""

from collections.abc import Mapping
from typing import Any

from selfplay.algorithms.presets.sizes import REPLAY_BYTES, is_board, is_image, is_large_board
from selfplay.methods.presets import Preset, any_game
from selfplay.rules.task import Spec, Task

PRESETS = (
    Preset(
        "board",
        "a board: convolutions, which also learn to predict how the board will end",
        {"final_planes": 2},
        suits=lambda task: is_large_board(task.spec) and not is_image(task.spec),
    ),
    Preset("plain", "no board: dense layers", {"reuse": 1.0}, suits=any_game),
)


def fitted(settings: Mapping[str, Any], task: Task) -> dict[str, Any]:
    """A preset's `settings`, fitted to the game's size."""
    spec = task.spec
    planes = spec.observation[0] if is_board(spec) else 0
    return dict(settings) | {
        "memory": min(200_000, REPLAY_BYTES // (4 * spec.inputs + 3 * spec.actions)),
        "final_planes": min(settings.get("final_planes", 0), planes),
    }


def network(spec: Spec) -> dict[str, Any]:
    """The network for a game, under any preset."""
    if is_image(spec):
        return {"body": "cnn"}
    if is_large_board(spec):
        return {"body": "board", "channels": 32, "depth": 3}
    return {"body": "residual"}
