"""SOAP (Vyas et al., 2024): Adam, in the eigenbasis of each weight matrix's gradient covariance.

A step costs a few more matrix products than Adam's, and learns far more from each sample.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import hardshrink

SQUARE, COVARIANCE = 0.99, 0.95  # the memory of each moving average
SAMPLE_EVERY, TURN_EVERY = 4, 40  # steps between updates of the covariances, and of the bases
MAX_SIDE = 1024  # a longer side keeps its own axes, since its basis would cost too much


class Soap(torch.optim.Optimizer):
    def __init__(
        self, parameters: Iterable[Tensor], momentum: float, weight_decay: float, eps: float = 1e-12
    ) -> None:
        super().__init__(
            parameters, {"lr": 0.0, "momentum": momentum, "weight_decay": weight_decay, "eps": eps}
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    gradient = weight.grad.reshape(*(weight.shape[:1] or (1,)), -1)
                    state = self.state[weight] = self.state[weight] or _fresh(gradient)
                    direction, scale = _direction(gradient, state, group["momentum"], group["eps"])
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(direction.view_as(weight), alpha=-group["lr"] * scale)


def _fresh(gradient: Tensor) -> dict[str, Any]:
    sides = [side if min(gradient.shape) > 1 and side <= MAX_SIDE else 0 for side in gradient.shape]
    return {
        "steps": 0,
        "mean": torch.zeros_like(gradient),  # this and `square` are in the eigenbasis
        "square": torch.zeros_like(gradient),
        "covariances": [gradient.new_zeros(side, side) for side in sides],  # of rows, of columns
        "bases": [torch.eye(side, device=gradient.device) for side in sides],
    }


def _direction(
    gradient: Tensor, state: dict[str, Any], momentum: float, eps: float
) -> tuple[Tensor, float]:
    """Adam's step, and the factor that corrects its bias and warms it up."""
    steps = state["steps"] = state["steps"] + 1
    turned = _turn(gradient, state["bases"])
    state["mean"].lerp_(turned, 1 - momentum)
    state["square"].lerp_(turned.square(), 1 - SQUARE)
    spread = state["square"].sqrt().add_(eps)
    direction = _turn(state["mean"] / spread, [basis.T for basis in state["bases"]])
    if steps % SAMPLE_EVERY == 0 or steps < TURN_EVERY:
        for covariance, side in zip(state["covariances"], (gradient, gradient.T), strict=True):
            if len(covariance):
                covariance.addmm_(side, side.T, beta=COVARIANCE)
    if steps % TURN_EVERY == 0 or steps in (2, 5, 15):
        _follow(state)
    return direction, min(1, steps / 20) * (1 - SQUARE**steps) ** 0.5 / (1 - momentum**steps)


def _turn(matrix: Tensor, bases: list[Tensor]) -> Tensor:
    rows, columns = bases
    matrix = rows.T @ matrix if len(rows) else matrix
    return matrix @ columns if len(columns) else matrix


def _follow(state: dict[str, Any]) -> None:
    """One step of orthogonal iteration on each basis; the moments are carried over to it."""
    changes = []
    for covariance, basis in zip(state["covariances"], state["bases"], strict=True):
        image = covariance @ basis
        strongest_first = (image * basis).sum(0).argsort(descending=True, stable=True)
        new = hardshrink(torch.linalg.qr(image[:, strongest_first])[0], 1e-7)
        changes.append(basis.T @ new)
        basis.copy_(new)
    state["mean"] = _turn(state["mean"], changes)
    state["square"] = _turn(state["square"], [change.square() for change in changes])
    # The moments of a dead unit decay into denormal numbers, on which a CPU is many times slower.
    state["square"].clamp_(min=1e-30)
    for moment in (state["mean"], *state["covariances"]):
        moment.copy_(hardshrink(moment, 1e-20))
