"""Actions that are vectors: several choices at once, real numbers, or both."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from selfplay.base.arrays import Array, Generator, normalise, sample, softmax
from selfplay.base.settings import Settings

LOG_SPREAD = (-0.5, -5.0, 1.0)  # of a real number: at a network output of 0, the least, the most


class Controls(Settings):
    """An action is float64 [width]: an option for each choice, then reals, of which -1 to 1 count.

    Network outputs, masks and policies are [outputs]: each choice's options, then the reals'
    means, then their spreads. A real that a seat lacks is masked, and stays 0.
    """

    choices: tuple[int, ...] = ()  # the options of each
    reals: int = 0

    @property
    def width(self) -> int:
        return len(self.choices) + self.reals

    @property
    def outputs(self) -> int:
        return sum(self.choices) + 2 * self.reals

    @cached_property
    def options(self) -> list[slice]:
        """Where each choice's options lie among the outputs."""
        return [slice(a, b) for a, b in pairwise(np.cumsum([0, *self.choices]).tolist())]

    @property
    def means(self) -> slice:
        return slice(sum(self.choices), sum(self.choices) + self.reals)

    @property
    def spreads(self) -> slice:
        return slice(sum(self.choices) + self.reals, self.outputs)

    def policy(self, outputs: Array, legal: Array, temperature: float) -> Array:
        """From a network's `outputs`: a softmax for each choice, and a Gaussian for each real."""
        shift, least, most = LOG_SPREAD
        spreads = temperature * np.exp((outputs[:, self.spreads] + shift).clip(least, most))
        shares = [softmax(outputs[:, part], legal[:, part], temperature) for part in self.options]
        policy: Array = np.hstack([*shares, outputs[:, self.means], spreads]) * legal
        return policy

    def sample(self, policy: Array, rng: Generator) -> Array:
        noise = rng.standard_normal((len(policy), self.reals))
        reals = policy[:, self.means] + noise * policy[:, self.spreads]
        return np.column_stack([*(sample(policy[:, part], rng) for part in self.options), reals])

    def log_probability(self, policy: Array, actions: Array) -> Array:
        spreads = policy[:, self.spreads]
        used = spreads > 0  # a real that the seat lacks has none
        spreads = np.where(used, spreads, 1)
        gaps = (actions[:, len(self.choices) :] - policy[:, self.means]) / spreads
        total = ((-(gaps**2) / 2 - np.log(spreads * np.sqrt(2 * np.pi))) * used).sum(1)
        for column, part in zip(actions.T, self.options, strict=False):
            total += np.log(policy[np.arange(len(policy)), part.start + column.astype(int)])
        return np.asarray(total, np.float32)

    def best(self, policy: Array) -> Array:
        chosen = (policy[:, part].argmax(1) for part in self.options)
        return np.column_stack([*chosen, policy[:, self.means]]).astype(float)

    def uniform(self, legal: Array, rng: Generator) -> tuple[Array, Array]:
        """Random actions, and a policy with their odds, means and spreads."""
        used = legal[:, self.means]
        shares = [normalise(legal[:, part]) for part in self.options]
        reals = rng.uniform(-1, 1, used.shape) * used
        actions = np.column_stack([*(sample(share, rng) for share in shares), reals])
        return actions, np.hstack([*shares, 0 * used, used / 3**0.5], dtype=np.float32)

    def allows(self, actions: Array, legal: Array) -> Array:
        """[n]: whether each action is made of finite numbers and legal options."""
        fine = np.isfinite(actions).all(1)
        for column, part in zip(actions.T, self.options, strict=False):
            fine &= (legal[:, part] & (np.arange(part.stop - part.start) == column[:, None])).any(1)
        return np.asarray(fine)
