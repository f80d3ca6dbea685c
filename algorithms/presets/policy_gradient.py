"""The defaults of plain policy gradient."""

from typing import Any

from selfplay.algorithms.presets.sizes import is_image
from selfplay.methods.presets import Preset, any_game
from selfplay.rules.task import Spec

PRESETS = (Preset("plain", "any game: one step for each batch of games", suits=any_game),)


def network(spec: Spec) -> dict[str, Any]:
    return {"body": "cnn"} if is_image(spec) else {"width": 64}
