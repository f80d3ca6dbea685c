"""The board at a game's end as an extra target.

A result says only who won. The final board says where, which teaches far more from each game.
"""

import numpy as np
from torch import Tensor

from selfplay.base.arrays import Array
from selfplay.rollouts.episodes import Experience


def final_boards(experience: Experience) -> Array:
    """[played rows, inputs]: the same seat's last observation, which stands in for the end."""
    chain = experience.chain
    last = np.zeros(chain.max() + 1, np.int64)
    np.maximum.at(last, chain, np.arange(len(chain)))
    endings = experience.observations[last].astype(np.float16)
    return np.asarray(endings[chain[experience.played]])


def final_board_loss(predicted: Tensor, final: Tensor, cells: Tensor) -> Tensor:
    """The squared error on the first planes of `final`, under the symmetries' `cells`."""
    target = final.float().gather(1, cells[:, : predicted.shape[1]])
    return (predicted - target).square().mean()
