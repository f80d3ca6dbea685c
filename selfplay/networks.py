"""The network behind every agent: a body, then an output for each action and for the value."""

from __future__ import annotations

import copy
import math
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from selfplay.arrays import Array, Generator
from selfplay.errors import SelfplayError
from selfplay.settings import Settings


class Body(Settings):
    """The layers that the outputs share.

    - `mlp`: `depth` dense layers.
    - `residual`: one dense layer, then `depth` residual blocks of two.
    - `conv`: a convolution over a board, a 1x1 one to half the channels, then `residual`. Both
      square their ReLU, so that a unit can answer to several cells together and not to one alone.
    - `resnet`: `depth` residual blocks of two 3x3 convolutions, then one dense layer.
    - `recurrent`: `mlp`, then a GRU whose memory lasts for one game.
    """

    body: Literal["mlp", "residual", "conv", "resnet", "recurrent"] = "mlp"
    width: int = Field(128, ge=1, le=8192)
    depth: int = Field(2, ge=1, le=64)
    channels: int = Field(64, ge=1, le=1024)
    kernel: int = Field(4, ge=1, le=32, description="the side of the `conv` body's convolution")


class Layout(Settings):
    """Everything but the weights that it takes to build a network again."""

    body: Body
    observation: tuple[int, ...]
    actions: int
    # policy: logits and values. bounded: the same, through tanh. q, dueling: action values.
    head: Literal["policy", "bounded", "q", "dueling"] = "policy"
    values: int = 1  # the observer's own, then those of the seats after it
    value_scale: float = 1.0


class _SquaredReLU(torch.autograd.Function):
    """In half as many passes over memory as autograd would make. It overwrites its input."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(positive := x.data.relu_())
        return positive * positive

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.addcmul(gradient.new_zeros(()), gradient, ctx.saved_tensors[0], value=2)


class Dense(nn.Linear):
    """A linear layer with the steps around it, which 8-bit inference fuses."""

    def __init__(self, inputs: int, outputs: int, norm: bool = False, relu: int = 0) -> None:
        """`relu` is 0 for none, 1 for the plain one and 2 for its square."""
        super().__init__(inputs, outputs)
        self.norm, self.relu = norm, relu

    def reset_parameters(self) -> None:
        """Left to `Network.initialise`, which does not touch torch's global generator."""

    def linear(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        x = self.linear(functional.layer_norm(x, x.shape[-1:]) if self.norm else x)
        if self.relu:
            x = x.relu_() if self.relu == 1 else _SquaredReLU.apply(x)  # type: ignore[no-untyped-call]
        return x if skip is None else x + skip


class Patches(Dense):
    """A convolution without padding, as one matrix product: faster on boards than `Conv2d`."""

    def __init__(self, shape: tuple[int, ...], kernel: int, channels: int) -> None:
        side = min(kernel, *shape[1:])
        cells = np.arange(math.prod(shape)).reshape(shape)
        windows = np.lib.stride_tricks.sliding_window_view(cells, (shape[0], side, side))
        super().__init__(shape[0] * side * side, channels, relu=2)
        self.cells: Tensor
        self.register_buffer("cells", torch.tensor(windows.flatten()), persistent=False)
        self.inputs, self.count = cells.size, windows.size // self.in_features

    def linear(self, x: Tensor) -> Tensor:
        """[n, inputs] to [n * count, channels]"""
        patches = x.gather(1, self.cells.expand(len(x), -1)).view(-1, self.in_features)
        return super().linear(patches)


class Gather(Dense):
    """Narrows each patch alike, and lays the patches of one board side by side."""

    def __init__(self, patches: Patches) -> None:
        super().__init__(patches.out_features, math.ceil(patches.out_features / 2), relu=2)
        self.count = patches.count

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        return super().forward(x).view(-1, self.count * self.out_features)


class DenseBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = Dense(width, width, norm=True, relu=1), Dense(width, width)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.outer(self.inner(x), x)
        return out


class ConvBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.inner = nn.Conv2d(channels, channels, 3, padding=1)
        self.outer = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.outer(torch.relu(self.inner(x))))


def _layers(body: Body, shape: tuple[int, ...]) -> list[nn.Module]:
    inputs, width = math.prod(shape), body.width
    if body.body in ("mlp", "recurrent"):
        return [Dense(width if at else inputs, width, relu=1) for at in range(body.depth)]
    if body.body == "residual":
        return [Dense(inputs, width, relu=1), *(DenseBlock(width) for _ in range(body.depth))]
    if len(shape) != 3:
        raise SelfplayError(
            f"the '{body.body}' body needs a board (planes, rows, columns), but observations "
            f"have shape {shape}; use 'mlp' or 'residual'"
        )
    if body.body == "conv":
        patches = Patches(shape, body.kernel, body.channels)
        gather, rest = Gather(patches), body.model_copy(update={"body": "residual"})
        return [patches, gather, *_layers(rest, (gather.count * gather.out_features,))]
    stem = [nn.Unflatten(1, shape), nn.Conv2d(shape[0], body.channels, 3, padding=1), nn.ReLU()]
    blocks = [ConvBlock(body.channels) for _ in range(body.depth)]
    return [
        *stem,
        *blocks,
        nn.Flatten(),
        Dense(inputs // shape[0] * body.channels, width, relu=1),
    ]


class Network(nn.Module):
    def __init__(self, layout: Layout) -> None:
        """The weights are left for `initialise` or `load_state_dict` to set."""
        super().__init__()
        body, width = layout.body, layout.body.width
        self.layout = layout
        with torch.random.fork_rng(devices=[]):
            self.body = nn.Sequential(*_layers(body, layout.observation))
            self.cell = nn.GRUCell(width, width) if body.body == "recurrent" else None
        normed = body.body in ("residual", "conv")
        self.head = Dense(width, layout.actions + layout.values, norm=normed)

    @torch.no_grad()
    def initialise(self, rng: Generator) -> Network:
        for name, weight in self.named_parameters():
            # Small outputs start the policy near uniform and the blocks near the identity.
            gain = 0.01 if name.startswith("head") else 0.3 if "outer" in name else 2**0.5
            gain = 0.8 if isinstance(self.get_submodule(name.rpartition(".")[0]), Gather) else gain
            spread = gain / weight[0].numel() ** 0.5 if weight.dim() > 1 else 0.0
            weight.copy_(torch.from_numpy(rng.normal(0, spread, weight.shape)))
        return self

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def frozen(self) -> Network:
        """A copy that later updates leave alone."""
        twin = copy.deepcopy(self).requires_grad_(False)
        twin.zero_grad()
        return twin

    def forward(self, observations: Tensor, chain: Array | None = None) -> tuple[Tensor, Tensor]:
        """Logits or action values [n, actions], and values [n, values], in the game's units.

        A recurrent body needs `chain` [n]: rows that share a number are one seat's game, in order.
        """
        features = self.body(observations)
        if self.cell is not None:
            assert chain is not None
            features = _unroll(self.cell, features, chain)
        return self._outputs(features)

    @torch.inference_mode()
    def infer(self, observations: Array, memory: Array | None = None) -> tuple[Array, Array]:
        """`forward` for one step of play; a recurrent body updates `memory` [n, width] in place."""
        device = self.device
        features = self.body(torch.from_numpy(observations).to(device))
        if self.cell is not None:
            assert memory is not None
            recalled = self.cell(features, torch.from_numpy(memory).to(device))
            memory[:], features = recalled.cpu().numpy(), features + recalled
        logits, values = self._outputs(features)
        return logits.cpu().numpy(), values.cpu().numpy()

    def _outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        layout = self.layout
        logits, values = self.head(features).float().split([layout.actions, layout.values], 1)
        if layout.head == "dueling":
            logits = values + logits - logits.mean(1, keepdim=True)
        if layout.head in ("q", "dueling"):
            logits = logits * layout.value_scale
        return logits, (values.tanh() if layout.head == "bounded" else values) * layout.value_scale


def _unroll(cell: nn.GRUCell, features: Tensor, chain: Array) -> Tensor:
    _, game, lengths = np.unique(chain, return_inverse=True, return_counts=True)
    by_game, firsts = np.argsort(game, kind="stable"), np.cumsum(lengths) - lengths
    firsts = firsts[np.argsort(-lengths, kind="stable")]  # longest first, so the batch only shrinks
    memory, rows, recalled = features.new_zeros(len(lengths), cell.hidden_size), [], []
    for step in range(lengths.max()):
        rows.append(by_game[firsts[: np.count_nonzero(lengths > step)] + step])
        memory = cell(features[rows[-1]], memory[: len(rows[-1])])
        recalled.append(memory)
    return features + torch.cat(recalled)[np.argsort(np.concatenate(rows))]


def log_policy(logits: Tensor, legal: Tensor) -> Tensor:
    """Log-probabilities over legal actions. The rest are very low but finite, so 0 x log is 0."""
    return torch.log_softmax(torch.where(legal, logits, -1e30), 1)
