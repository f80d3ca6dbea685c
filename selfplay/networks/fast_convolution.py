"""A board's 3x3 convolution as the CPU learns it: `kernels/winograd.py`, joined to autograd."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from selfplay.base.hardware import instruction_set
from selfplay.networks.kernels import winograd
from selfplay.networks.kernels.tile import PANEL


def suits(weight: Tensor) -> bool:
    """Whether a convolution with this `weight` is being learnt in float32 on a CPU with kernels."""
    is_learning = weight.requires_grad and torch.is_grad_enabled()
    is_plain = weight.is_cpu and weight.dtype == torch.float32
    is_cast = torch.is_autocast_enabled("cpu")
    fits = weight.shape[2:] == (3, 3) and instruction_set() is not None
    return is_learning and is_plain and fits and not is_cast


def convolve(boards: Tensor, weight: Tensor, bias: Tensor, skip: Tensor | None) -> Tensor:
    """The ReLU of a padded convolution, plus `bias` [n, outputs] and `skip`.

    Boards are [n, rows, columns, channels], and `weight` is as torch's convolutions keep it.
    """
    plan = winograd.plan_for(*boards.shape[1:3])
    outputs, inputs = weight.shape[:2]
    filters = pad(weight.permute(2, 3, 1, 0), (0, -outputs % PANEL, 0, -inputs % PANEL))
    at_points = torch.from_numpy(plan.weights) @ filters.reshape(9, -1)
    at_points = at_points.view(-1, *filters.shape[2:])
    out: Tensor = _Convolve.apply(boards.contiguous(), at_points, bias.contiguous(), skip)
    return out


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, boards: Tensor, weights: Tensor, bias: Tensor, skip: Tensor | None
    ) -> Tensor:
        out = boards.new_empty(*boards.shape[:3], bias.shape[1])
        out[:] = 0 if skip is None else skip
        plan = winograd.plan_for(*boards.shape[1:3])
        winograd.convolve(plan, boards.numpy(), weights.numpy(), bias.numpy(), out.numpy())
        context.save_for_backward(boards, weights, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(context: Any, of_out: Tensor) -> tuple[Tensor | None, ...]:
        boards, weights, out = (each.numpy() for each in context.saved_tensors)
        needs_boards, _, _, needs_skip = context.needs_input_grad
        of_sums, of_bias = winograd.behind_relu(out, of_out.contiguous().numpy())
        of_boards = np.empty_like(boards if needs_boards else boards[:0])
        plan = winograd.plan_for(*boards.shape[1:3])
        transposed = np.ascontiguousarray(weights.swapaxes(1, 2))
        of_weights = winograd.gradients(plan, boards, transposed, of_sums, of_boards)
        return (
            torch.from_numpy(of_boards) if needs_boards else None,
            torch.from_numpy(of_weights),
            torch.from_numpy(of_bias),
            torch.from_numpy(of_sums) if needs_skip else None,
        )
