"""A scripted Barrage player, which hunts the flag among the pieces that have never moved."""

from functools import cache
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.barrage import (
    ATTACKS_KNOWN,
    ATTACKS_MOVED,
    ATTACKS_STILL,
    GENERAL,
    KINDS,
    NEARNESS,
    NEARS_STILL,
    OWN,
    PLANES,
    RAY_FEATURES,
    RAYS,
    Barrage,
)  # fmt: skip
from selfplay.games.scripted import Scripted
from selfplay.players.player import View
from selfplay.rules.compiled import CompiledTask
from selfplay.rules.task import Task

STRONG = KINDS[np.arange(RAYS) // 4] >= GENERAL


@cache
def _vector_task() -> Task:
    return CompiledTask(Barrage(), "barrage")


def preferences(seen: Array) -> Array:
    """[n, RAYS], higher for better moves, from vector observations alone."""
    rays = seen[:, :OWN].reshape(-1, RAYS, RAY_FEATURES)
    nearness = seen[:, NEARNESS + 2 * (np.arange(RAYS) // 4)]
    known = rays[:, :, ATTACKS_KNOWN]  # the result of attacking a piece whose rank is known
    moved = rays[:, :, ATTACKS_MOVED] > 0
    rules: list[tuple[Array, Any]] = [  # the first that applies gives the score
        (known == 1, 5),
        (known == -1, -3),
        (rays[:, :, ATTACKS_STILL] > 0, 4),  # it may be the flag
        (moved & STRONG, 3),
        (moved, -2),
        (rays[:, :, NEARS_STILL] > 0, 1 + nearness),  # the piece that has least far to go
    ]
    conditions, scores = zip(*rules, strict=True)
    return np.asarray(np.select(conditions, scores, 0))


class ScriptedBarrage(Scripted):
    """Takes sure wins, attacks pieces that may be the flag, and otherwise closes in on them."""

    name = "barrage-scripted"
    plays = "barrage"

    def weights(self, view: View) -> Array:
        # Whatever the game's own observation is, it looks at the vector for its seat.
        states = self.states(view).copy()
        states[:, PLANES] = False
        scores = np.full(view.legal.shape, -1.0)  # for a scout that stops short
        scores[:, :RAYS] = preferences(_vector_task().observe(states, view.seats)[0])
        scores[~view.legal] = -np.inf
        return np.asarray(scores == scores.max(1, keepdims=True))
