"""Regym's two games on the compiled rules, with the observations that their gym packages give."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.connect4 import Connect4
from selfplay.games.rps import RockPaperScissors
from selfplay.rules.compiled import CompiledTask


class Connect4Twin(CompiledTask):
    def __init__(self) -> None:
        super().__init__(Connect4(), "connect4")

    def native(self, states: Array, seats: Array) -> Sequence[Any]:
        """Each is [empty, own, opposing], by column and then by row."""
        discs = np.array(super().native(states, seats), np.int64).swapaxes(2, 3)
        return list(np.concatenate([1 - discs.sum(1, keepdims=True), discs], 1).copy())


class RockPaperScissorsTwin(CompiledTask):
    def __init__(self, max_repetitions: int = 10, stacked_observations: int = 3) -> None:
        settings = {"rounds": max_repetitions, "recall": stacked_observations}
        super().__init__(RockPaperScissors.parse(settings, ""), "rps")

    def native(self, states: Array, seats: Array) -> Sequence[Any]:
        """Each round, oldest first, is one-hot: 3 * seat 0's throw + seat 1's, or 9 for none."""
        seen = self.observe(states, np.zeros_like(seats))[0]
        first, second = (seen.reshape(len(states), -1, 2, 4).argmax(3) - 1).transpose(2, 0, 1)
        return list(np.eye(10)[np.where(first < 0, 9, 3 * first + second)[:, ::-1]])


TWINS = {"Connect4-v0": Connect4Twin, "RockPaperScissors-v0": RockPaperScissorsTwin}
