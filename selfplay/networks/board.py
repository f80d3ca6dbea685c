"""The layers of the `board` body: convolutions that keep the board's shape, with global pooling.

Between them a batch is [n, rows, columns, channels].
"""

from torch import Tensor, nn
from torch.nn.functional import conv2d, linear

from selfplay.networks import fast_convolution


class Planes(nn.Module):
    """From flat observations to cells with a channel for each plane."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, x: Tensor) -> Tensor:
        return x.view(-1, *self.shape).permute(0, 2, 3, 1).contiguous()


class Convolution(nn.Conv2d):
    """A convolution and its ReLU. One that `pools` also sees each channel's mean over the board."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, pools: bool = False) -> None:
        super().__init__(inputs, outputs, side, padding=side // 2)
        self.pooling = nn.Linear(inputs, outputs, bias=False) if pools else None

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        assert self.bias is not None
        bias = self.bias.expand(x.shape[0], -1)
        if self.pooling is not None:
            # The gradient of `mean` would divide at every cell.
            bias = bias + self.pooling(x.sum((1, 2)) / (x.shape[1] * x.shape[2]))
        if fast_convolution.suits(self.weight):
            return fast_convolution.convolve(x, self.weight, bias, skip)
        out = self._products(x)
        out += bias[:, None, None]
        if skip is not None:
            out += skip
        return out.relu_()

    def _products(self, x: Tensor) -> Tensor:
        if self.kernel_size == (1, 1):
            return linear(x, self.weight.flatten(1))
        return conv2d(x.permute(0, 3, 1, 2), self.weight, padding=self.padding).permute(0, 2, 3, 1)


class BoardBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.inner = Convolution(channels, channels, pools=True)
        self.outer = Convolution(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.outer(self.inner(x), x)
        return out


class Cells(nn.Module):
    """To [n, cells, channels]."""

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(1, 2)
