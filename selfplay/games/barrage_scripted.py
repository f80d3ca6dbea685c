"""A scripted Barrage player, which hunts the flag among the pieces that have never moved."""

from functools import cache
from typing import Any, Self

import numpy as np

from selfplay.base.arrays import Array, Generator, normalise, sample
from selfplay.base.errors import SelfplayError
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
from selfplay.players.player import Decide, Decision, Player, View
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
    known, moved = rays[:, :, ATTACKS_KNOWN], rays[:, :, ATTACKS_MOVED] > 0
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


class ScriptedBarrage(Player):
    """Takes sure wins, attacks pieces that may be the flag, and otherwise closes in on them."""

    name = "barrage-scripted"

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            if view.states is None:
                raise SelfplayError(f"{self.name} needs positions: call its `act`, not `start`")
            # Whatever the game's own observation is, it looks at the vector for its seat.
            states = (view.states["game"] if view.states.dtype.names else view.states).copy()
            states[:, PLANES] = False
            scores = np.full(view.legal.shape, -1.0)  # for a scout that stops short
            scores[:, :RAYS] = preferences(_vector_task().observe(states, view.seats)[0])
            scores[~view.legal] = -np.inf
            policy = normalise(scores == scores.max(1, keepdims=True))
            return Decision(sample(policy, rng), policy)

        return decide

    def check(self, task: Task) -> None:
        if task.name != "barrage":
            raise SelfplayError(f"{self.name} plays barrage, not {task.name}")

    def state_dict(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> Self:
        return cls()
