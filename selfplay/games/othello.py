"""Othello. Actions are the cells 0-63, row by row, and 64 to pass. Seat 0 is black."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.engines.dialects import Gtp, sgf_point
from selfplay.pictures.scenes import EMPTY, Board, SceneGame, cell_name
from selfplay.rules.game import square_symmetries
from selfplay.rules.task import OVER, Spec

PASS = 64
# The state is each seat's discs as the bits of one integer, then:
TURN, OPTIONS = 2, 3  # OPTIONS: the cells open to the seat whose turn it is
ONE = np.int64(1)
GRID = (ONE << np.arange(64)).reshape(8, 8)
# Each direction as (bits to shift, the cells that a step that way can land on).
DIRECTIONS = tuple(
    (8 * down + right, int(GRID[max(down, 0) : 8 + down, max(right, 0) : 8 + right].sum()))
    for down in (-1, 0, 1)
    for right in (-1, 0, 1)
    if down or right
)


def step(cells: int, direction: tuple[int, int]) -> int:
    shift, landings = direction
    return (cells << shift if shift > 0 else cells >> -shift) & landings


def run_from(cells: int, discs: int, direction: tuple[int, int]) -> int:
    """The unbroken runs of `discs` that start next to `cells`."""
    run = step(cells, direction) & discs
    for _ in range(5):
        run |= step(run, direction) & discs
    return run


def options(own: int, other: int) -> int:
    """The empty cells that enclose a run of the opponent's discs."""
    cells = 0
    for direction in DIRECTIONS:
        cells |= step(run_from(own, other, direction), direction)
    return cells & ~(own | other)


def lead_of_black(state: Array) -> float:
    """In discs."""
    return float(np.count_nonzero(state[0] & GRID) - np.count_nonzero(state[1] & GRID))


class Othello(SceneGame):
    """Enclose the opponent's discs to flip them; the most discs wins."""

    check_bounds = False
    sides = ("Black", "White")

    def spec(self) -> Spec:
        return Spec((2, 8, 8), actions=65, max_steps=120, symmetries=square_symmetries(2, 8, 1))

    def start(self) -> Array:
        black, white = GRID[3, 4] | GRID[4, 3], GRID[3, 3] | GRID[4, 4]
        return np.array([black, white, 0, options(black, white)])

    @staticmethod
    def turn(state: Array) -> int:
        return int(state[TURN])

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        cells = state[OPTIONS]
        for cell in range(64):
            out[cell] = (cells >> cell) & 1
        out[PASS] = cells == 0

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        own, other = state[seat], state[1 - seat]
        if action != PASS:
            disc = GRID[action // 8, action % 8]
            flipped = 0
            for direction in DIRECTIONS:
                run = run_from(disc, other, direction)
                if step(run, direction) & own:
                    flipped |= run
            own |= disc | flipped
            other &= ~flipped
        state[seat], state[1 - seat] = own, other
        state[TURN] = 1 - seat
        state[OPTIONS] = options(other, own)
        if not state[OPTIONS] and not options(own, other):
            state[TURN] = OVER
            lead = 0  # in discs
            for cell in range(64):
                lead += ((own >> cell) & 1) - ((other >> cell) & 1)
            rewards[seat], rewards[1 - seat] = np.sign(lead), np.sign(-lead)

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        own, other = state[seat], state[1 - seat]
        for cell in range(64):
            out[cell] = (own >> cell) & 1
            out[64 + cell] = (other >> cell) & 1

    def scene(self, state: Array, seat: int | None) -> Board:
        cells = np.select([state[0] & GRID != 0, state[1] & GRID != 0], [0, 1], EMPTY)
        return Board("discs", cells.tolist())

    def action_name(self, seat: int, action: int) -> str:
        return "pass" if action == PASS else cell_name(action, 8)

    def dialect(self) -> Gtp:
        points = [sgf_point(row, column) for row in range(8) for column in range(8)]
        return Gtp(
            size=8,
            sgf_root="GM[2]AB[ed][de]AW[dd][ee]",
            sgf_moves=[*points, ""],
            pass_action=PASS,
            silent_passes=True,
            lead=lead_of_black,
        )
