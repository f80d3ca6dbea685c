"""Training on each sample as seen under a random one of the game's symmetries."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from selfplay.base.arrays import Generator
from selfplay.rules.task import Spec, Symmetry


class Symmetries:
    def __init__(self, spec: Spec, symmetries: Sequence[Symmetry], device: torch.device) -> None:
        cells = [np.arange(spec.inputs), *(symmetry.cells for symmetry in symmetries)]
        actions = [np.arange(spec.actions), *(symmetry.actions for symmetry in symmetries)]
        self._cells = torch.from_numpy(np.stack(cells)).to(device)
        self._actions = torch.from_numpy(np.stack(actions)).to(device)

    def draw(self, count: int, rng: Generator) -> tuple[Tensor, Tensor]:
        """For `gather`: where each input [count, inputs] and action [count, actions] comes from."""
        drawn = torch.from_numpy(rng.integers(len(self._cells), size=count)).to(self._cells.device)
        return self._cells.index_select(0, drawn), self._actions.index_select(0, drawn)
