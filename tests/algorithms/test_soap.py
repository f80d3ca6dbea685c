import torch

from selfplay.algorithms.soap import Soap


def test_correlated_inputs_slow_adam_but_not_soap(rng):
    inputs = torch.from_numpy(rng.normal(size=(256, 16)) * 0.05 + rng.normal(size=(256, 1)))
    inputs, wanted = inputs.float(), torch.from_numpy(rng.normal(size=(4, 16))).float()
    errors = []
    for make in (lambda weights: Soap(weights, 0.9, 0.0), torch.optim.Adam):
        optimiser = make([weight := torch.zeros(4, 16, requires_grad=True)])
        for step in range(200):
            optimiser.zero_grad()
            (inputs @ (weight - wanted).T).square().mean().backward()
            optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / 200)
            optimiser.step()
        errors.append((weight - wanted).square().mean().item())
    assert errors[0] < errors[1] / 10
