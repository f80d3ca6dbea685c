"""Learning's convolutions against torch's own."""

import numpy as np
import pytest
import torch

from selfplay.base.hardware import instruction_set
from selfplay.networks import fast_convolution
from selfplay.networks.devices import torch_threads
from selfplay.networks.kernels.winograd import TILE_SIDES, plan_for
from selfplay.networks.layers import Past
from selfplay.networks.network import Layout, Network

pytestmark = pytest.mark.skipif(instruction_set() is None, reason="this CPU has no vector kernels")

#: Samples, rows, columns, input channels and output channels.
SHAPES = [
    (5, 9, 9, 16, 32),
    (37, 8, 8, 19, 16),
    (3, 7, 6, 11, 20),
    (9, 2, 13, 3, 5),
    (1, 1, 1, 1, 1),
    (2, 19, 19, 32, 48),
]


def test_the_shapes_cover_every_size_of_tile():
    assert {plan_for(*shape[1:3]).tile for shape in SHAPES} == set(TILE_SIDES)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_outputs_and_gradients_are_torchs(shape, threads, rng):
    def drawn(*size):
        return torch.from_numpy(rng.normal(0, 0.3, size).astype(np.float32)).requires_grad_()

    samples, rows, columns, inputs, outputs = shape
    boards, skip = drawn(samples, rows, columns, inputs), drawn(samples, rows, columns, outputs)
    weight, bias = drawn(outputs, inputs, 3, 3), drawn(samples, outputs)
    products = torch.conv2d(boards.permute(0, 3, 1, 2), weight, padding=1).permute(0, 2, 3, 1)
    sums = products + bias[:, None, None] + skip
    of_out = drawn(*sums.shape) * (sums.abs() > 1e-3)  # rounding may flip a ReLU that is near zero
    operands = boards, weight, bias, skip

    with torch_threads(threads):
        out = fast_convolution.convolve(*operands)
        gradients = torch.autograd.grad(out, operands, of_out)

    torch.testing.assert_close(out, sums.relu(), atol=1e-4, rtol=1e-4)
    expected = torch.autograd.grad(sums.relu(), operands, of_out)
    torch.testing.assert_close(gradients, expected, atol=1e-3, rtol=1e-4)


def test_a_board_network_learns_by_them_and_gives_what_its_frozen_copy_gives(rng):
    body = {"body": "board", "channels": 16, "depth": 2, "head": "per-cell"}
    network = Network(Layout(body=body, observation=(3, 5, 6), actions=31)).initialise(rng)
    frozen = network.frozen()
    observations = torch.from_numpy(rng.random((6, 90), np.float32))

    assert fast_convolution.suits(network.body[1].weight)
    assert not fast_convolution.suits(frozen.body[1].weight)
    features = network.body(observations, Past())
    torch.testing.assert_close(features, frozen.body(observations, Past()), atol=1e-4, rtol=1e-4)
