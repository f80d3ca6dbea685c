"""Barrage Stratego: eight hidden pieces a side, which chance sets up.

Each seat sees the board from its own side, with its home in rows 6-9. An action names a piece and
not a cell, so it means the same wherever that piece stands:

- 0-23 are 4 * piece + direction: one step or, for a scout, all the way, attacking if it can.
- 24-87 are 24 + 8 * (4 * scout + direction) + cells - 1: a scout stops sooner than that.
"""

from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydantic import Field

from selfplay.base.arrays import Array
from selfplay.rules.game import Game
from selfplay.rules.task import CHANCE, OVER, Spec

SPY, SCOUT, MINER, GENERAL, MARSHAL, BOMB, FLAG = range(7)  # kinds; the first five by rank
KIND_NAMES = ("spy", "scout", "miner", "general", "marshal", "bomb", "flag")
KINDS = np.array([SCOUT, SCOUT, SPY, MINER, GENERAL, MARSHAL, BOMB, FLAG])  # of a seat's pieces
PIECE_NAMES = ("scout A", "scout B", *(KIND_NAMES[kind] for kind in KINDS[2:]))
DIRECTIONS = ("forward", "right", "back", "left")
SCOUTS, MOVERS, FLAG_PIECE = 2, 6, 7
RAYS, ACTIONS = 24, 88
LAKES = np.array([42, 43, 46, 47, 52, 53, 56, 57])
HOME, NONE, FAR = 60, -1, 99
MAX_SHUTTLES = 3  # a seat's moves in a row between the same two cells

# The state. Piece 8 * seat + i is of kind KINDS[i], and cells are as seat 0 sees them.
BOARD = 0  # each cell's piece, or NONE
CELLS, MOVED, KNOWN = 100, 116, 132  # for each piece; its cell is NONE once it is captured
LAST = 148  # for each seat: its last move's two cells, and how many in a row were between them
TURN, PLACED, TURNS_LEFT, MAX_TURNS, PLANES = range(154, 159)

# The vector observation. For each ray (a piece and a direction), what going all the way would do:
ATTACKS_STILL, ATTACKS_MOVED = 0, 1  # attack an unknown piece that has not moved, or one that has
ATTACKS_KNOWN = 2  # 1 for a win, -1 for a loss, and 0.5 where both die
NEARS_STILL, NEARS_MOVED = 3, 4  # go towards (+) or away from (-) such an enemy; more if near
RAY_FEATURES = 5
OWN = RAYS * RAY_FEATURES  # for each piece: present, row, column, moved, known
ENEMIES = OWN + 40  # in order of their cells: present, row, column, moved, kind if known
CAPTURED = ENEMIES + 40  # enemies, by kind
NEARNESS = CAPTURED + 7  # of each moving piece to the nearest still enemy, and moved one
AIMS = NEARNESS + 2 * MOVERS  # for each action: whether it could attack a still enemy next
CLOCK = AIMS + ACTIONS
# The planes: each own piece, then:
OWN_MOVED, OWN_KNOWN, REVEALED = 8, 9, 10  # REVEALED: one for each kind
UNKNOWN, WATER, TALLY = 17, 19, 20  # UNKNOWN: still, then moved. TALLY: the captured, and the clock


def _geometry() -> tuple[Array, Array]:
    """Each cell's neighbours [100, 4] or NONE, and the steps [100, 100] between cells."""
    grid = np.arange(100)
    grid[LAKES] = NONE
    grid = np.pad(grid.reshape(10, 10), 1, constant_values=NONE)
    sides = grid[:-2, 1:-1], grid[1:-1, 2:], grid[2:, 1:-1], grid[1:-1, :-2]
    neighbours = np.stack(sides, axis=-1).reshape(100, 4)
    steps = np.where((neighbours[:, :, None] == np.arange(100)).any(1), 1, FAR)
    np.fill_diagonal(steps, 0)
    for via in range(100):
        steps = np.minimum(steps, steps[:, [via]] + steps[via])
    return neighbours, steps


NEIGHBOURS, STEPS = _geometry()


def as_seen(cell: int, seat: int) -> int:
    """From seat 0's view to `seat`'s, or back."""
    return 99 - cell if seat else cell


def lost(state: Array, piece: int) -> bool:
    return bool(state[CELLS + piece] == NONE and piece < state[PLACED])


def duel(attacker: int, defender: int) -> int:
    """By their kinds: 1 if the attacker survives, -1 if the defender does, 0 if neither."""
    if defender == FLAG or (attacker == SPY and defender == MARSHAL):
        return 1
    if defender == BOMB:
        return 1 if attacker == MINER else -1
    return int(np.sign(attacker - defender))


def slide(state: Array, piece: int, cell: int, direction: int, most: int) -> tuple[int, int]:
    """How far `piece` could go that way from `cell`, up to `most` cells, and where it ends."""
    seat, length = piece // 8, 0
    while cell != NONE and length < (most if piece % 8 < SCOUTS else 1):
        ahead = NEIGHBOURS[cell, (direction + 2 * seat) % 4]
        if ahead == NONE or (state[BOARD + ahead] // 8 == seat and state[BOARD + ahead] != piece):
            break
        cell, length = ahead, length + 1
        if state[BOARD + ahead] // 8 == 1 - seat:
            break
    return length, cell


def travel(state: Array, seat: int, ray: int, most: int) -> tuple[int, int]:
    """`slide` from where a piece stands. A ray is 4 * piece + direction."""
    piece = 8 * seat + ray // 4
    return slide(state, piece, int(state[CELLS + piece]), ray % 4, most)


def action_for(ray: int, cells: int, most: int) -> int:
    return ray if cells == most else RAYS + 8 * ray + cells - 1


def returns_to(state: Array, seat: int, ray: int, cell: int) -> bool:
    """Whether going to `cell` would undo the seat's last move."""
    last = LAST + 3 * seat
    return bool(state[last] == cell and state[last + 1] == state[CELLS + 8 * seat + ray // 4])


def shuttles(state: Array, seat: int, ray: int, cell: int) -> bool:
    return state[LAST + 3 * seat + 2] == MAX_SHUTTLES and returns_to(state, seat, ray, cell)


def can_move(state: Array, seat: int) -> bool:
    for ray in range(RAYS):
        length, cell = travel(state, seat, ray, 9)
        if length > 1 or (length == 1 and not shuttles(state, seat, ray, cell)):
            return True
    return False


def move(state: Array, seat: int, action: int) -> None:
    ray, most = (action, 9) if action < RAYS else ((action - RAYS) // 8, (action - RAYS) % 8 + 1)
    length, target = travel(state, seat, ray, most)
    piece, last, defender = 8 * seat + ray // 4, LAST + 3 * seat, state[BOARD + target]
    state[last + 2] = state[last + 2] + 1 if returns_to(state, seat, ray, target) else 1
    state[last], state[last + 1] = state[CELLS + piece], target
    state[BOARD + state[CELLS + piece]], state[CELLS + piece], state[MOVED + piece] = NONE, NONE, 1
    if length > 1:  # as only a scout can
        state[KNOWN + piece] = 1
    result = 1
    if defender != NONE:
        state[KNOWN + piece] = state[KNOWN + defender] = 1
        result = duel(KINDS[piece % 8], KINDS[defender % 8])
        if result >= 0:
            state[CELLS + defender] = state[BOARD + target] = NONE
    if result > 0:
        state[CELLS + piece], state[BOARD + target] = target, piece


def nearest(state: Array, seat: int, cell: int) -> tuple[int, int]:
    """The steps to an unknown enemy that has never moved, and to one that has moved; or FAR."""
    still = moved = FAR
    for enemy in range(8 - 8 * seat, 16 - 8 * seat):
        if state[CELLS + enemy] != NONE and state[MOVED + enemy]:
            moved = min(moved, STEPS[cell, state[CELLS + enemy]])
        elif state[CELLS + enemy] != NONE and not state[KNOWN + enemy]:
            still = min(still, STEPS[cell, state[CELLS + enemy]])
    return still, moved


def write_rays(state: Array, seat: int, out: Array) -> None:
    for mover in range(MOVERS):
        if state[CELLS + 8 * seat + mover] == NONE:
            continue
        still, moved = nearest(state, seat, state[CELLS + 8 * seat + mover])
        out[NEARNESS + 2 * mover], out[NEARNESS + 2 * mover + 1] = 1 / still, 1 / moved
        for ray in range(4 * mover, 4 * mover + 4):
            length, cell = travel(state, seat, ray, 9)
            if not length:
                continue
            at, enemy = RAY_FEATURES * ray, state[BOARD + cell]
            if enemy != NONE and state[KNOWN + enemy]:
                result = duel(KINDS[mover], KINDS[enemy % 8])
                out[at + ATTACKS_KNOWN] = result if result else 0.5
            elif enemy != NONE:
                out[at + ATTACKS_STILL + state[MOVED + enemy]] = 1
            still_then, moved_then = nearest(state, seat, cell)
            out[at + NEARS_STILL] = np.sign(still - still_then) / (1 + still_then / 2)
            out[at + NEARS_MOVED] = np.sign(moved - moved_then) / (1 + moved_then / 2)


def write_aims(state: Array, seat: int, out: Array) -> None:
    for ray in range(RAYS):
        length, _ = travel(state, seat, ray, 9)
        cell = int(state[CELLS + 8 * seat + ray // 4])
        for gone in range(1, length + 1):
            cell = NEIGHBOURS[cell, (ray + 2 * seat) % 4]
            for direction in range(4 * (state[BOARD + cell] == NONE)):
                _, end = slide(state, 8 * seat + ray // 4, cell, direction, 9)
                enemy = state[BOARD + end]
                if enemy // 8 == 1 - seat and not (state[MOVED + enemy] or state[KNOWN + enemy]):
                    out[AIMS + action_for(ray, gone, length)] = 1


def write_pieces(state: Array, seat: int, out: Array) -> None:
    enemies = 0
    for cell in range(100):  # by cell, since the order of the state's pieces would name them
        piece = state[BOARD + as_seen(cell, seat)]
        if piece == NONE:
            continue
        own = piece // 8 == seat
        at, enemies = OWN + 5 * (piece % 8) if own else ENEMIES + 5 * enemies, enemies + (not own)
        out[at], out[at + 1], out[at + 2] = 1, cell // 10 / 4.5 - 1, cell % 10 / 4.5 - 1
        out[at + 3] = state[MOVED + piece]
        if state[KNOWN + piece]:
            out[at + 4] = 1 if own else (1 + KINDS[piece % 8]) / 7


def write_planes(state: Array, seat: int, out: Array) -> None:
    for piece in range(16):
        if state[CELLS + piece] == NONE:
            continue
        cell = as_seen(state[CELLS + piece], seat)
        if piece // 8 == seat:
            out[100 * (piece % 8) + cell] = 1
            out[100 * OWN_MOVED + cell] = state[MOVED + piece]
            out[100 * OWN_KNOWN + cell] = state[KNOWN + piece]
        elif state[KNOWN + piece]:
            out[100 * (REVEALED + KINDS[piece % 8]) + cell] = 1
        else:
            out[100 * (UNKNOWN + state[MOVED + piece]) + cell] = 1
    for lake in LAKES:
        out[100 * WATER + lake] = 1


class Barrage(Game):
    """Stratego with eight pieces a side: take the hidden flag, or leave the enemy no move."""

    max_turns: int = Field(100, ge=1, le=10_000, description="moves until a draw; in full, 1,000")
    observation: Literal["vector", "planes"] = "vector"

    check_bounds = False
    sides = ("Red", "Blue")

    def spec(self) -> Spec:
        return Spec(
            (TALLY + 1, 10, 10) if self.observation == "planes" else (CLOCK + 1,),
            actions=ACTIONS,
            max_steps=self.max_turns,
            chance_outcomes=100 - HOME,
            hidden_information=True,
            tree_limit=0,
        )

    def start(self) -> Array:
        state = np.zeros(PLANES + 1, np.int16)
        state[:MOVED] = NONE
        state[TURN], state[PLANES] = CHANCE, self.observation == "planes"
        state[TURNS_LEFT] = state[MAX_TURNS] = self.max_turns
        return state

    @staticmethod
    def turn(state: Array) -> int:
        return int(state[TURN])

    @staticmethod
    def chance(state: Array, out: Array) -> None:
        """The next piece goes to cell HOME + outcome, as its owner sees the board."""
        for outcome in range(100 - HOME):
            out[outcome] = state[BOARD + as_seen(HOME + outcome, state[PLACED] // 8)] == NONE

    @staticmethod
    def legal(state: Array, seat: int, out: Array) -> None:
        for ray in range(RAYS):
            length, _ = travel(state, seat, ray, 9)
            cell = int(state[CELLS + 8 * seat + ray // 4])
            for gone in range(1, length + 1):
                cell = NEIGHBOURS[cell, (ray + 2 * seat) % 4]
                out[action_for(ray, gone, length)] = not shuttles(state, seat, ray, cell)

    @staticmethod
    def apply(state: Array, seat: int, action: int, rewards: Array) -> None:
        if seat == CHANCE:
            piece = state[PLACED]
            cell = as_seen(HOME + action, piece // 8)
            state[BOARD + cell], state[CELLS + piece], state[PLACED] = piece, cell, piece + 1
            state[TURN] = CHANCE if piece < 15 else 0
            return
        move(state, seat, action)
        other = 1 - seat
        state[TURNS_LEFT] -= 1
        state[TURN] = other if state[TURNS_LEFT] else OVER
        if lost(state, 8 * other + FLAG_PIECE) or not can_move(state, other):
            state[TURN], rewards[seat], rewards[other] = OVER, 1, -1

    @staticmethod
    def observe(state: Array, seat: int, out: Array) -> None:
        if state[PLANES]:
            write_planes(state, seat, out)
        else:
            write_rays(state, seat, out)
            write_pieces(state, seat, out)
            write_aims(state, seat, out)
        captured = 100 * TALLY if state[PLANES] else CAPTURED
        for enemy in range(8 - 8 * seat, 16 - 8 * seat):
            out[captured + KINDS[enemy % 8]] += lost(state, enemy)
        out[-1] = state[TURNS_LEFT] / state[MAX_TURNS]

    def action_name(self, seat: int, action: int) -> str:
        if seat == CHANCE:
            return f"set up on home cell {action}"
        ray, cells = divmod(action - RAYS, 8) if action >= RAYS else (action, None)
        how_far = f" {cells + 1}" if cells is not None else " all the way" * (ray // 4 < SCOUTS)
        return f"{PIECE_NAMES[ray // 4]} {DIRECTIONS[ray % 4]}{how_far}"

    def text(self, state: Array, seat: int | None) -> str:
        cells = ["~~" if cell in LAKES else "." for cell in range(100)]
        for cell, owner, mark in _shown(state, seat):
            cells[cell] = "rb"[owner] + mark
        rows = ("".join(f"{cell:>4}" for cell in cells[at : at + 10]) for at in range(0, 100, 10))
        key = "r red, b blue; F flag, B bomb, S spy; ? unknown, ! unknown but has moved"
        return "\n".join([_headline(state), *rows, _losses(state, 0), _losses(state, 1), key])

    def picture(self, state: Array, seat: int | None) -> Array:
        # Drawn at twice the size and then shrunk, since Pillow draws hard edges.
        image = Image.new("RGB", (11 * SIDE, 25 * SIDE // 2), (24, 28, 34))
        pen, ink = ImageDraw.Draw(image), (240, 240, 235)
        large, small = (ImageFont.load_default(SIDE * size) for size in (0.42, 0.28))

        def square(cell: int, inset: float) -> tuple[float, ...]:
            x, y = cell % 10 + 0.5, cell // 10 + 1
            return tuple(SIDE * at for at in (x + inset, y + inset, x + 1 - inset, y + 1 - inset))

        for cell in range(100):
            grass = (112, 143, 96) if (cell + cell // 10) % 2 else (121, 152, 104)
            pen.rectangle(square(cell, 0), (66, 128, 170) if cell in LAKES else grass)
        for owner in (0, 1):
            if state[LAST + 3 * owner + 2]:
                for cell in state[LAST + 3 * owner :][:2].tolist():
                    pen.rectangle(square(as_seen(cell, seat or 0), 0), None, COLOURS[owner], 4)
            pen.text((SIDE / 2, SIDE * (11.5 + owner / 2)), _losses(state, owner), ink, small, "lm")
        for cell, owner, mark in _shown(state, seat):
            west, north, east, south = box = square(cell, 0.1)
            pen.rounded_rectangle(box, SIDE / 6, COLOURS[owner], (24, 28, 34), 3)
            pen.text(((west + east) / 2, (north + south) / 2), mark, ink, large, "mm")
        pen.text((SIDE / 2, SIDE / 2), _headline(state), ink, large, "lm")
        return np.array(image.reduce(2))


SIDE, COLOURS, SEAT_NAMES = 88, ((196, 62, 58), (44, 74, 158)), ("Red", "Blue")
MARKS = ("2A", "2B", "S", "3", "9", "10", "B", "F")  # by piece


def _shown(state: Array, seat: int | None) -> list[tuple[int, int, str]]:
    """Each piece's cell from that seat's side, its owner, and what the seat knows it to be."""
    shown = []
    for piece, cell in enumerate(state[CELLS:MOVED].tolist()):
        mark, owner = MARKS[piece % 8], piece // 8
        if seat not in (None, owner):
            mark = "?!"[state[MOVED + piece]] if not state[KNOWN + piece] else mark
            mark = "2" if mark.startswith("2") else mark
        if cell != NONE:
            shown.append((as_seen(cell, seat or 0), owner, mark))
    return sorted(shown)


def _headline(state: Array) -> str:
    turns = int(state[MAX_TURNS] - state[TURNS_LEFT])
    if state[TURN] == CHANCE:
        return "Setting up"
    if state[TURN] != OVER:
        return f"Turn {turns + 1} of {state[MAX_TURNS]}: {SEAT_NAMES[state[TURN]]} to move"
    other = turns % 2
    if lost(state, 8 * other + FLAG_PIECE):
        return f"{SEAT_NAMES[1 - other]} wins: it took the flag"
    if not can_move(state, other):
        return f"{SEAT_NAMES[1 - other]} wins: {SEAT_NAMES[other]} cannot move"
    return "A draw: out of turns"


def _losses(state: Array, seat: int) -> str:
    names = [KIND_NAMES[kind] for at, kind in enumerate(KINDS) if lost(state, 8 * seat + at)]
    return f"{SEAT_NAMES[seat]} has lost: {', '.join(names) or 'nothing'}"
