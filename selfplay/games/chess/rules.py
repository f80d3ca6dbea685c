"""What a move does to a position, and when the game ends."""

import numpy as np

from selfplay.base.arrays import Array
from selfplay.games.chess.actions import ACTIONS, PROMOTIONS, TARGETS
from selfplay.games.chess.moves import list_moves, victim_of
from selfplay.games.chess.state import (
    BISHOP,
    CASTLING,
    CLOCK,
    CLOCK_LIMIT,
    EMPTY,
    EN_PASSANT,
    KING,
    KING_HOME,
    KNIGHT,
    LOG,
    LOG_LENGTH,
    MIRROR,
    MOVE_COUNT,
    PAWN,
    PLIES,
    REPETITIONS,
    ROOK,
    ROOK_HOMES,
    SQUARES,
    TURN,
    mover,
    turn_board,
)
from selfplay.rules.task import OVER

# The hash of some pieces on their squares is the exclusive or of their keys.
KEYS = np.random.default_rng(0).integers(-(2**63), 2**63, (KING + 1, SQUARES))


def play(state: Array, action: int) -> None:
    """Make a move, and hand the board to the other side."""
    origin, target = action % SQUARES, TARGETS[action]
    piece = state[origin]
    resets_clock = piece == PAWN or state[target] != EMPTY
    state[victim_of(state, origin, target)] = EMPTY
    state[origin] = EMPTY
    state[target] = PROMOTIONS[action] if PROMOTIONS[action] else piece
    if piece == KING and abs(target - origin) == 2:
        state[ROOK_HOMES[0] if target > origin else ROOK_HOMES[1]] = EMPTY
        state[(origin + target) // 2] = ROOK
    lost_a_right = drop_castling_rights(state)
    if resets_clock or lost_a_right or state[EN_PASSANT]:
        state[LOG_LENGTH] = 0  # no earlier position can come again
    else:
        state[LOG + state[LOG_LENGTH]] = piece * ACTIONS + action
        state[LOG_LENGTH] += 1
    state[CLOCK] = 0 if resets_clock else state[CLOCK] + 1
    is_double_step = piece == PAWN and target - origin == 16
    state[EN_PASSANT] = (origin + 8) ^ MIRROR if is_double_step else 0
    state[PLIES] += 1
    turn_board(state)


def drop_castling_rights(state: Array) -> bool:
    """Drop those whose king or rook is not at home; gives whether there were any."""
    dropped = False
    for seat in range(2):
        sign = 1 if seat == mover(state) else -1
        mirror = 0 if seat == mover(state) else MIRROR
        king_at_home = state[KING_HOME ^ mirror] == sign * KING
        for wing in range(2):
            rook_at_home = state[ROOK_HOMES[wing] ^ mirror] == sign * ROOK
            if state[CASTLING + 2 * seat + wing] and not (king_at_home and rook_at_home):
                state[CASTLING + 2 * seat + wing] = False
                dropped = True
    return dropped


def begin_turn(state: Array) -> bool:
    """List the mover's moves, or end the game; gives whether the mover is checkmated."""
    in_check = list_moves(state)
    has_no_move = state[MOVE_COUNT] == 0
    state[REPETITIONS] = count_repetitions(state)
    is_drawn = state[REPETITIONS] == 2 or state[CLOCK] == CLOCK_LIMIT or lacks_material(state)
    state[TURN] = OVER if has_no_move or is_drawn else mover(state)
    return in_check and has_no_move


def count_repetitions(state: Array) -> int:
    """Walk back through the log, and count the times that each side's moves cancel out."""
    own_hash = 0
    other_hash = 0
    repetitions = 0
    for entry in range(LOG + state[LOG_LENGTH] - 1, LOG, -2):
        other_hash ^= hash_of_move(state[entry])
        own_hash ^= hash_of_move(state[entry - 1])
        if own_hash == 0 and other_hash == 0:
            repetitions += 1
    return repetitions


def hash_of_move(logged: int) -> int:
    piece, action = logged // ACTIONS, logged % ACTIONS
    return int(KEYS[piece, action % SQUARES] ^ KEYS[piece, TARGETS[action]])


def lacks_material(state: Array) -> bool:
    """Whether the kings are left with one knight, or with nothing but bishops on one colour."""
    knights = 0
    dark_bishops = 0
    light_bishops = 0
    for square in range(SQUARES):
        piece = abs(state[square])
        if piece == KNIGHT:
            knights += 1
        elif piece == BISHOP and (square // 8 + square) % 2 == 0:
            dark_bishops += 1
        elif piece == BISHOP:
            light_bishops += 1
        elif piece not in (EMPTY, KING):
            return False
    if knights:
        return knights + dark_bishops + light_bishops == 1
    return dark_bishops == 0 or light_bishops == 0
