"""8-bit inference for search during training, on CPUs with AVX-512 VNNI.

The whole network is one compiled call, so threads never wait for the GIL between layers. Weights
have a scale per output and activations a scale per row: a result never depends on its batch.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from selfplay.arrays import Array, kernel
from selfplay.networks.layers import Dense, DenseBlock, Gather, Patches
from selfplay.networks.network import Network

ROWS, COLUMNS = 6, 64  # a tile of sums: 24 of the 32 vector registers
BLOCK = 4 * ROWS  # rows that pass through all layers together, staying in cache
MAX_WIDTH = 4096  # convolutions are packed as full matrices, which grow with its square
LAYER = np.dtype([(name, np.int64) for name in ("inputs", "outputs", "norm", "relu", "adds")])


def fastest(network: Network) -> Network:
    """An 8-bit copy of `network` where the machine and the layers allow; otherwise itself."""
    native = network.device.type == "cpu" and binding.get_host_cpu_features().get("avx512vnni")
    body, layout = network.settings, network.layout
    dense = body.body in ("mlp", "residual", "conv") and not (
        network.apart or layout.models_opponent
    )
    widths = (m.count * m.out_features for m in network.modules() if isinstance(m, Patches))
    suits = dense and layout.head == "bounded" and max(widths, default=0) <= MAX_WIDTH
    return Int8Network(network) if native and suits and not config.DISABLE_JIT else network


class Int8Network(Network):
    @torch.no_grad()
    def __init__(self, network: Network) -> None:
        super().__init__(network.layout)
        self.load_state_dict(network.state_dict())
        adding = [block.outer for block in self.body if isinstance(block, DenseBlock)]
        layers, spans, weights, terms = [], [], [], []
        for layer in (module for module in self.modules() if isinstance(module, Dense)):
            weight, bias = layer.weight.T, layer.bias.data
            if isinstance(layer, Patches):  # as a full matrix: more products, but no gathering
                bias = layer.linear(torch.zeros(1, layer.inputs)).view(-1)
                weight = layer.linear(torch.eye(layer.inputs)).view(layer.inputs, -1) - bias
            elif isinstance(layer, Gather):
                weight, bias = (
                    torch.kron(torch.eye(layer.count), weight.contiguous()),
                    bias.repeat(layer.count),
                )
            layers.append((*weight.shape, layer.norm, layer.relu, layer in adding))
            padded = np.pad(weight.numpy(), [(0, -len(weight) % 4), (0, -len(bias) % COLUMNS)])
            scales = np.maximum(np.abs(padded).max(0), 1e-12) / 127
            small = np.rint(padded / scales)
            # In the order that `_tile` reads: by panel of columns, then by group of four inputs.
            panels = small.reshape(-1, 4, len(scales) // COLUMNS, COLUMNS).transpose(2, 0, 3, 1)
            for panel in panels:  # without the zeros at each end, which are most of a convolution's
                first, last = np.flatnonzero(panel.any((1, 2)) | ~panel.any())[[0, -1]]
                spans.append((first, last + 1 - first))
                weights.append(panel[first : last + 1].astype(np.int8).ravel())
            real = slice(len(bias))
            terms.append(np.stack([scales[real], (small.sum(0) * scales)[real], bias.numpy()]))
        flat = torch.from_numpy(np.concatenate(weights)).clone()  # torch aligns to a cache line
        self.packed = np.array(layers, LAYER), np.array(spans), flat.numpy(), np.hstack(terms)

    def infer(self, observations: Array, memory: Array | None = None) -> tuple[Array, Array]:
        out, actions = _forward(observations, *self.packed), self.layout.actions
        return out[:, :actions], np.tanh(out[:, actions:]) * self.layout.value_scale


@kernel
def _forward(
    observations: Array, layers: Array, spans: Array, weights: Array, terms: Array
) -> Array:
    """`spans` is [all panels, 2]: the first group of inputs that each reads, and how many.

    `terms` is [3, all outputs]: each output's weight scale, weight sum and bias.
    """
    _widest_vectors()
    width = max(layers["inputs"].max(), layers["outputs"].max()) + COLUMNS
    x, stream = np.zeros((BLOCK, width), np.float32), np.zeros((BLOCK, width), np.float32)
    small, sums = np.zeros((BLOCK, width), np.uint8), np.empty((BLOCK, width), np.int32)
    steps, lows = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    out = np.empty((len(observations), layers[-1]["outputs"]), np.float32)
    for start in range(0, len(observations), BLOCK):
        rows, panel, weight, term = min(BLOCK, len(observations) - start), 0, 0, 0
        for row in range(rows):
            for column in range(observations.shape[1]):
                x[row, column] = observations[start + row, column]
        for index, layer in enumerate(layers):
            inputs, outputs = layer["inputs"], layer["outputs"]
            _quantise(x, rows, inputs, layer["norm"], small, steps, lows)
            for column in range(0, outputs, COLUMNS):
                first, groups = spans[panel, 0], spans[panel, 1]
                for row in range(0, rows, ROWS):
                    at = row * width
                    _tile(small, at + 4 * first, weights, weight, sums, at + column, width, groups)
                panel, weight = panel + 1, weight + 4 * groups * COLUMNS
            # A block's first layer leaves its input in `stream`, for the second to add.
            if layer["adds"] or (index + 1 < len(layers) and layers[index + 1]["adds"]):
                x, stream = stream, x
            scales, totals = terms[0, term : term + outputs], terms[1, term : term + outputs]
            biases, squared = terms[2, term : term + outputs], layer["relu"] == 2
            floor = np.float32(0 if layer["relu"] else -1e30)
            for row in range(rows):
                step, low, keep = steps[row], lows[row], np.float32(layer["adds"])
                for column in range(outputs):
                    value = np.float32(sums[row, column]) * step * scales[column]
                    value += low * totals[column] + biases[column]
                    value = value if value > floor else floor
                    x[row, column] = keep * x[row, column] + (value * value if squared else value)
            term += outputs
        for row in range(rows):
            for column in range(out.shape[1]):
                out[start + row, column] = x[row, column]
    return out


@kernel
def _quantise(
    x: Array, rows: int, width: int, norm: int, small: Array, steps: Array, lows: Array
) -> None:
    """Write each row of `x`, layer-normalised if `norm`, as low + step * small."""
    _widest_vectors()
    for row in range(rows):
        total, squares, largest, signs = np.float32(0), np.float32(0), np.int32(0), np.int32(0)
        for column in range(width):
            total += x[row, column]
            squares += x[row, column] * x[row, column]
            bits = np.float32(x[row, column]).view(np.int32)  # magnitudes order like their bits
            largest, signs = max(largest, np.int32(bits & 0x7FFFFFFF)), np.int32(signs | bits)
        high = np.int32(largest).view(np.float32) + np.float32(1e-12)
        low = -high if signs < 0 else np.float32(0)
        gain = np.float32(255) / (high - low)
        for column in range(width):
            small[row, column] = np.int32((x[row, column] - low) * gain + np.float32(0.5))
        mean = total / width if norm else 0.0
        spread = np.sqrt(abs(squares / width - mean * mean) + 1e-5) if norm else 1.0
        steps[row], lows[row] = 1 / (gain * spread), (low - mean) / spread


@intrinsic  # type: ignore[untyped-decorator]
def _widest_vectors(_: Any) -> Any:
    """LLVM holds the calling function's loops to 256 bits unless it is told otherwise."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate


@intrinsic  # type: ignore[untyped-decorator]
def _tile(
    _: Any, x: Any, x_at: Any, w: Any, w_at: Any, out: Any, out_at: Any, stride: Any, groups: Any
) -> Any:
    """One tile of a product of bytes. Neither numba nor LLVM finds this instruction unaided."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word, lanes = ir.IntType(32), range(COLUMNS // 16)
        vector, stride = ir.VectorType(word, 16), args[6]
        kind = ir.FunctionType(vector, [vector] * 3)
        dot = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")

        def times(value: Any, factor: int) -> Any:
            return builder.mul(value, value.type(factor))

        def address(argument: int, target: Any, *offsets: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, args[argument])
            pointer = array.data
            for offset in (args[argument + 1], *offsets):
                pointer = builder.gep(pointer, [offset])
            return builder.bitcast(pointer, target.as_pointer())

        sums = [
            [cgutils.alloca_once_value(builder, vector(None)) for _ in lanes] for _ in range(ROWS)
        ]
        with cgutils.for_range(builder, args[7]) as loop:
            panel = times(loop.index, 4 * COLUMNS)
            ws = [builder.load(address(2, vector, panel, word(64 * k)), align=1) for k in lanes]
            for row in range(ROWS):
                four = builder.load(
                    address(0, word, times(stride, row), times(loop.index, 4)), align=1
                )
                first = builder.insert_element(vector(None), four, word(0))
                spread = builder.shuffle_vector(first, first, vector(None))
                for total, weights in zip(sums[row], ws, strict=True):
                    builder.store(builder.call(dot, [builder.load(total), spread, weights]), total)
        for row in range(ROWS):
            for k in lanes:
                target = address(4, vector, times(stride, row), word(16 * k))
                builder.store(builder.load(sums[row][k]), target, align=1)

    return types.void(x, types.int64, w, types.int64, out, *[types.int64] * 3), generate
