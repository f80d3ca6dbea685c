"""A network as one compiled call, for playing. `kernels/` holds the code that runs."""

import math

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.hardware import InstructionSet, instruction_set
from selfplay.networks.kernels.forward import forward
from selfplay.networks.kernels.packing import Layer, pack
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
    if network.settings.body not in ("mlp", "residual", "conv"):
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
        size = math.prod(network.layout.observation)
        self._packed = pack(layers_of(network), size, target, eight_bits)

    def infer(self, observations: Array, memory: Array | None = None) -> tuple[Array, Array]:
        """As `Network.infer`."""
        outputs = forward(self._packed, observations)
        logits, values = outputs[:, : self.layout.actions], outputs[:, self.layout.actions :]
        if self.layout.head == "bounded":
            values = np.tanh(values)
        return logits, values * self.layout.value_scale


def layers_of(network: Network) -> list[Layer]:
    """In the order in which they run."""
    adding = [block.outer for block in network.body if isinstance(block, DenseBlock)]
    return [
        Layer(
            dense.weight.detach().numpy(),
            dense.bias.detach().numpy(),
            cells=dense.count if isinstance(dense, Patches | Gather) else 1,
            patches=dense.cells.numpy() if isinstance(dense, Patches) else None,
            norm=dense.norm,
            relu=dense.relu,
            adds=dense in adding,
        )
        for dense in network.modules()
        if isinstance(dense, Dense)
    ]
