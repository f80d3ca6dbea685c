"""The state of a game of chess.

The board is always seen by the side to move, as if that side were White: its pieces are positive
and move up, and after each move the ranks are mirrored and the signs change. So no rule needs to
know the colour.
"""

from selfplay.base.arrays import Array

EMPTY, PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(7)
LETTERS = ".pnbrqk"

SQUARES = 64  # a square is 8 * rank + file, with a1 as 0
MIRROR = 56  # `square ^ MIRROR` is the same square as the other side sees it
KING_HOME = 4
ROOK_HOMES = (7, 0)  # on the king's wing and the queen's

CLOCK_LIMIT = 100  # fifty moves by each side
MOST_MOVES = 256  # the richest position known has 218

# The state is int16. It begins with the piece on each square, and then has:
TURN = 64
PLIES = 65  # since move 1, so White is to move if they are even
CLOCK = 66  # plies since the last capture or pawn move
EN_PASSANT = 67  # the square on which a pawn can legally capture in passing, or 0
REPETITIONS = 68  # how often this position has stood before
CASTLING = 69  # the four rights, at `2 * seat + wing`
LOG_LENGTH = 73
MOVE_COUNT = 74
LOG = 75  # each move since the last that cannot be undone, as `piece * ACTIONS + action`
MOVES = LOG + CLOCK_LIMIT  # the legal actions
STATE_SIZE = MOVES + MOST_MOVES


def mover(state: Array) -> int:
    """The seat that sees the board as it is stored, even once the game is over."""
    return int(state[PLIES]) % 2


def turn_board(state: Array) -> None:
    """Show the pieces as the other side sees them."""
    for square in range(SQUARES // 2):
        opposite = square ^ MIRROR
        state[square], state[opposite] = -state[opposite], -state[square]


def square_name(square: int) -> str:
    return f"{'abcdefgh'[square % 8]}{square // 8 + 1}"
