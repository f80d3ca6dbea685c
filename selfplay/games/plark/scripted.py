"""Scripted Plark players, each for one seat."""

import math

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.plark import state as field
from selfplay.games.plark.hexes import NORTH, distance, neighbour
from selfplay.games.plark.state import DROP_BUOY, DROP_TORPEDO, END_TURN, PANTHER, PELICAN
from selfplay.games.scripted import Scripted
from selfplay.players.player import View


class NorthPanther(Scripted):
    """Heads straight north."""

    name = "plark-north"
    plays = "plark"
    seats = (PANTHER,)
    deterministic = True

    def weights(self, view: View) -> Array:
        return np.asarray(view.legal & (np.arange(view.legal.shape[1]) == NORTH))


class WalkingPanther(Scripted):
    """Moves in a random direction, and tries again if that leaves the map."""

    name = "plark-walk"
    plays = "plark"
    seats = (PANTHER,)

    def weights(self, view: View) -> Array:
        return view.legal & (np.arange(view.legal.shape[1]) < 6)


class BuoyPelican(Scripted):
    """Lays lines of buoys across the map, and drops a torpedo on the northmost hot one."""

    name = "plark-buoys"
    plays = "plark"
    seats = (PELICAN,)
    deterministic = True

    def weights(self, view: View) -> Array:
        # It reads the state so as to suit either observation, but only the Pelican's part of it.
        known = field.known_to(PELICAN, self.states(view)).astype(np.int64)
        games = np.arange(len(known))
        pelican = known[:, field.PELICAN_AT : field.PANTHER_AT]
        buoys = known[:, field.BUOY_SLOTS : field.TORPEDO_SLOTS].reshape(len(known), -1, 3)
        stations = buoy_stations(known[0])
        laid = known[:, field.BUOYS_LAID]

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
    count = math.ceil(width / spacing)
    columns = [(2 * at + 1) * width // (2 * count) for at in range(count)]
    rows = range(max(height - 3 - reach, 0), -1, -spacing)
    cells = []
    for row in rows:
        cells += [(column, row) for column in columns]
        columns.reverse()
    return np.array(cells)[: state[field.BUOYS]]


def _towards(known: Array, cells: Array, goals: Array) -> Array:
    """[n]: the direction from `cells` [n, 2] that leads nearest to `goals` and stays on the map."""
    columns, rows = neighbour(cells[:, :1], cells[:, 1:], np.arange(6))
    inside = (columns >= 0) & (columns < known[:, [field.WIDTH]])
    inside &= (rows >= 0) & (rows < known[:, [field.HEIGHT]])
    gaps = distance(columns, rows, goals[:, :1], goals[:, 1:])
    return np.asarray(np.where(inside, gaps, np.inf).argmin(1))
