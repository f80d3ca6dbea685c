"""95% intervals for the results of games."""

import math

import numpy as np
from scipy.special import stdtrit

from selfplay.base.arrays import Array

Z = 1.959964


def wilson(score: float, games: float) -> tuple[float, float]:
    """Wilson's interval, which stays honest at 0 and 1. With draws it errs on the wide side."""
    pull = Z * Z / games
    centre = (score + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * score * (1 - score) + pull * pull / 4) / (1 + pull)
    return min(score, max(0.0, centre - margin)), max(score, min(1.0, centre + margin))


def wilson_by_deal(scores: Array, deals: Array) -> tuple[float, float]:
    """Wilson's, for as many separate games as would be as telling. Both arrays are [games]."""
    games = len(scores)
    count = int(deals.max()) + 1
    size = games / count
    # One more deal that is won throughout and one that is lost, or a few alike would seem certain.
    mean = (scores.sum() + size) / (games + 2 * size)
    residuals = np.append(np.bincount(deals, scores - mean), [size * (1 - mean), -size * mean])
    variance = np.square(residuals).sum() / (games + 2 * size) / (games + size)
    return wilson(float(scores.mean()), float(mean * (1 - mean) / variance))


def margin_of_mean(
    returns: Array, games: int, max_return: float, deals: Array | None = None
) -> float:
    """Half the width of Student's interval, or what a result that never came up could add.

    A few games may all end alike by luck, and their spread would then promise too much. With
    `deals` [games], the spread is that between deals.
    """
    unseen_share = 1 - wilson(1.0, games)[0]
    unseen = unseen_share * (max_return + float(np.abs(returns).max()))
    if deals is not None:
        returns = np.bincount(deals, returns) / np.bincount(deals)
        games = len(returns)
    if games < 2:
        return unseen
    error = float(returns.std()) / math.sqrt(games - 1)
    return max(unseen, float(stdtrit(games - 1, 0.975)) * error)
