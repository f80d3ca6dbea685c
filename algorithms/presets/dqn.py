"""DQN's defaults, which amTFT and LTFT share."""

from collections.abc import Mapping, Sequence
from typing import Any

from selfplay.algorithms.presets.sizes import REPLAY_BYTES, SLOW_REPLAY, is_board, is_image
from selfplay.methods.presets import Preset, any_game
from selfplay.rules.task import Spec, Task

DILEMMA = {
    "games_per_iteration": 16,
    "batch_size": 128,
    "learning_rate": 5e-3,
    "discount": 0.96,
    "memory": 5000,
    "prioritised": False,
    "centre": True,
    "temperature": [(0, 2), (0.33, 0.5), (0.66, 0.1)],
}
BOARD_DILEMMA = DILEMMA | {
    "games_per_iteration": 32,
    "batch_size": 256,
    "tau": 0.05,
    "memory": 25_000,
    "optimiser": "soap",
    "learning_rate": 2e-3,
    "temperature": [(0, 0.5), (0.3, 0.03)],
}


def is_dilemma(spec: Spec) -> bool:
    """Whether two seats move at once in a compiled general-sum game."""
    return spec.seats == 2 and spec.simultaneous and not (spec.zero_sum or spec.slow)


PRESETS = (
    Preset(
        "board-dilemma",
        "two seats move at once on a board, in a general-sum game: soft-Q exploration, and SOAP",
        BOARD_DILEMMA,
        suits=lambda task: is_dilemma(task.spec) and is_board(task.spec),
    ),
    Preset(
        "dilemma",
        "two seats move at once in a general-sum game: soft-Q exploration, and a short memory",
        DILEMMA,
        suits=lambda task: is_dilemma(task.spec),
    ),
    Preset(
        "zero-sum",
        "an opponent's every line needs an answer: epsilon stays high",
        suits=lambda task: task.contest,
    ),
    Preset(
        "control",
        "no opponent's lines need covering: epsilon falls low",
        {"epsilon_end": 0.05},
        suits=any_game,
    ),
)


def fitted(settings: Mapping[str, Any], task: Task, min_memory: int) -> dict[str, Any]:
    """A preset's `settings`, fitted to the game. The memory holds `min_memory` at least."""
    spec = task.spec
    sample_bytes = 8 * spec.inputs + spec.actions
    memory = min(settings.get("memory", 200_000), REPLAY_BYTES // sample_bytes)
    defaults = {**settings, "memory": max(memory, min_memory)}
    if "temperature" in settings:
        defaults["temperature"] = in_units(settings["temperature"], task)
    return defaults | SLOW_REPLAY if spec.slow else defaults


def in_units(schedule: Sequence[tuple[float, float]], task: Task) -> list[tuple[float, float]]:
    """A temperature is an amount of reward."""
    return [(share, temperature * task.reward_unit) for share, temperature in schedule]


def network(spec: Spec) -> dict[str, Any]:
    """The network for a game, under any preset."""
    if is_image(spec):
        return {"body": "cnn"}
    return {"width": 64} if is_dilemma(spec) else {}
