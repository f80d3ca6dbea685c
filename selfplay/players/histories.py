"""A player's policy at given positions, for which it may have to relive the way to each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from selfplay.base.arrays import Array
from selfplay.players.view import View, rows_by_value
from selfplay.rules.task import EVERYONE, Position

if TYPE_CHECKING:
    from selfplay.players.player import Player

LEAST_REACH = 1e-200  # so that members keep their prior weights where none would have played so


def policy_at(player: Player, positions: Sequence[Position], movers: Array) -> Array:
    """[positions, actions]. A mixture's members count by how likely each was to get there."""
    policy = np.zeros((len(positions), positions[0].task.spec.actions))
    total = np.zeros((len(positions), 1))
    for seat, rows in rows_by_value(movers).items():
        paths = [
            _decisions_so_far(positions[row], seat) if player.remembers else [positions[row]]
            for row in rows.tolist()
        ]
        for weight, member in player.members(seat):
            reach, probabilities = _follow(member, paths, seat)
            share = weight * np.maximum(reach, LEAST_REACH)[:, None]
            policy[rows] += share * probabilities
            total[rows] += share
    return np.asarray(policy / total, np.float32)


def _follow(player: Player, paths: list[list[Position]], seat: int) -> tuple[Array, Array]:
    """The chance [n] that `player` keeps to each path, and its policy [n, actions] at the end."""
    spec = paths[0][0].task.spec
    decide = player.begin(np.full(len(paths), seat), np.random.default_rng(0))
    lengths = np.array([len(path) for path in paths])
    reach = np.ones(len(paths))
    policy = np.zeros((len(paths), spec.actions))
    for depth in range(lengths.max()):
        slots = np.flatnonzero(lengths > depth)
        times = np.array([paths[slot][depth].time for slot in slots])
        for rows in rows_by_value(times).values():
            view = View.at([paths[slot][depth] for slot in slots[rows]], seat, slots[rows])
            policy[view.slots] = decide(view).policy
        if spec.controls:  # a vector has no probability of its own
            continue
        for slot in np.flatnonzero(lengths > depth + 1):
            here = paths[slot][depth]
            move = paths[slot][-1].moves[len(here.moves)]
            reach[slot] *= policy[slot, move[seat] if isinstance(move, tuple) else move]
    return reach, policy


def _decisions_so_far(position: Position, seat: int) -> list[Position]:
    """The positions in which `seat` has decided, oldest first, and then `position` itself."""
    path = [position]
    while position.previous is not None:
        position = position.previous
        if position.player in (seat, EVERYONE):
            path.append(position)
    return path[::-1]
