"""What a table of checkpoints and a series of measurements show beyond their noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import linregress, norm

from selfplay.base.arrays import Array
from selfplay.reporting.payoffs import Payoffs

ALPHA = 0.05  # the chance that noise alone passes a test
ROUNDING = 1e-6  # an exact lead below this share of the stake is none


@dataclass(frozen=True)
class Circle:
    """Three checkpoints, each of which beats the next, and the last the first."""

    members: tuple[int, int, int]
    size: float  # the narrowest of the three leads


def beats(table: Payoffs) -> Array:
    """bool [n, n]: the row beats the column. Noise alone marks any cell in at most 5% of tables."""
    size = len(table.episodes)
    threshold = norm.isf(ALPHA / (size * (size - 1)))  # Bonferroni
    # The errors if each pair were level: a lucky streak also understates its own spread.
    errors = table.errors
    if not table.exact:
        errors = np.sqrt(errors**2 + table.leads**2 / table.games)
    return np.asarray(table.leads > threshold * errors + ROUNDING * table.stake)


def upsets(table: Payoffs) -> list[tuple[int, int]]:
    """Each later checkpoint with an earlier one that beats it, the worst defeat first."""
    pairs = [(later, earlier) for earlier, later in np.argwhere(np.triu(beats(table))).tolist()]
    return sorted(pairs, key=lambda pair: table.leads[pair])


def widest_circle(table: Payoffs, through: int = 0) -> Circle | None:
    """Among those with a member from the checkpoint `through` onwards."""
    wins = np.where(beats(table), table.leads, 0)
    sizes = np.minimum(np.minimum(wins[:, :, None], wins[None]), wins.T[:, None])  # [a, b, c]
    sizes[:through] = 0
    a, b, c = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
    return Circle((a, b, c), float(sizes.max())) if sizes.any() else None


def cyclic_share(table: Payoffs) -> float:
    """The share of the table's sum of squares that neither one rating each nor noise explains.

    This is the Hodge decomposition of Balduzzi et al. (2018).
    """
    leads, errors = table.additive()
    ratings = leads.mean(1)
    total = np.square(leads).sum()
    left = np.square(leads - (ratings[:, None] - ratings)).sum()
    noise = np.square(errors).sum() * (1 - 2 / len(leads))  # the ratings absorb the rest
    return float(max(0, left - noise) / total) if total else 0.0


def futile(table: Payoffs) -> bool:
    """Whether checkpoints beat each other, and yet none does better against random play.

    This is how part of a lap shows. It takes an exact table to establish.
    """
    if table.against_random is None or not beats(table).any():
        return False
    return bool(np.ptp(table.against_random) < table.leads.max() / 10)


def newer_against_older(table: Payoffs) -> tuple[float, bool]:
    """The mean lead of the newer half over the older, and whether it is beyond noise."""
    half = len(table.episodes) // 2
    leads = table.leads[-half:, :half]
    errors = table.errors[-half:, :half]
    error = math.sqrt(np.square(errors).sum()) / errors.size
    return float(leads.mean()), bool(abs(leads.mean()) > norm.isf(ALPHA / 2) * error)


def direction(episodes: Sequence[int], values: Sequence[float]) -> int:
    """1 if the values rise and -1 if they fall, beyond their own scatter; otherwise 0."""
    if len(values) < 3 or min(values) == max(values):
        return 0
    fit = linregress(episodes, values)
    return int(np.sign(fit.slope)) if fit.pvalue < ALPHA else 0
