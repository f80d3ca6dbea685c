"""The Coin Game (Lerer and Peysakhovich, 2017). Seat 0 is red, and seat 1 blue."""

import numpy as np
from pydantic import Field

from selfplay.base.arrays import Array
from selfplay.rules.game import Game
from selfplay.rules.task import CHANCE, EVERYONE, TRUNCATED, Spec

SIDE, CELLS = 3, 9
MOVES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])  # rows and columns; the grid wraps
# The fields of the state. Chance fills whichever of the first five is UNSET, in this order.
RED, BLUE = 0, 1  # the players' cells
TAKER = 2  # who gets a coin that both have reached, unless they share it
COLOUR, COIN = 3, 4  # the coin's owner, and its cell
PENDING = 5  # red's action, until blue has moved
STEPS_LEFT = 6
RED_PAY, SHARED, EGOCENTRIC = 7, 8, 9  # the settings
TAKEN = 10  # each seat's count of coins
OWN = 12  # and of those that were its own colour
UNSET = -1
COLOURS = np.array([(214, 60, 60), (50, 110, 220)], np.uint8)


class Coin(Game):
    """Any coin pays its taker 1, and one of the other's colour costs the other 2."""

    check_bounds = False
    sides = ("Red", "Blue")

    steps: int = Field(20, ge=1, le=100_000)
    asymmetric: bool = Field(False, description="red gets 4 for a coin")
    both_take: bool = Field(True, description="on arriving together; otherwise chance picks one")
    egocentric: bool = Field(False, description="blue sees the colours swapped")

    def spec(self) -> Spec:
        return Spec(
            (4, SIDE, SIDE),
            actions=len(MOVES),
            max_steps=self.steps,
            chance_outcomes=CELLS,
            simultaneous=True,
            zero_sum=False,
            win_draw_loss=False,
            max_return=self.steps * (4 if self.asymmetric else 2),
            roles=self.asymmetric or not self.egocentric,
        )

    def start(self) -> Array:
        rules = [self.steps, 4 if self.asymmetric else 1, self.both_take, self.egocentric]
        return np.array([UNSET, UNSET, 0, UNSET, UNSET, 0, *rules, 0, 0, 0, 0], np.int32)

    @staticmethod
    def turn(state: Array) -> int:
        if state[COIN] == UNSET:
            return CHANCE
        # No seat sees the clock, so the end is a time limit that learners bootstrap across.
        return EVERYONE if state[STEPS_LEFT] else TRUNCATED

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        out[:] = True

    @staticmethod
    def chance(state: Array, out: Array) -> None:
        if _unset(state) in (TAKER, COLOUR):
            out[:2] = 1
            return
        for cell in range(CELLS):
            out[cell] = cell != state[RED] and cell != state[BLUE]

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        if seat == CHANCE:
            drawn = _unset(state)
            state[drawn] = action
            if drawn == TAKER:
                _take(state, action == 0, action == 1, rewards)
        elif seat == 0:
            state[PENDING] = action
        else:
            state[RED] = _moved(state[RED], state[PENDING])
            state[BLUE] = _moved(state[BLUE], action)
            state[STEPS_LEFT] -= 1
            red, blue = state[RED] == state[COIN], state[BLUE] == state[COIN]
            if red and blue and not state[SHARED]:
                state[TAKER] = UNSET
                state[COIN] = UNSET
            elif red or blue:
                _take(state, red, blue, rewards)

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        """Planes: red, blue, a red coin, a blue coin."""
        swap = seat if state[EGOCENTRIC] else 0
        for player in range(2):
            if state[RED + player] != UNSET:
                out[CELLS * (player ^ swap) + state[RED + player]] = 1
        if state[COIN] != UNSET:
            out[CELLS * (2 + (state[COLOUR] ^ swap)) + state[COIN]] = 1

    def metrics(self, states: Array) -> dict[str, Array]:
        """For each seat: coins a step, and the share of its coins that were its own colour."""
        played = np.maximum(self.steps - states[:, STEPS_LEFT], 1)
        figures = {}
        for seat in range(2):
            taken = states[:, TAKEN + seat]
            figures[f"pick_speed_seat_{seat}"] = taken / played
            own_share = states[:, OWN + seat] / np.where(taken, taken, np.nan)
            figures[f"own_colour_seat_{seat}"] = own_share
        return figures

    def text(self, state: Array, seat: int | None) -> str:
        """R and B are the players, and r or b is the coin."""
        marks = [("R", state[RED]), ("B", state[BLUE]), ("rb"[state[COLOUR]], state[COIN])]
        cells = ["".join(mark for mark, at in marks if at == cell) or "." for cell in range(CELLS)]
        rows = [
            "".join(f"{cell:3}" for cell in row).rstrip() for row in np.reshape(cells, (-1, SIDE))
        ]
        return "\n".join([*rows, f"{self.steps - state[STEPS_LEFT]} of {self.steps} steps played"])

    def picture(self, state: Array, seat: int | None) -> Array:
        """The players are squares, which share a cell side by side, and the coin is a disc."""
        size = 80
        offsets = np.mgrid[:size, :size] - (size - 1) / 2  # of each pixel from a tile's centre
        down, across = np.abs(offsets)
        tiles = np.full((CELLS, size, size, 3), 245, np.uint8)
        tiles[:, np.maximum(down, across) > size / 2 - 1] = 190
        for player, half in enumerate([offsets[1] < 0, offsets[1] > 0]):
            cell = state[RED + player]
            if cell != UNSET:
                square = np.maximum(down, across) < 0.35 * size
                tiles[cell, square & (half | (state[RED] != state[BLUE]))] = COLOURS[player]
        if state[COIN] != UNSET:
            tiles[state[COIN], np.hypot(down, across) < 0.2 * size] = COLOURS[state[COLOUR]]
        return tiles.reshape(SIDE, SIDE, size, size, 3).swapaxes(1, 2).reshape(SIDE * size, -1, 3)

    def action_name(self, seat: int, action: int) -> str:
        return ("right", "left", "down", "up")[action]


def _unset(state: Array) -> int:
    for place in range(COIN):
        if state[place] == UNSET:
            return place
    return COIN


def _moved(cell: int, action: int) -> int:
    row, column = cell // SIDE + MOVES[action, 0], cell % SIDE + MOVES[action, 1]
    return int(SIDE * (row % SIDE) + column % SIDE)


def _take(state: Array, red: bool, blue: bool, rewards: Array) -> None:
    owner = state[COLOUR]
    for seat, takes in enumerate((red, blue)):
        if takes:
            rewards[seat] += 1 if seat else state[RED_PAY]
            state[TAKEN + seat] += 1
            if seat == owner:
                state[OWN + seat] += 1
            else:
                rewards[owner] -= 2
    state[COLOUR] = 1 - owner
    state[COIN] = UNSET
