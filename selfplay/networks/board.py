"""The layers of the `board` body: convolutions that keep the board's shape, with global pooling.

Between them a batch is [n, channels, rows, columns], stored with channels last, which is the
faster way on a CPU.
"""

import torch
from torch import Tensor, nn


class Planes(nn.Module):
    """From flat observations to planes."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, x: Tensor) -> Tensor:
        return x.view(-1, *self.shape).contiguous(memory_format=torch.channels_last)


class Convolution(nn.Conv2d):
    """A convolution and its ReLU. One that `pools` also sees each channel's mean over the board."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, pools: bool = False) -> None:
        super().__init__(inputs, outputs, side, padding=side // 2)
        self.pooling = nn.Linear(inputs, outputs, bias=False) if pools else None

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        out = super().forward(x)
        if self.pooling is not None:
            out = _plus_everywhere(out, self.pooling(_mean_of_cells(x)))
        if skip is not None:
            out += skip
        return out.relu_()


# These two work on [n, rows, columns, channels], and with a sum. Otherwise torch makes gradients
# with channels first, and adding those to the others takes a fifth of an update's time.
def _mean_of_cells(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).sum((1, 2)) / (x.shape[2] * x.shape[3])


def _plus_everywhere(x: Tensor, bias: Tensor) -> Tensor:
    return (x.permute(0, 2, 3, 1) + bias[:, None, None]).permute(0, 3, 1, 2)


class BoardBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.inner = Convolution(channels, channels, pools=True)
        self.outer = Convolution(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.outer(self.inner(x), x)
        return out


class Cells(nn.Module):
    """From planes to [n, cells, channels]."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).flatten(1, 2)
