"""A whole network as one compiled call, in float32 or in 8 bits, on CPUs with AVX-512.

A few rows at a time pass through all the layers, staying in cache, and threads never wait for the
GIL between layers. In 8 bits, weights have a scale per output and activations a scale per row: a
result never depends on its batch.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from selfplay.base.arrays import Array, kernel
from selfplay.networks.layers import Dense, DenseBlock, Gather, Patches
from selfplay.networks.network import Network

ROWS, COLUMNS = 12, 32  # a tile of sums: 24 of the 32 vector registers
BLOCK = 4 * ROWS  # rows that pass through all layers together
MAX_WIDTH = 4096  # convolutions are packed as full matrices, which grow with its square
LAYER = np.dtype([(name, np.int64) for name in ("inputs", "outputs", "norm", "relu", "adds")])
_CPU = binding.get_host_cpu_features()


def fastest(network: Network, eight_bits: bool = False) -> "Network | Fused":
    """A fused copy of `network` where the machine and the layers allow; otherwise itself."""
    layout, native = network.layout, network.device.type == "cpu" and not config.DISABLE_JIT
    widths = (m.count * m.out_features for m in network.modules() if isinstance(m, Patches))
    plain = network.settings.body in ("mlp", "residual", "conv") and layout.head in (
        "policy",
        "bounded",
    )
    plain = plain and not (network.apart or layout.models_opponent)
    if not (native and _CPU.get("avx512f") and plain and max(widths, default=0) <= MAX_WIDTH):
        return network
    return Fused(network, eight_bits and bool(_CPU.get("avx512vnni")))


class Fused:
    """It can only `infer`."""

    @torch.no_grad()
    def __init__(self, network: Network, eight_bits: bool) -> None:
        self.layout, self.eight_bits = network.layout, eight_bits
        adding = [block.outer for block in network.body if isinstance(block, DenseBlock)]
        kind, group = (np.int8, 4) if eight_bits else (np.float32, 1)  # inputs in four bytes
        layers, spans, weights, terms = [], [], [], []
        for layer in (module for module in network.modules() if isinstance(module, Dense)):
            weight, bias = _as_matrix(layer)
            layers.append((*weight.shape, layer.norm, layer.relu, layer in adding))
            padded = np.pad(weight, [(0, -len(weight) % group), (0, -len(bias) % COLUMNS)])
            scales = np.ones(padded.shape[1], np.float32)
            if eight_bits:
                scales = np.maximum(np.abs(padded).max(0), 1e-12) / 127
                padded = np.rint(padded / scales)
            # In the order that `_tile` reads: by panel of columns, then by group of inputs.
            panels = padded.reshape(-1, group, len(scales) // COLUMNS, COLUMNS).transpose(
                2, 0, 3, 1
            )
            for panel in panels:  # without the zeros at each end, which are most of a convolution's
                first, last = np.flatnonzero(panel.any((1, 2)) | ~panel.any())[[0, -1]]
                spans.append((first, last + 1 - first))
                weights.append(panel[first : last + 1].astype(kind).ravel().view(np.int8))
            real = slice(len(bias))
            terms.append(np.stack([scales[real], (padded.sum(0) * scales)[real], bias]))
        flat = torch.from_numpy(np.concatenate(weights)).clone()  # torch aligns to a cache line
        self.packed = np.array(layers, LAYER), np.array(spans), flat.numpy(), np.hstack(terms)

    def infer(self, observations: Array, memory: Array | None = None) -> tuple[Array, Array]:
        layout, sums = self.layout, np.empty(0, np.int32 if self.eight_bits else np.float32)
        out = _forward(observations, *self.packed, sums, self.eight_bits)
        logits, values = out[:, : layout.actions], out[:, layout.actions :]
        return logits, (
            np.tanh(values) if layout.head == "bounded" else values
        ) * layout.value_scale


def _as_matrix(layer: Dense) -> tuple[Array, Array]:
    """Weights [inputs, outputs] and biases. A convolution trades its gathering for products."""
    weight, bias = layer.weight.T, layer.bias.data
    if isinstance(layer, Patches):
        columns = layer.cells.view(layer.count, -1).numpy()
        full = np.zeros((layer.inputs, layer.count, layer.out_features), np.float32)
        full[columns, np.arange(layer.count)[:, None]] = weight.numpy()
        return full.reshape(layer.inputs, -1), bias.repeat(layer.count).numpy()
    if isinstance(layer, Gather):
        weight, bias = (
            torch.kron(torch.eye(layer.count), weight.contiguous()),
            bias.repeat(layer.count),
        )
    return weight.numpy(), bias.numpy()


@kernel
def _forward(
    observations: Array, layers: Array, spans: Array, weights: Array, terms: Array, like: Array,
    eight_bits: bool,
) -> Array:  # fmt: skip
    """`spans` is [all panels, 2]: the first group of inputs that each reads, and how many.

    `terms` is [3, all outputs]: each output's weight scale, weight sum and bias. Sums have the type
    of `like`.
    """
    _widest_vectors()
    width = (max(layers["inputs"].max(), layers["outputs"].max()) // COLUMNS + 1) * COLUMNS + 16
    x, stream = np.zeros((BLOCK, width), np.float32), np.zeros((BLOCK, width), np.float32)
    small, sums = np.zeros((BLOCK, width), np.uint8), np.empty((BLOCK, width), like.dtype)
    steps, lows = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    out = np.empty((len(observations), layers[-1]["outputs"]), np.float32)
    for start in range(0, len(observations), BLOCK):
        rows, panel, weight, term = min(BLOCK, len(observations) - start), 0, 0, 0
        for row in range(rows):
            for column in range(observations.shape[1]):
                x[row, column] = observations[start + row, column]
        for index, layer in enumerate(layers):
            inputs, outputs = layer["inputs"], layer["outputs"]
            _prepare(x, rows, inputs, layer["norm"], eight_bits, small, steps, lows)
            source = small if eight_bits else x.view(np.uint8)
            for column in range(0, outputs, COLUMNS):
                first, groups = spans[panel, 0], spans[panel, 1]
                for row in range(0, rows, ROWS):
                    at, to = row * source.shape[1] + 4 * first, row * width + column
                    if outputs - column > 16:
                        _tile(source, at, weights, weight, sums, to, groups)
                    else:
                        _narrow_tile(source, at, weights, weight, sums, to, groups)
                panel, weight = panel + 1, weight + 4 * groups * COLUMNS
            # A block's first layer leaves its input in `stream`, for the second to add.
            if layer["adds"] or (index + 1 < len(layers) and layers[index + 1]["adds"]):
                x, stream = stream, x
            scales, totals = terms[0, term : term + outputs], terms[1, term : term + outputs]
            biases, squared = terms[2, term : term + outputs], layer["relu"] == 2
            floor, adds = np.float32(0 if layer["relu"] else -np.inf), layer["adds"]
            for row in range(rows):
                step, low = steps[row], lows[row]
                for column in range(outputs):
                    value = np.float32(sums[row, column]) * step * scales[column]
                    value += low * totals[column] + biases[column]
                    value = floor if value < floor else value
                    value = value * value if squared else value
                    x[row, column] = x[row, column] + value if adds else value
            term += outputs
        for row in range(rows):
            for column in range(out.shape[1]):
                out[start + row, column] = x[row, column]
    return out


@kernel
def _prepare(
    x: Array, rows: int, width: int, norm: int, eight_bits: bool, small: Array, steps: Array,
    lows: Array,
) -> None:  # fmt: skip
    """Write each row of `x`, layer-normalised if `norm`, as low + step * (`small` or `x`)."""
    _widest_vectors()
    for row in range(rows):
        total, squares, largest, signs = np.float32(0), np.float32(0), np.int32(0), np.int32(0)
        for column in range(width if norm or eight_bits else 0):
            total += x[row, column]
            squares += x[row, column] * x[row, column]
            bits = np.float32(x[row, column]).view(np.int32)  # magnitudes order like their bits
            largest, signs = max(largest, np.int32(bits & 0x7FFFFFFF)), np.int32(signs | bits)
        low, gain = np.float32(0), np.float32(1)
        if eight_bits:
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


def _tile_of(columns: int) -> Any:
    """One tile of a product, held in registers. Neither numba nor LLVM finds this unaided."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        whole = signature.args[4].dtype == types.int32
        word, lanes = ir.IntType(32), range(columns // 16)
        number = word if whole else ir.FloatType()
        vector = ir.VectorType(number, 16)
        name = "llvm.x86.avx512.vpdpbusd.512" if whole else "llvm.fma.v16f32"
        dot = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), name
        )

        def address(argument: int, target: Any, row: int, *offsets: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, args[argument])
            pointer = array.data
            if row:
                offsets += (times(builder.extract_value(array.shape, 1), row),)
            for offset in (args[argument + 1], *offsets):
                pointer = builder.gep(pointer, [offset])
            return builder.bitcast(pointer, target.as_pointer())

        def times(value: Any, factor: int) -> Any:
            return builder.mul(value, value.type(factor))

        sums = [
            [cgutils.alloca_once_value(builder, vector(None)) for _ in lanes] for _ in range(ROWS)
        ]
        with cgutils.for_range(builder, args[6]) as loop:
            panel = times(loop.index, 4 * COLUMNS)
            ws = [builder.load(address(2, vector, 0, panel, word(64 * k)), align=1) for k in lanes]
            for row in range(ROWS):
                group = builder.load(address(0, number, row, times(loop.index, 4)), align=1)
                first = builder.insert_element(vector(None), group, word(0))
                spread = builder.shuffle_vector(first, first, ir.VectorType(word, 16)(None))
                for total, weights in zip(sums[row], ws, strict=True):
                    so_far = builder.load(total)
                    operands = [so_far, spread, weights] if whole else [spread, weights, so_far]
                    builder.store(builder.call(dot, operands), total)
        for row in range(ROWS):
            for k in lanes:
                builder.store(
                    builder.load(sums[row][k]), address(4, vector, row, word(16 * k)), align=1
                )

    def tile(
        _: Any, x: Any, x_at: Any, w: Any, w_at: Any, out: Any, out_at: Any, groups: Any
    ) -> Any:
        return types.void(x, types.int64, w, types.int64, out, types.int64, types.int64), generate

    return intrinsic(tile)


_tile, _narrow_tile = _tile_of(COLUMNS), _tile_of(16)
