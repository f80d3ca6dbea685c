"""A network as one compiled call, for playing. `kernels/` holds the code that runs."""

import math
from dataclasses import replace

import numpy as np
import torch

from selfplay.base.arrays import Array, jitable, kernel
from selfplay.base.hardware import InstructionSet, instruction_set
from selfplay.networks.board import BoardBlock, Convolution
from selfplay.networks.heads import Board
from selfplay.networks.kernels.forward import forward
from selfplay.networks.kernels.packing import OFF_BOARD, PIECE, Layer, pack
from selfplay.networks.layers import Dense, DenseBlock, Gather, Patches
from selfplay.networks.network import Network


def fastest(network: Network, eight_bits: bool = False) -> "Network | Fused":
    """A fused copy of `network` where the CPU and the layers allow; otherwise itself."""
    target = instruction_set()
    if target is None or obstacle(network):
        return network
    return Fused(network, target, eight_bits and target.byte_product is not None)


def obstacle(network: Network) -> str | None:
    """What the kernels cannot run in `network`, if anything."""
    if network.device.type != "cpu":
        return f"a network on {network.device}"
    if network.apart or network.layout.models_opponent:
        return "a network that branches"
    if network.settings.body not in ("mlp", "residual", "conv", "board"):
        return "this network's body"
    if network.layout.head not in ("policy", "bounded"):
        return "action values"
    return None


def describe_path(network: Network, eight_bits: bool = False) -> str:
    """In words, what runs when `network` plays."""
    target = instruction_set()
    if target is None:
        return "torch, as the vector kernels need AVX2, AVX-512 or NEON"
    if what := obstacle(network):
        return f"torch, as the {target.name} kernels do not take {what}"
    precision = "int8" if eight_bits and target.byte_product else "float32"
    return f"{target.name} kernels in {precision}"


class Fused:
    """The weights as they were when it was made. It can only `infer`."""

    def __init__(self, network: Network, target: InstructionSet, eight_bits: bool) -> None:
        self.layout = network.layout
        self.eight_bits = eight_bits
        self._finish = network.finish
        self._reads_cells = network.readout is not None
        self._is_board = network.settings.body == "board"
        shape = network.layout.observation
        planes = _whole_pieces(shape[0]) if self._is_board else shape[0]
        size = planes * math.prod(shape[1:])
        self._rescaling = self.layout.shifts_and_spreads() if self.layout.rescaled_inputs else None
        self._packed = pack(layers_of(network), size, target, eight_bits)

    def infer(self, observations: Array, memory: Array | None = None) -> tuple[Array, Array]:
        """As `Network.infer`."""
        if self._reads_cells:
            with torch.inference_mode():
                outputs = self._finish(torch.from_numpy(self._raw(observations)))
            return outputs.logits.numpy(), outputs.values.numpy()
        # For a small network, torch's cost for each call would be felt.
        layout, raw = self.layout, self._raw(observations)[:, 0]
        values = raw[:, layout.actions : layout.actions + layout.values]
        if layout.head == "bounded":
            values = np.tanh(values)
        return raw[:, : layout.actions], values * layout.value_scale

    def _raw(self, observations: Array) -> Array:
        if self._rescaling:
            shifts, spreads = self._rescaling
            observations = (observations - shifts) / spreads
        if self._is_board:
            observations = _cell_by_cell(observations, self.layout.observation[0])
        return forward(self._packed, observations)


@jitable
def _whole_pieces(planes: int) -> int:
    """Padded so, a cell's planes are gathered many at a time and not byte by byte."""
    return planes + -planes % PIECE


@kernel
def _cell_by_cell(observations: Array, planes: int) -> Array:
    """From [n, planes * cells] to [n, cells * padded planes]."""
    cells = observations.shape[1] // planes
    pitch = _whole_pieces(planes)
    turned = np.zeros((len(observations), cells * pitch), np.float32)
    for row in range(len(observations)):
        for cell in range(cells):
            for plane in range(planes):
                turned[row, cell * pitch + plane] = observations[row, plane * cells + cell]
    return turned


def layers_of(network: Network) -> list[Layer]:
    """In the order in which they run."""
    blocks = [each for each in network.body if isinstance(each, DenseBlock | BoardBlock)]
    adding = [block.outer for block in blocks]
    layers: list[Layer] = []
    for module in network.modules():
        if isinstance(module, Convolution):
            board = network.layout.board
            layers.append(_convolution(module, board, is_first=not layers, adds=module in adding))
        elif isinstance(module, Dense):
            layers.append(_dense(module, adds=module in adding))
    if network.readout is not None:
        layers[-1] = replace(layers[-1], cells=math.prod(network.layout.board))
    return layers


def _dense(dense: Dense, adds: bool) -> Layer:
    return Layer(
        dense.weight.detach().numpy(),
        dense.bias.detach().numpy(),
        cells=dense.count if isinstance(dense, Patches | Gather) else 1,
        patches=dense.cells.view(dense.count, -1).numpy() if isinstance(dense, Patches) else None,
        norm=dense.norm,
        relu=dense.relu,
        adds=adds,
    )


def _convolution(convolution: Convolution, board: Board, is_first: bool, adds: bool) -> Layer:
    channels = _whole_pieces(convolution.in_channels) if is_first else convolution.in_channels
    weight = convolution.weight.detach().permute(0, 2, 3, 1)  # as a patch is laid out
    weight = torch.nn.functional.pad(weight, (0, channels - convolution.in_channels)).flatten(1)
    if convolution.pooling is not None:
        weight = torch.cat([weight, convolution.pooling.weight.detach()], 1)
    assert convolution.bias is not None
    side = convolution.kernel_size[0]
    return Layer(
        weight.numpy(),
        convolution.bias.detach().numpy(),
        cells=math.prod(board),
        patches=_patches(board, channels, side),
        pools=convolution.pooling is not None,
        relu=1,
        adds=adds,
    )


def _patches(board: Board, channels: int, side: int) -> Array:
    """[cells, side * side * channels]: where each input of each cell lies in a sample."""
    places = np.arange(channels * math.prod(board))
    border = (side // 2, side // 2)
    padded = np.pad(places.reshape(*board, -1), [border, border, (0, 0)], constant_values=OFF_BOARD)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side, channels))
    return windows.reshape(math.prod(board), -1)
