"""Players of rock-paper-scissors that always make the same throw."""

from typing import ClassVar

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.scripted import Scripted
from selfplay.players.player import View


class _OneThrow(Scripted):
    plays = "rps"
    deterministic = True
    throw: ClassVar[int]

    def weights(self, view: View) -> Array:
        return np.asarray(view.legal & (np.arange(3) == self.throw))


class Rock(_OneThrow):
    name = "rps-rock"
    throw = 0


class Paper(_OneThrow):
    name = "rps-paper"
    throw = 1


class Scissors(_OneThrow):
    name = "rps-scissors"
    throw = 2
