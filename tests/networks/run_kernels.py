"""Runs pickled cases through the kernels of this process's target. It needs no torch, so it also
runs under an emulator."""

import pickle
import sys

import numpy as np

from selfplay.base.hardware import instruction_set
from selfplay.networks.kernels.forward import forward
from selfplay.networks.kernels.packing import pack
from selfplay.networks.kernels.product import Matrix, multiply


def check_products():
    """The only part of learning's convolutions that is written for the vector registers."""
    rng = np.random.default_rng(0)
    for rows in range(1, 14):
        left, right = rng.random((rows, 5), np.float32), rng.random((5, 32), np.float32)
        out = np.ones((rows, 32), np.float32)
        matrices = [Matrix(each.ravel(), each.shape[1], 1) for each in (left, right, out)]
        adds = rows % 2 == 0
        multiply(*matrices, (rows, 5, 32), adds)
        assert np.allclose(out, left @ right + adds)


def run(cases):
    """The target's name, and for each precision that it has, each case's outputs."""
    target = instruction_set()
    if target is None:
        return None, {}
    check_products()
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
