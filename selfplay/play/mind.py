"""A player following one game from one seat, with its reasons for each move."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, sample
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import Decision, Player, View
from selfplay.rules.task import EVERYONE, Position


@dataclass(frozen=True)
class Thought:
    action: Any
    policy: dict[int, float]  # of each legal action; empty where actions are vectors
    value: float | None  # the return that the seat expects from here on


class Mind:
    """It only goes forwards. After an undo, a new one with the same seed catches up."""

    def __init__(self, player: Player, seat: int, seed: int) -> None:
        rng = np.random.default_rng([seed, seat])
        # Drawing a mixture's member here spares those without memory from catching up.
        weights, members = zip(*player.members(seat), strict=True)
        self._player: Player = members[sample(np.array([weights]), rng)[0]]
        self._seat, self._decide = seat, self._player.begin(np.array([seat]), rng)
        self._thoughts: dict[int, Thought] = {}  # by time

    def think(self, path: Sequence[Position]) -> Thought:
        """`path` has each position in which seats moved, and ends at a turn of this seat."""
        now = len(path) - 1
        for time in range(now + 1) if self._player.remembers else [now]:
            if time not in self._thoughts and path[time].player in (self._seat, EVERYONE):
                self._thoughts[time] = self._ask(path[time], time)
        return self._thoughts[now]

    def _ask(self, position: Position, time: int) -> Thought:
        task, state, seats = position.task, position.state, np.array([self._seat])
        joint = [move for move in position.moves if isinstance(move, tuple)]
        latest: Array | None = np.array(joint[-1:]) if joint else None
        seen, legal = task.observe(state, seats)
        view = View(np.array([0]), seats, seen, legal, time, task, state, latest=latest)
        decision = self._decide(view)
        listed = [] if task.spec.controls else np.flatnonzero(legal[0]).tolist()
        policy = {action: float(decision.policy[0, action]) for action in listed}
        value = self._value(decision, seen, legal)
        if not np.isfinite([*policy.values(), value or 0]).all():
            return Thought(decision.actions[0].tolist(), {}, None)
        return Thought(decision.actions[0].tolist(), policy, value)

    def _value(self, decision: Decision, seen: Array, legal: Array) -> float | None:
        player, notes = self._player, decision.notes
        if "values" in notes:
            return float(notes["values"][0, self._seat])
        if isinstance(player, NetworkPlayer) and player.network.layout.head in ("q", "dueling"):
            # The value output of these is untrained, and a recurrent one cannot be asked twice.
            return None if player.remembers else float(player.network.infer(seen)[0][legal].max())
        return float(notes["value"][0]) if "value" in notes else None
