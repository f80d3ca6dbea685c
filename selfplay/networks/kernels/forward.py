"""A whole network as one compiled call.

A block of samples passes through all the layers while it is in the cache, and threads never wait
for the GIL between layers. In 8 bits, weights have a scale for each output and inputs a scale for
each sample, so a result never depends on the rest of its batch.
"""

from importlib.resources import files
from typing import Any
from zlib import crc32

import numpy as np

from selfplay.base.arrays import Array, F, kernel, step
from selfplay.networks.kernels.packing import CACHE_LINE, PIECE, Packed
from selfplay.networks.kernels.tile import PANEL, WORD, narrow_tile, use_widest_vectors, whole_tile

NORM_EPSILON = 1e-5  # as in torch


def _holds_tiles(function: F) -> F:
    """numba's cache notices edits to this file only, so an entry's name carries the tiles' code."""
    function.__qualname__ += f"_{crc32((files(__package__) / 'tile.py').read_bytes()):08x}"
    return function


@kernel
@_holds_tiles
def forward(network: Packed, samples: Array) -> Array:
    """The last layer's outputs [n, cells, outputs], for float32 `samples` [n, inputs]."""
    use_widest_vectors()
    # A tile always takes whole rows and words, so it may pass the end of a block.
    room = (network.block + network.tile_rows) * network.widest + CACHE_LINE
    source, target, gathered = aligned_floats(room), aligned_floats(room), aligned_floats(room)
    quantised = np.empty(room, np.uint8)
    row_terms = np.zeros((network.block * network.steps["cells"].max() + network.tile_rows, 2), "f")
    extended = aligned_floats(2 * network.widest + PANEL)
    cells = network.steps[-1]["cells"]
    outputs = np.empty((len(samples) * cells, network.outputs), np.float32)

    for start in range(0, len(samples), network.block):
        count = min(network.block, len(samples) - start)
        _copy(samples[start : start + count].ravel(), source)
        for layer in network.steps:
            _prepare(network, layer, count, source, quantised, row_terms)
            inputs = quantised if network.eight_bits else source.view(np.uint8)
            if layer["gathers"]:
                _gather(network, layer, count, source, inputs, row_terms, extended, gathered)
                inputs = gathered.view(np.uint8)
            _multiply(network, layer, count, inputs, row_terms, target)
            # The two take turns, so the second layer of a residual block finds the block's input
            # where its own outputs go.
            source, target = target, source
        pitch = network.steps[-1]["panels"] * PANEL
        for row in range(count * cells):
            _copy(source[row * pitch :][: network.outputs], outputs[start * cells + row])
    return outputs.reshape(len(samples), cells, network.outputs)


@kernel
def aligned_floats(size: int) -> Array:
    """Room for `size` numbers, from the start of a cache line."""
    size += -size % PIECE  # so that it can be viewed as pieces
    room = np.empty(size + CACHE_LINE, np.float32)
    return room[-np.int64(room.ctypes.data) % CACHE_LINE // WORD :][:size]


@step
def _copy(source: Array, target: Array) -> None:
    for at in range(len(source)):  # numba's slice assignment is several times slower
        target[at] = source[at]


@step
def _prepare(
    network: Packed, layer: Any, count: int, source: Array, quantised: Array, row_terms: Array
) -> None:
    """Write `row_terms`, by which gain * stored + offset is an input, normalised if need be.

    What is stored is `source` itself or, in 8 bits, `quantised`.
    """
    size, cells = layer["size"], layer["cells"]
    for sample in range(count):
        values = source[sample * size : (sample + 1) * size]
        gain, offset = np.float32(1), np.float32(0)
        if network.eight_bits:
            gain, offset = _quantise(values, quantised[sample * size :], network.lowest_byte)
        if layer["norm"]:
            mean, deviation = _moments(values, layer["real_size"])
            gain, offset = gain / deviation, (offset - mean) / deviation
        for row in range(sample * cells, (sample + 1) * cells):
            row_terms[row, 0] = gain
            row_terms[row, 1] = offset


@step
def _quantise(values: Array, quantised: Array, lowest_byte: int) -> tuple[Any, Any]:
    """Round `values` to bytes; gives the gain and offset that bring them back. Zero stays exact."""
    largest, signs = np.int32(0), np.int32(0)
    for at in range(len(values)):
        # Magnitudes order like their bits, and LLVM vectorises a maximum of integers.
        bits = np.float32(values[at]).view(np.int32)
        largest = max(largest, np.int32(bits & 0x7FFFFFFF))
        signs = np.int32(signs | bits)
    zero = 128 if signs < 0 else 0
    gain = (np.int32(largest).view(np.float32) + np.float32(1e-12)) / np.float32(255 - zero)
    inverse, shift = np.float32(1) / gain, np.float32(zero + 0.5)
    for at in range(len(values)):
        # Flipping the top bit subtracts 128, and unlike a sum is not widened to 64 bits.
        quantised[at] = np.uint8(np.int32(values[at] * inverse + shift)) ^ np.uint8(lowest_byte)
    return gain, -gain * np.float32(zero + lowest_byte)


@step
def _moments(values: Array, count: int) -> tuple[Any, Any]:
    """The mean and the standard deviation of `count` values, among zeros that pad them."""
    total, squares = np.float32(0), np.float32(0)
    for at in range(len(values)):
        total += values[at]
        squares += values[at] * values[at]
    mean = total / np.float32(count)
    variance = abs(squares / np.float32(count) - mean * mean)
    return mean, np.sqrt(variance + np.float32(NORM_EPSILON))


@step
def _gather(
    network: Packed,
    layer: Any,
    count: int,
    source: Array,
    stored: Array,
    row_terms: Array,
    extended: Array,
    gathered: Array,
) -> None:
    """Copy each cell's inputs side by side, which turns a convolution into a matrix product.

    `stored` is the bytes that stand for `source`. `extended` is room for one sample of those,
    followed by zeros for what is off the board, and then by the mean of its cells.
    """
    size, item_bytes = layer["size"], network.weights.itemsize
    entries = layer["cells"] * layer["inputs"] * item_bytes // layer["gathers"]
    patches = network.patches[layer["patches_at"] :][:entries]
    as_bytes = extended.view(np.uint8)
    for sample in range(count):
        tail = extended[size : size + PANEL + layer["pooled"]]
        _zeros_and_means(source[sample * size :], layer["cells"], tail)
        if network.eight_bits:
            gain, offset = row_terms[sample * layer["cells"]]
            for at in range(len(tail)):
                as_bytes[size + at] = np.int32(np.rint((tail[at] - offset) / gain))
        _copy(stored[sample * size * item_bytes :][: size * item_bytes], as_bytes)
        start = sample * entries
        if layer["gathers"] == PIECE:  # complex128 is numpy's type of that size
            _take(extended.view(np.complex128), patches, gathered.view(np.complex128)[start:])
        elif network.eight_bits:
            _take(as_bytes, patches, gathered.view(np.uint8)[start:])
        else:
            _take(extended, patches, gathered[start:])


@step
def _zeros_and_means(values: Array, cells: int, out: Array) -> None:
    """Write PANEL zeros, then the mean over `cells` of as many channels as `out` has room for."""
    for at in range(len(out)):
        out[at] = 0
    means = out[PANEL:]
    for cell in range(cells if len(means) else 0):
        channels = values[cell * len(means) :]
        for channel in range(len(means)):
            means[channel] += channels[channel] / np.float32(cells)


@step
def _take(source: Array, places: Array, target: Array) -> None:
    for at in range(len(places)):
        target[at] = source[places[at]]


@step
@_holds_tiles
def _multiply(
    network: Packed, layer: Any, count: int, inputs: Array, row_terms: Array, outputs: Array
) -> None:
    """The layer's product and activation, a tile at a time. A panel's weights stay in the cache."""
    input_pitch = layer["inputs"] * network.weights.itemsize
    output_pitch = layer["panels"] * PANEL
    panel_size = layer["words"] * PANEL * (WORD // network.weights.itemsize)
    floor = np.float32(0 if layer["relu"] else -np.inf)
    for panel in range(0, layer["panels"], network.tile_panels):
        weights = network.weights[layer["weights_at"] + panel * panel_size :]
        column_terms = network.terms[layer["terms_at"] + panel * 3 * PANEL :]
        for row in range(0, count * layer["cells"], network.tile_rows):
            operands = (
                inputs[row * input_pitch :],
                input_pitch,
                weights,
                layer["words"],
                row_terms[row:],
                column_terms,
                outputs[row * output_pitch + panel * PANEL :],
                output_pitch,
                floor,
                layer["relu"] == 2,
                layer["adds"] != 0,
            )
            if panel + network.tile_panels <= layer["panels"]:
                whole_tile(operands)
            else:
                narrow_tile(operands)
