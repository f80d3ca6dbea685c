"""Muon (Jordan et al., 2024): momentum whose matrices are made near orthogonal before each step.

torch's own version computes in bfloat16, which most CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor

from selfplay.networks import Network


class Muon(torch.optim.AdamW):
    """Muon for the body's inner matrices; AdamW for the first layer, the head and all biases."""

    def __init__(self, network: Network, weight_decay: float) -> None:
        inner = [weight for weight in network.body.parameters() if weight.dim() > 1][1:]
        rest = [weight for weight in network.parameters() if all(weight is not w for w in inner)]
        groups = [{"params": rest}, {"params": inner}]
        super().__init__(groups, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[1]
        for weight in group["params"]:
            state = self.state[weight]
            if not state:
                state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
            gradient, weight.grad = weight.grad, None  # which makes AdamW pass over it
            ahead = gradient.lerp_(state["momentum"].lerp_(gradient, 0.05), 0.95).flatten(1)
            # This size makes the update as large as AdamW's, so both share one learning rate.
            size = 0.2 * max(ahead.shape) ** 0.5 * group["lr"]
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(orthogonalise(ahead).reshape(weight.shape), alpha=size)
        return super().step(closure)


def orthogonalise(matrix: Tensor, steps: int = 4) -> Tensor:
    """Push the singular values towards 1 by a Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T, steps).T
    x = matrix / (matrix.norm() + 1e-12)
    gram = x @ x.T
    # The Gram matrix bounds the largest singular value more tightly, which saves a step.
    bound = gram.norm() + 1e-12
    x, gram = x * bound.rsqrt(), gram / bound
    for step in range(steps):
        gram = x @ x.T if step else gram
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
