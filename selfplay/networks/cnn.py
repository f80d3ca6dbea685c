"""A stack of convolutions given layer by layer."""

import math
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings

Size = Annotated[int, Field(ge=1, le=8192)]


class Convolutions(Settings):
    """Lists have an entry a layer."""

    channels: tuple[Size, ...] = Field((), description="by default, halve the image down to 8 x 8")
    kernels: tuple[Size, ...] | None = Field(None, description="by default 3")
    strides: tuple[Size, ...] | None = Field(None, description="by default 1")
    paddings: tuple[NonNegativeInt, ...] | None = Field(None, description="by default kernel // 2")
    normalise: bool = Field(False, description="each sample's features, after each layer")
    skips: tuple[tuple[NonNegativeInt, NonNegativeInt], ...] = Field(
        (), description="[a, b] adds the input of layer a to the output of layer b"
    )
    board: tuple[Size, Size] | None = Field(None, description="rows and columns of a flat input")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        layers = len(self.channels)
        for name in ("kernels", "strides", "paddings"):
            if (given := getattr(self, name)) is not None and len(given) != layers:
                raise ValueError(f"there are {len(given)} {name} for {layers} convolutions")
        if wrong := [list(skip) for skip in self.skips if not skip[0] <= skip[1] < layers]:
            raise ValueError(f"the skip {wrong[0]} must run forwards, within {layers} convolutions")
        return self

    def planes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The observation as (planes, rows, columns). A board keeps its own orientation."""
        if len(shape) == 3 and (not self.board or sorted(self.board) == sorted(shape[1:])):
            return shape
        if not self.board or math.prod(shape) % math.prod(self.board):
            asked = f"planes of {self.board}" if self.board else "planes; set network.cnn.board"
            raise SelfplayError(f"observations of shape {shape} do not divide into {asked}")
        return math.prod(shape) // math.prod(self.board), *self.board

    def layers(self, side: int) -> list[tuple[int, ...]]:
        """(channels, kernel, stride, padding) of each."""
        if not self.channels:
            halvings = max(1, math.ceil(math.log2(side / 8)))
            return [(32 if at else 16, 3, 2 if side > 8 else 1, 1) for at in range(halvings)]
        kernels = self.kernels or [3] * len(self.channels)
        strides = self.strides or [1] * len(self.channels)
        paddings = self.paddings or [kernel // 2 for kernel in kernels]
        return list(zip(self.channels, kernels, strides, paddings, strict=True))


class ConvStack(nn.Module):
    def __init__(self, settings: Convolutions, observation: tuple[int, ...]) -> None:
        super().__init__()
        self.settings, self.shape = settings, settings.planes(observation)
        self.layers, depths, sides = nn.ModuleList(), [self.shape[0]], list(self.shape[1:])
        for channels, kernel, stride, padding in settings.layers(max(sides)):
            self.layers.append(nn.Conv2d(depths[-1], channels, kernel, stride, padding))
            sides = [(side + 2 * padding - kernel) // stride + 1 for side in sides]
            if min(sides) < 1:
                raise SelfplayError(f"convolution {len(depths)} leaves nothing of {self.shape}")
            depths.append(channels)
        self.skips = nn.ModuleList(
            nn.Identity() if depths[a] == depths[b + 1] else nn.Conv2d(depths[a], depths[b + 1], 1)
            for a, b in settings.skips
        )
        self.outputs = depths[-1] * math.prod(sides)

    def forward(self, x: Tensor) -> Tensor:
        inputs = [x.view(-1, *self.shape)]
        for at, layer in enumerate(self.layers):
            x = layer(inputs[-1])
            x = functional.layer_norm(x, x.shape[1:]) if self.settings.normalise else x
            for (start, end), skip in zip(self.settings.skips, self.skips, strict=True):
                if end == at:
                    size = x.shape[2], x.shape[3]
                    x = x + functional.adaptive_avg_pool2d(skip(inputs[start]), size)
            inputs.append(x.relu())
        return inputs[-1].flatten(1)
