"""Positions in Forsyth-Edwards Notation."""

import re

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.games.chess.moves import find_king, is_attacked
from selfplay.games.chess.rules import begin_turn, drop_castling_rights
from selfplay.games.chess.state import (
    BISHOP,
    CASTLING,
    CLOCK,
    CLOCK_LIMIT,
    EMPTY,
    EN_PASSANT,
    KING,
    KNIGHT,
    LETTERS,
    MIRROR,
    PAWN,
    PLIES,
    QUEEN,
    ROOK,
    SQUARES,
    STATE_SIZE,
    TURN,
    mover,
    square_name,
    turn_board,
)
from selfplay.rules.task import OVER

START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
RIGHTS = "KQkq"
FIELDS = re.compile(
    r"(?P<ranks>[1-8pnbrqkPNBRQK/]+) (?P<side>[wb]) (?P<rights>-|[KQkq]{1,4}) "
    r"(?P<en_passant>-|[a-h][36])(?: (?P<clock>[0-9]{1,4}) (?P<move>[1-9][0-9]{0,3}))?"
)


def diagram(state: Array) -> list[str]:
    """The ranks from the eighth down, with capitals for White and dots for empty squares."""
    board = state[:SQUARES].copy()
    if mover(state) == 1:
        turn_board(board)
    letters = [LETTERS[piece].upper() if piece > 0 else LETTERS[-piece] for piece in board]
    return ["".join(letters[8 * rank : 8 * rank + 8]) for rank in reversed(range(8))]


def to_fen(state: Array) -> str:
    """It names an en passant square only if the capture is legal."""
    ranks = re.sub(r"\.+", lambda run: str(len(run[0])), "/".join(diagram(state)))
    rights = "".join(right for at, right in enumerate(RIGHTS) if state[CASTLING + at])
    mirror = MIRROR if mover(state) == 1 else 0
    en_passant = square_name(state[EN_PASSANT] ^ mirror) if state[EN_PASSANT] else "-"
    side = "wb"[mover(state)]
    return f"{ranks} {side} {rights or '-'} {en_passant} {state[CLOCK]} {state[PLIES] // 2 + 1}"


def to_fresh_fen(state: Array) -> str:
    """`to_fen`, with the fifty-move clock set back."""
    fresh = state.copy()
    fresh[CLOCK] = 0
    return to_fen(fresh)


def from_fen(fen: str) -> Array:
    """The state of a position that can be played on. The two counters may be left out."""
    fields = FIELDS.fullmatch(" ".join(fen.split()))
    if fields is None:
        raise SelfplayError(f"{fen!r:.100} is not a FEN, such as '{START}'")
    state = np.zeros(STATE_SIZE, np.int16)
    state[:SQUARES] = _read_board(fields["ranks"])
    state[CLOCK] = int(fields["clock"] or 0)
    state[PLIES] = 2 * (int(fields["move"] or 1) - 1) + "wb".index(fields["side"])
    for at, right in enumerate(RIGHTS):
        state[CASTLING + at] = right in fields["rights"]
    if mover(state) == 1:
        turn_board(state)
    _check_pieces(state)
    if drop_castling_rights(state):
        raise SelfplayError("the FEN lets a king or rook castle that is not at home")
    if fields["en_passant"] != "-":
        state[EN_PASSANT] = _read_en_passant(state, fields["en_passant"])
    begin_turn(state)
    if state[TURN] == OVER or state[CLOCK] > CLOCK_LIMIT:
        raise SelfplayError("the game is already over in the FEN's position")
    return state


def _read_board(text: str) -> list[int]:
    ranks = re.sub(r"\d", lambda digit: "." * int(digit[0]), text).split("/")
    if [len(rank) for rank in ranks] != [8] * 8:
        raise SelfplayError("a FEN needs eight ranks of eight squares")
    return [
        LETTERS.index(letter.lower()) * (1 if letter.isupper() else -1)
        for letter in "".join(reversed(ranks))
    ]


def _check_pieces(state: Array) -> None:
    """The compiled rules rely on all this, and check no index."""
    board = state[:SQUARES].copy()
    for side in (board, -board):
        counts = np.bincount(side[side > 0], minlength=KING + 1)
        if counts[KING] != 1:
            raise SelfplayError("a FEN needs one king for each side")
        promoted = np.maximum(counts[[KNIGHT, BISHOP, ROOK, QUEEN]] - [2, 2, 2, 1], 0).sum()
        if counts[PAWN] + promoted > 8:
            raise SelfplayError("the FEN gives a side more than eight pawns and promoted pieces")
    if PAWN in np.abs(board.reshape(8, 8)[[0, 7]]):
        raise SelfplayError("the FEN has a pawn on the first or last rank")
    turn_board(board)
    if is_attacked(board, find_king(board)):
        raise SelfplayError("in the FEN, the side that has just moved is in check")


def _read_en_passant(state: Array, name: str) -> int:
    mirror = MIRROR if mover(state) == 1 else 0
    square = [square_name(square) for square in range(SQUARES)].index(name) ^ mirror
    file_around = state[[square - 8, square, square + 8]].tolist()
    if square // 8 != 5 or file_around != [-PAWN, EMPTY, EMPTY]:
        raise SelfplayError(f"in the FEN, no pawn can just have passed over {name}")
    return square
