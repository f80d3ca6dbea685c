"""Scripted Plark players, each for one seat."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from selfplay.base.arrays import Array, Generator, normalise, sample
from selfplay.base.errors import SelfplayError
from selfplay.games.plark import state as field
from selfplay.games.plark.hexes import NORTH, distance, neighbour
from selfplay.games.plark.state import DROP_BUOY, DROP_TORPEDO, END_TURN, PANTHER, PELICAN
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rules.task import Task


class Scripted(Player):
    seats: tuple[int, ...]

    @abstractmethod
    def weights(self, view: View) -> Array:
        """[n, actions], in proportion to which it plays."""

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            if not np.isin(view.seats, self.seats).all():
                raise SelfplayError(f"{self.name} plays only in seat {self.seats[0]}")
            policy = normalise(self.weights(view))
            return Decision(sample(policy, rng), policy)

        return decide

    def check(self, task: Task) -> None:
        if task.name != "plark":
            raise SelfplayError(f"{self.name} plays plark, not {task.name}")

    def state_dict(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> Self:
        return cls()


class NorthPanther(Scripted):
    """Heads straight north."""

    name, seats, deterministic = "plark-north", (PANTHER,), True

    def weights(self, view: View) -> Array:
        return np.asarray(view.legal & (np.arange(view.legal.shape[1]) == NORTH))


class WalkingPanther(Scripted):
    """Moves in a random direction, and tries again if that leaves the map."""

    name, seats = "plark-walk", (PANTHER,)

    def weights(self, view: View) -> Array:
        return view.legal & (np.arange(view.legal.shape[1]) < 6)


class BuoyPelican(Scripted):
    """Lays lines of buoys across the map, and drops a torpedo on the northmost hot one."""

    name, seats, deterministic = "plark-buoys", (PELICAN,), True

    def weights(self, view: View) -> Array:
        if view.states is None:
            raise SelfplayError(f"{self.name} needs positions: call its `act`, not `start`")
        # It reads the state so as to suit either observation, but only the Pelican's part of it.
        states = view.states["game"] if view.states.dtype.names else view.states  # frame_stack
        known = field.known_to(PELICAN, states).astype(np.int64)
        games, pelican = np.arange(len(known)), known[:, field.PELICAN_AT : field.PANTHER_AT]
        buoys = known[:, field.BUOY_SLOTS : field.TORPEDO_SLOTS].reshape(len(known), -1, 3)
        stations, laid = buoy_stations(known[0]), known[:, field.BUOYS_LAID]

        # A second torpedo would only chase the first.
        running = (known[:, field.TORPEDO_SLOTS :: 3] != field.OFF_MAP).any(1)
        attacking = buoys[:, :, 2].any(1) & ~running
        hot = buoys[games, np.where(buoys[:, :, 2], buoys[:, :, 1], field.MAX_SIDE).argmin(1), :2]
        laying = laid < len(stations)
        # With nothing to do it waits in the middle, from where every buoy is near.
        posts = np.concatenate([stations, known[:1, [field.WIDTH, field.HEIGHT]] // 2])
        goal = np.where(attacking[:, None], hot, posts[np.minimum(laid, len(stations))])

        on_arrival = np.select([attacking, laying], [DROP_TORPEDO, DROP_BUOY], END_TURN[PELICAN])
        actions = np.where((pelican == goal).all(1), on_arrival, _towards(known, pelican, goal))
        return np.asarray(actions[:, None] == np.arange(view.legal.shape[1]))


def buoy_stations(state: Array) -> Array:
    """[buoys, 2]: cells in lines without gaps, the southmost first, flown to and fro."""
    width, height, reach = (int(state[at]) for at in (field.WIDTH, field.HEIGHT, field.BUOY_RANGE))
    spacing = 2 * reach + 1
    count = -(-width // spacing)
    columns = [(2 * at + 1) * width // (2 * count) for at in range(count)]
    rows = range(max(height - 3 - reach, 0), -1, -spacing)
    cells = [(column, row) for at, row in enumerate(rows) for column in columns[:: (-1) ** at]]
    return np.array(cells)[: state[field.BUOYS]]


def _towards(known: Array, cells: Array, goals: Array) -> Array:
    """[n]: the direction from `cells` [n, 2] that leads nearest to `goals` and stays on the map."""
    columns, rows = neighbour(cells[:, :1], cells[:, 1:], np.arange(6))
    inside = (columns >= 0) & (columns < known[:, [field.WIDTH]])
    inside &= (rows >= 0) & (rows < known[:, [field.HEIGHT]])
    gaps = distance(columns, rows, goals[:, :1], goals[:, 1:])
    return np.asarray(np.where(inside, gaps, np.inf).argmin(1))
