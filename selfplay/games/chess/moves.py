"""Lists the moves that the pieces can make, and keeps those that leave the king safe."""

from selfplay.base.arrays import Array
from selfplay.games.chess.actions import (
    DIRECTIONS,
    LEFT,
    RANGES,
    RIGHT,
    ROOM,
    STEPS,
    TARGETS,
    UP,
    UP_LEFT,
    UP_RIGHT,
    action_of,
)
from selfplay.games.chess.state import (
    CASTLING,
    EMPTY,
    EN_PASSANT,
    KING,
    KING_HOME,
    MOVE_COUNT,
    MOVES,
    PAWN,
    ROOK_HOMES,
    SQUARES,
    mover,
)


def find_king(state: Array) -> int:
    square = 0
    while state[square] != KING:
        square += 1
    return square


def is_attacked(state: Array, square: int) -> bool:
    """Whether the opponent attacks `square`: look outwards from it, at the first piece each way."""
    for direction in range(DIRECTIONS):
        for distance in range(1, ROOM[square, direction] + 1):
            piece = state[square + distance * STEPS[direction]]
            if piece < 0 and RANGES[-piece, direction] >= distance:
                return True
            if piece != EMPTY:
                break
    return False


def list_moves(state: Array) -> bool:
    """Fill in MOVES, and give whether the mover is in check."""
    king = find_king(state)
    in_check = is_attacked(state, king)
    state[MOVE_COUNT] = 0
    for square in range(SQUARES):
        if state[square] == PAWN:
            add_pawn_moves(state, square)
        elif state[square] > PAWN:
            add_piece_moves(state, square)
    if not in_check:
        add_castling(state)
    keep_safe_moves(state, king, in_check)
    return in_check


def add(state: Array, action: int) -> None:
    state[MOVES + state[MOVE_COUNT]] = action
    state[MOVE_COUNT] += 1


def add_piece_moves(state: Array, square: int) -> None:
    piece = state[square]
    for direction in range(DIRECTIONS):
        for distance in range(1, min(RANGES[piece, direction], ROOM[square, direction]) + 1):
            found = state[square + distance * STEPS[direction]]
            if found <= EMPTY:
                add(state, action_of(square, direction, distance))
            if found != EMPTY:
                break


def add_pawn_moves(state: Array, square: int) -> None:
    rank = square // 8
    for direction in (UP, UP_RIGHT, UP_LEFT):
        if ROOM[square, direction] == 0:
            continue
        target = square + STEPS[direction]
        if direction == UP:
            possible = state[target] == EMPTY
        else:
            possible = state[target] < EMPTY or target == state[EN_PASSANT]
        if not possible:
            continue
        if rank == 6:
            distances = range(2, 6)  # the four promotions
        elif rank == 1 and direction == UP and state[target + 8] == EMPTY:
            distances = range(1, 3)
        else:
            distances = range(1, 2)
        for distance in distances:
            add(state, action_of(square, direction, distance))


def add_castling(state: Array) -> None:
    """The square on which the king lands is tested later, as for any move of the king."""
    for wing, direction in enumerate((RIGHT, LEFT)):
        step = STEPS[direction]
        possible = state[CASTLING + 2 * mover(state) + wing] != 0
        for square in range(KING_HOME + step, ROOK_HOMES[wing], step):
            possible &= state[square] == EMPTY
        if possible and not is_attacked(state, KING_HOME + step):
            add(state, action_of(KING_HOME, direction, 2))


def keep_safe_moves(state: Array, king: int, in_check: bool) -> None:
    """Also forget an en passant square that no legal move uses: it makes no position different."""
    candidates = state[MOVE_COUNT]
    state[MOVE_COUNT] = 0
    en_passant = 0
    for index in range(candidates):
        action = state[MOVES + index]
        origin, target = action % SQUARES, TARGETS[action]
        victim = victim_of(state, origin, target)
        may_expose = in_check or origin == king or victim != target or in_line(king, origin)
        if may_expose and exposes_king(state, king, origin, target, victim):
            continue
        add(state, action)
        if victim != target:
            en_passant = target
    state[EN_PASSANT] = en_passant


def victim_of(state: Array, origin: int, target: int) -> int:
    """The square whose piece a move captures, if it has one."""
    in_passing = state[origin] == PAWN and target == state[EN_PASSANT]
    return target - 8 if in_passing else target


def in_line(king: int, square: int) -> bool:
    """Whether a piece shares a line with its king, as it must to be pinned."""
    ranks = abs(square // 8 - king // 8)
    files = abs(square % 8 - king % 8)
    return ranks == 0 or files == 0 or ranks == files


def exposes_king(state: Array, king: int, origin: int, target: int, victim: int) -> bool:
    """Try a move on the board, and take it back."""
    piece, captured = state[origin], state[victim]
    state[origin] = EMPTY
    state[victim] = EMPTY
    state[target] = piece
    exposed = is_attacked(state, target if piece == KING else king)
    state[target] = EMPTY
    state[victim] = captured
    state[origin] = piece
    return exposed
