"""A board's 3x3 convolution as the CPU learns it: `kernels/winograd.py`, joined to autograd."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from selfplay.base.arrays import Array
from selfplay.base.hardware import instruction_set
from selfplay.networks.devices import share_out
from selfplay.networks.kernels import winograd
from selfplay.networks.kernels.tile import PANEL

FEWEST_SAMPLES = 16  # that repay the waking of a thread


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
    operands = boards.contiguous(), at_points, bias.contiguous(), skip
    out: Tensor = _Convolve.apply(*operands)  # type: ignore[no-untyped-call]
    return out


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, boards: Tensor, weights: Tensor, bias: Tensor, skip: Tensor | None
    ) -> Tensor:
        plan = winograd.plan_for(*boards.shape[1:3])
        out = boards.new_empty(*boards.shape[:3], bias.shape[1])
        seen, at_points, biases, made = (each.numpy() for each in (boards, weights, bias, out))
        skipped = None if skip is None else skip.numpy()

        def convolve_share(rows: slice) -> None:
            made[rows] = 0 if skipped is None else skipped[rows]
            winograd.convolve(plan, seen[rows], at_points, biases[rows], made[rows])

        share_out(convolve_share, len(boards), FEWEST_SAMPLES)
        ctx.save_for_backward(boards, weights, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        boards, weights, out = (each.numpy() for each in ctx.saved_tensors)
        needs_boards, _, _, needs_skip = ctx.needs_input_grad
        plan = winograd.plan_for(*boards.shape[1:3])
        transposed = np.ascontiguousarray(weights.swapaxes(1, 2))
        of_out = gradient.contiguous().numpy()
        of_sums = np.empty_like(out)
        of_bias = np.zeros((len(out), out.shape[3]), np.float32)
        of_boards = np.empty_like(boards if needs_boards else boards[:0])

        def weight_gradients(rows: slice) -> Array:
            winograd.behind_relu(out[rows], of_out[rows], of_sums[rows], of_bias[rows])
            return winograd.gradients(
                plan, boards[rows], transposed, of_sums[rows], of_boards[rows]
            )

        of_weights = sum(share_out(weight_gradients, len(boards), FEWEST_SAMPLES))
        return (
            torch.from_numpy(of_boards) if needs_boards else None,
            torch.from_numpy(of_weights),
            torch.from_numpy(of_bias),
            torch.from_numpy(of_sums) if needs_skip else None,
        )
