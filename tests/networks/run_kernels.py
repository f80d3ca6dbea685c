"""Runs pickled cases through the kernels of this process's target. It needs no torch, so it also
runs under an emulator."""

import pickle
import sys

import numpy as np

from selfplay.base.hardware import instruction_set
from selfplay.networks.kernels.forward import forward
from selfplay.networks.kernels.packing import pack


def run(cases):
    """The target's name, and for each precision that it has, each case's outputs."""
    target = instruction_set()
    if target is None:
        return None, {}
    outputs = {}
    for eight_bits in (False, True) if target.byte_product else (False,):
        outputs[eight_bits] = []
        for layers, samples in cases:
            network = pack(layers, samples.shape[1], target, eight_bits)
            together = forward(network, samples)
            assert np.array_equal(forward(network, samples[-1:]), together[-1:]), "batches matter"
            outputs[eight_bits].append(together)
    return target.name, outputs


if __name__ == "__main__":
    pickle.dump(run(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
