"""Sharing one round's leaves between cores.

One thread walks the tree, so a search does not depend on how the threads are timed.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from selfplay.base.arrays import Array
from selfplay.networks.fused import Fused
from selfplay.networks.network import Network
from selfplay.search.evaluators import Inferring

LEAST_WORK = 10_000_000  # multiplications that repay the waking of a thread


def on_all_cores(network: Network, fastest: Network | Fused) -> Inferring:
    """`fastest`, a copy of `network`, run on as many threads as torch may use here."""
    threads = torch.get_num_threads()
    if threads == 1 or not isinstance(fastest, Fused):  # torch shares out its own work
        return fastest
    return SharedOut(fastest, threads, math.ceil(LEAST_WORK / _multiplications(network)))


def _multiplications(network: Network) -> int:
    """Roughly, for one position: a convolution uses its weights at every cell of the board."""
    weights = sum(weight.numel() for weight in network.parameters())
    if network.settings.body in ("mlp", "residual"):
        return weights
    return weights * math.prod(network.layout.observation[1:])


class SharedOut:
    """Gives each thread at least `least` observations. The threads end with this object."""

    def __init__(self, network: Inferring, threads: int, least: int) -> None:
        self.layout = network.layout
        self._network = network
        self._threads = threads
        self._least = least
        self._pool = ThreadPoolExecutor(threads - 1)

    def infer(self, observations: Array) -> tuple[Array, Array]:
        shares = min(self._threads, len(observations) // self._least)
        if shares < 2:
            return self._network.infer(observations)
        own, *others = np.array_split(observations, shares)
        futures = [self._pool.submit(self._network.infer, share) for share in others]
        outputs = [self._network.infer(own), *(future.result() for future in futures)]
        logits, values = zip(*outputs, strict=True)
        return np.concatenate(logits), np.concatenate(values)
