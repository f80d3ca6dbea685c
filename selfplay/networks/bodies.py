"""A network's body: the standard ones, and the base of a user's own."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PlainSerializer, PlainValidator, SerializationInfo, model_validator
from torch import nn

from selfplay.base import registry
from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.settings import Settings
from selfplay.networks.board import BoardBlock, Cells, Convolution, Planes
from selfplay.networks.cnn import Convolutions, ConvStack, Size
from selfplay.networks.heads import AnyHead
from selfplay.networks.layers import (
    ConvBlock,
    DenseBlock,
    Gather,
    Patches,
    Recurrent,
    Stack,
    dense_layers,
)

Standard = Literal["none", "mlp", "residual", "conv", "board", "resnet", "cnn", "recurrent"]
Tower = Literal["none", "mlp", "recurrent"]
FLATTENED_CHANNELS = 16  # of each cell, where a dense layer follows the `board` body


class Body(Settings):
    """The layers between the observation and the outputs, with their settings as fields."""

    @abstractmethod
    def build(self, observation: tuple[int, ...]) -> nn.Module:
        """A module from a batch [n, *observation] to features [n, any width].

        It is built under a seed from the run, and always runs in evaluation mode.
        """


class StandardBody(Body):
    """The built-in bodies.

    - `mlp`: `depth` dense layers.
    - `residual`: one dense layer, then `depth` residual blocks of two.
    - `conv`: a convolution over a board, a 1x1 one to half the channels, then `residual`. Both
      square their ReLU, so that a unit can answer to several cells together and not to one alone.
    - `board`: `depth` residual blocks of two 3x3 convolutions, with global pooling. With a `head`
      its outputs are read from the cells, and otherwise from one dense layer.
    - `resnet`: `depth` residual blocks of two 3x3 convolutions, then one dense layer.
    - `cnn`: the convolutions that `cnn` lists, then one dense layer.
    - `recurrent`: `mlp`, then a GRU whose memory lasts for one game.
    """

    body: Standard = "mlp"
    width: Size = 128
    depth: int = Field(2, ge=1, le=64)
    channels: int = Field(64, ge=1, le=1024)
    kernel: int = Field(4, ge=1, le=32, description="the side of the `conv` body's convolution")
    head: AnyHead = Field(None, description="of the `board` body: dense, per-cell or from-to")
    cnn: Convolutions = Convolutions()
    hidden: tuple[Size, ...] = Field((), description="widths of more dense layers")
    actor: Tower = Field("none", description="layers for the policy alone")
    critic: Tower = Field("none", description="layers for the value alone")
    modeller: tuple[Size, ...] = Field((), description="widths of an opponent model's own layers")

    @model_validator(mode="after")
    def _nothing_after_the_cells(self) -> Self:
        if self.reads_cells and (self.hidden or self.actor != "none" or self.critic != "none"):
            raise ValueError("a head reads the cells, so hidden, actor and critic need head: dense")
        return self

    @property
    def reads_cells(self) -> bool:
        return self.body == "board" and self.head is not None

    def build(self, observation: tuple[int, ...]) -> Stack:
        """Unlike a user's module, this takes flat observations."""
        return Stack(self.layers(self.body, observation))

    def layers(self, kind: Standard, shape: tuple[int, ...]) -> list[nn.Module]:
        inputs, width = math.prod(shape), self.width
        if kind in ("conv", "board", "resnet") and len(shape) != 3:
            raise SelfplayError(
                f"the '{kind}' body needs a board (planes, rows, columns), but observations "
                f"have shape {shape}; use 'mlp' or 'residual'"
            )
        match kind:
            case "none":
                return []
            case "mlp":
                return dense_layers(inputs, (width,) * self.depth)
            case "recurrent":
                return [*self.layers("mlp", shape), Recurrent(width)]
            case "residual":
                blocks = (DenseBlock(width) for _ in range(self.depth))
                return [*dense_layers(inputs, (width,)), *blocks]
            case "conv":
                gather = Gather(patches := Patches(shape, self.kernel, self.channels))
                features = gather.count * gather.out_features
                return [patches, gather, *self.layers("residual", (features,))]
            case "board":
                return self._board_layers(shape)
            case "resnet":
                return [
                    nn.Unflatten(1, shape),
                    nn.Conv2d(shape[0], self.channels, 3, padding=1),
                    nn.ReLU(),
                    *(ConvBlock(self.channels) for _ in range(self.depth)),
                    nn.Flatten(),
                    *dense_layers(inputs // shape[0] * self.channels, (width,)),
                ]
            case "cnn":
                stack = ConvStack(self.cnn, shape)
                return [stack, *dense_layers(stack.outputs, (width,))]

    def _board_layers(self, shape: tuple[int, ...]) -> list[nn.Module]:
        channels = self.channels
        blocks = [BoardBlock(channels) for _ in range(self.depth)]
        trunk = [Planes(shape), Convolution(shape[0], channels), *blocks]
        if self.reads_cells:
            return [*trunk, Convolution(channels, channels, side=1, pools=True), Cells()]
        narrowed = [Convolution(channels, FLATTENED_CHANNELS, side=1), Cells(), nn.Flatten()]
        features = FLATTENED_CHANNELS * shape[1] * shape[2]
        return [*trunk, *narrowed, *dense_layers(features, (self.width,))]


def _parse(given: Any) -> Body:
    if isinstance(given, Body):
        return given
    if not isinstance(given, Mapping):
        given = {"body": given}
    values = {str(key).strip().lower(): value for key, value in given.items()}
    name = values.pop("body", None)
    if name is None:
        return StandardBody.parse(values, "")
    if str(name).lower() in get_args(Standard):
        return StandardBody.parse(values | {"body": str(name).lower()}, "")
    if isinstance(name, str) and ":" not in name and name not in registry.installed("network"):
        raise SelfplayError(
            unknown("body", name, [*get_args(Standard), *registry.installed("network")])
        )
    return registry.build("network", Body, name, values)


def _dump(body: Body, info: SerializationInfo) -> dict[str, Any]:
    named = {} if isinstance(body, StandardBody) else {"body": registry.name_of("network", body)}
    return named | body.model_dump(mode=info.mode, exclude_unset=info.exclude_unset)


#: As a setting: `body` names a standard body or a plug-in, and the other keys are its settings.
AnyBody = Annotated[Body, PlainValidator(_parse), PlainSerializer(_dump)]
