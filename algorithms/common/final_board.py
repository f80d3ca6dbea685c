"""The board at a game's end as an extra target.

A result says only who won. The final board says where, which teaches far more from each game.
"""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.rollouts.episodes import Experience


def final_boards(experience: Experience, rows: Array, inputs: int) -> Array:
    """[rows, inputs]: the start of the same seat's last observation, which stands for the end."""
    chain = experience.chain
    last = np.zeros(chain.max() + 1, np.int64)
    np.maximum.at(last, chain, np.arange(len(chain)))
    return np.asarray(experience.observations[last[chain[rows]], :inputs])
