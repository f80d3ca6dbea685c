"""Lays a network's weights out in the order that the tiles read them, in float32 or in 8 bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.hardware import InstructionSet
from selfplay.networks.kernels.tile import PANEL, WORD, tile_shape

CACHE_LINE = 64
BLOCK_BYTES = 96 * 2**10  # of one layer's outputs, so that a block of samples stays in the cache
MOST_IN_A_BLOCK = 48
OFF_BOARD = -1  # an input that is always zero
PIECE = 16  # bytes that one instruction copies


@dataclass(frozen=True)
class Layer:
    """A matrix product, applied alike to each of a sample's `cells`, with the steps around it.

    A sample's numbers lie cell after cell. Without `patches`, each cell takes an equal share of
    the sample; so a layer with one cell sees all cells of the layer before.
    """

    weight: Array  # [outputs, inputs]
    bias: Array  # [outputs]
    cells: int = 1
    patches: Array | None = None  # [cells, inputs]: each one's place in the sample, or OFF_BOARD
    pools: bool = False  # after its patch, each cell sees the mean of all cells
    norm: bool = False  # normalise the sample first
    relu: int = 0  # 1 for the plain one, 2 for its square
    adds: bool = False  # its result is added to the input of the layer before, ahead of the ReLU


#: A layer as the kernel sees it. `*_at` is where its part of that array in `Packed` begins.
STEP = np.dtype(
    [
        (name, np.int64)
        for name in (
            "size",  # of a sample on the way in, with padding
            "real_size",  # and without
            "cells",
            "inputs",  # of a cell, with padding
            "words",  # of a cell's inputs
            "panels",  # of a cell's outputs
            "gathers",  # the bytes that one entry of its patches stands for, or 0 without any
            "pooled",  # the numbers of a cell that it takes the mean of
            "norm",
            "relu",
            "adds",
            "patches_at",
            "weights_at",
            "terms_at",
        )
    ]
)


class Packed(NamedTuple):
    steps: Array  # STEP [layers]
    patches: Array  # places in a sample that is followed by PANEL zeros, then by its mean
    weights: Array  # float32 or int8; for each layer [panels, words, PANEL, inputs in a word]
    terms: Array  # for each layer [panels, 3, PANEL]: scale, sum of weights, bias
    outputs: int  # of each cell of the last layer, without padding
    widest: int  # the most numbers that a sample ever has
    block: int  # samples that pass through all layers together
    tile_rows: int
    tile_panels: int
    eight_bits: bool
    lowest_byte: int  # of an input: 0, or -128 where the instruction takes them signed


def pack(layers: Sequence[Layer], size: int, target: InstructionSet, eight_bits: bool) -> Packed:
    """`size` is that of a sample at the first layer.

    Each cell's outputs are padded to whole panels. Those extra outputs are always zero.
    """
    tile = tile_shape(target, eight_bits)
    in_a_word = WORD if eight_bits else 1
    real = np.ones(size, bool)  # which of a sample's numbers are no padding
    widest = size
    steps = np.zeros(len(layers), STEP)
    patches: list[Array] = [np.empty(0, np.uint32)]
    weights: list[Array] = []
    terms: list[Array] = []
    for step, layer in zip(steps, layers, strict=True):
        step["patches_at"] = sum(part.size for part in patches)
        step["weights_at"] = sum(part.size for part in weights)
        step["terms_at"] = sum(part.size for part in terms)
        if layer.patches is None:
            used = real[: len(real) // layer.cells]
        else:
            places = np.flatnonzero(real)[layer.patches]
            zeros = len(real) + np.arange(places.shape[1]) % PANEL
            places = np.where(layer.patches == OFF_BOARD, zeros, places)
            used = np.ones(places.shape[1], bool)
            if layer.pools:
                step["pooled"] = len(real) // layer.cells
                means = len(real) + PANEL + np.arange(step["pooled"])
                places = np.hstack([places, np.tile(means, (layer.cells, 1))])
                used = np.append(used, real[: step["pooled"]])
            places, step["gathers"] = _in_pieces(places.ravel(), WORD // in_a_word)
            patches.append(places.astype(np.uint32))

        outputs = len(layer.bias)
        panels = -(-outputs // PANEL)
        words = -(-len(used) // (in_a_word * tile.words)) * tile.words
        weight = np.zeros((panels * PANEL, words * in_a_word), np.float32)
        weight[:outputs, _places(used)] = layer.weight
        own_terms = np.zeros((3, panels * PANEL), np.float32)
        own_terms[0] = _scales(weight, target) if eight_bits else 1
        if eight_bits:
            weight = np.rint(weight / own_terms[0, :, None]).astype(np.int8)
        own_terms[1] = own_terms[0] * weight.sum(1)
        own_terms[2, :outputs] = layer.bias
        weights.append(weight.reshape(panels, PANEL, words, in_a_word).swapaxes(1, 2).ravel())
        terms.append(own_terms.reshape(3, panels, PANEL).swapaxes(0, 1).ravel())

        step["size"], step["real_size"] = len(real), np.count_nonzero(real)
        step["cells"], step["inputs"] = layer.cells, len(used)
        step["words"], step["panels"] = words, panels
        step["norm"], step["relu"], step["adds"] = layer.norm, layer.relu, layer.adds
        real = np.tile(np.arange(panels * PANEL) < outputs, layer.cells)
        widest = max(widest, len(real), layer.cells * len(used))

    block = max(1, min(MOST_IN_A_BLOCK, BLOCK_BYTES // (WORD * widest)))
    if steps["cells"].min() == 1:  # a sample is then a row, and a tile takes several
        block = max(1, block // tile.rows) * tile.rows
    return Packed(
        steps=steps,
        patches=np.concatenate(patches),
        weights=_aligned(weights),
        terms=_aligned(terms),
        outputs=outputs,
        widest=widest,
        block=block,
        tile_rows=tile.rows,
        tile_panels=tile.panels,
        eight_bits=eight_bits,
        lowest_byte=-128 if target.byte_product == "sdot" else 0,
    )


def _in_pieces(places: Array, item_bytes: int) -> tuple[Array, int]:
    """The places of whole pieces if the inputs lie in such, and the bytes at each place."""
    run = PIECE // item_bytes
    starts = places[::run] // run
    if np.array_equal((starts[:, None] * run + np.arange(run)).ravel(), places):
        return starts, PIECE
    return places, item_bytes


def _places(used: Array) -> slice | Array:
    """Where `used` holds; numpy fills a slice much faster than a list of places."""
    return slice(len(used)) if used.all() else np.flatnonzero(used)


def _scales(weight: Array, target: InstructionSet) -> Array:
    """[outputs]: what one step of an 8-bit weight stands for."""
    if target.byte_product != "vpmaddubsw":
        return np.asarray(np.maximum(np.abs(weight).max(1), 1e-12) / 127)
    # Four products share a 16-bit sum: a pair from each of two words. Inputs reach 255, so those
    # weights of one sign may add up to 128, of which rounding can take 2.
    largest = np.full(len(weight), 1e-12, np.float32)
    for one_sign in np.maximum(weight, 0), np.maximum(-weight, 0):
        pairs = one_sign[:, 0::2] + one_sign[:, 1::2]
        for pair in 0, 1:  # of the first word; the same pair of the second word is two further on
            largest = np.maximum(largest, (pairs[:, pair::4] + pairs[:, pair + 2 :: 4]).max(1))
    return largest / 126


def _aligned(parts: list[Array]) -> Array:
    """`parts` joined at the start of a cache line, so that no vector straddles two."""
    size = sum(part.nbytes for part in parts)
    room = np.empty(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return np.concatenate(parts, out=room[start : start + size].view(parts[0].dtype))
