"""8-bit copies of networks, for search during training on CPUs that multiply bytes natively.

Weights get a scale per output and activations a scale per row, so a position's result does not
depend on the rest of its batch.
"""

import numpy as np
import torch
from torch import Tensor, nn

from selfplay.arrays import Array, kernel
from selfplay.networks import Dense, Network, Patches


def quantised(network: Network) -> Network:
    """A copy for `infer` alone, whose body's dense layers run in 8 bits."""
    twin = network.frozen()
    for parent in list(twin.body.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, Dense):
                setattr(parent, name, _Int8Dense(layer))
    return twin


class _Int8Dense(nn.Module):
    def __init__(self, layer: Dense) -> None:
        super().__init__()
        weight, bias = layer.weight.T, layer.bias.data
        if isinstance(layer, Patches):  # as a full matrix: more products, but no gathering
            bias = layer.linear(torch.zeros(1, layer.inputs)).view(-1)
            weight = layer.linear(torch.eye(layer.inputs)).view(layer.inputs, -1) - bias
        scales = weight.abs().amax(0).clamp(min=1e-12) / 127
        self.matrix = (weight / scales).round().to(torch.int8).contiguous()
        self.scales, self.offsets = scales.numpy(), bias.numpy()
        self.norm, self.floor = layer.norm, np.float32(0 if layer.relu else -np.inf)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        small, scales = _quantise(x.numpy(), self.norm)
        sums = torch._int_mm(torch.from_numpy(small), self.matrix)
        _restore(sums.numpy(), scales, self.scales, self.offsets, self.floor)
        out = sums.view(torch.float32)
        return out if skip is None else out.add_(skip)


@kernel
def _quantise(x: Array, norm: bool) -> tuple[Array, Array]:
    rows, width = x.shape
    small, scales = np.empty((rows, width), np.int8), np.empty(rows, np.float32)
    bits, peak = x.view(np.int32), np.empty(1, np.int32)
    for row in range(rows):
        mean, spread = np.float32(0), np.float32(1)
        if norm:
            squares = np.float32(0)
            for column in range(width):
                mean += x[row, column]
                squares += x[row, column] * x[row, column]
            mean /= np.float32(width)
            spread = np.float32(np.sqrt(max(squares / width - mean * mean, 0) + 1e-5))
        largest = np.int32(0)
        for column in range(width):  # magnitudes order like their bits, and integers vectorise
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        peak[0] = largest
        step = np.float32(127 / (peak.view(np.float32)[0] + abs(mean) + 1e-12))
        for column in range(width):
            small[row, column] = np.int32(np.rint((x[row, column] - mean) * step))
        scales[row] = 1 / (step * spread)
    return small, scales


@kernel
def _restore(sums: Array, rows: Array, columns: Array, offsets: Array, floor: np.float32) -> None:
    """Turn int32 `sums` into the layer's float32 outputs, in the same memory."""
    for row in range(len(rows)):
        scale = rows[row]
        for column in range(len(columns)):
            value = np.float32(sums[row, column]) * scale * columns[column] + offsets[column]
            sums[row, column] = np.float32(value if value > floor else floor).view(np.int32)
