import torch

from selfplay.algorithms.common.soap import Soap


def test_correlated_inputs_slow_adam_but_not_soap(rng):
    def normal(*shape):
        return torch.from_numpy(rng.normal(size=shape)).float()

    wanted, errors = normal(4, 16), []
    for make in (lambda w: Soap(w, 0.9, 0.0), lambda w: torch.optim.Adam(w, betas=(0.9, 0.99))):
        optimiser = make([weight := torch.zeros(4, 16, requires_grad=True)])
        for step in range(1500):
            inputs = 0.05 * normal(64, 16) + normal(64, 1)
            optimiser.zero_grad()
            (inputs @ (weight - wanted).T + 0.1 * normal(64, 4)).square().mean().backward()
            optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / 1500)
            optimiser.step()
        errors.append((weight - wanted).square().mean().item())
    assert errors[0] < errors[1] / 10
