import chess
import numpy as np
import pytest

import selfplay
from selfplay.adapters.make import make_task
from selfplay.base.errors import SelfplayError
from selfplay.games.chess import game as planes
from selfplay.games.chess.fen import START, to_fen

CHESS = "selfplay.games.chess.game:Chess"
long = pytest.mark.long

# The six standard positions of perft, with the number of move sequences of each length from 1.
KIWIPETE = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1"
PROMOTING = "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1"
MIDDLEGAME = "r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10"
PERFT = {
    START: [20, 400, 8902, 197_281, 4_865_609],
    KIWIPETE: [48, 2039, 97_862, 4_085_603],
    "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1": [14, 191, 2812, 43_238, 674_624, 11_030_083],
    PROMOTING: [6, 264, 9467, 422_333, 15_833_292],
    "rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8": [44, 1486, 62_379, 2_103_487],
    MIDDLEGAME: [46, 2079, 89_890, 3_894_594],
}
CRAMPED = "4k3/8/8/p1p1p1p1/P1P1P1P1/8/8/4K2R w K - 0 1"  # where positions often repeat


def perft(task, states, depth):
    total = 0
    for first in range(0, len(states), 512):
        batch = states[first : first + 512]
        batch = batch[task.turn(batch) >= 0]
        legal = task.observe(batch, task.turn(batch))[1]
        if depth == 1:
            total += np.count_nonzero(legal)
        else:
            rows, actions = np.nonzero(legal)
            children = batch[rows]
            task.apply(children, np.array(actions)[:, None])
            total += perft(task, children, depth - 1)
    return total


@pytest.mark.parametrize("fen", PERFT)
@pytest.mark.parametrize("most", [500_000, pytest.param(20_000_000, marks=long)])
def test_perft_gives_the_published_counts(fen, most):
    task = make_task(CHESS, fen=fen)
    for depth, count in enumerate(PERFT[fen], 1):
        if count < most:
            assert perft(task, task.start(1), depth) == count


def named_moves(position):
    task, seat = position.task, position.player
    return {task.action_name(seat, action): action for action in position.legal_actions}


def agree(ours, theirs):
    """Compare with python-chess, in which both draws are claimed as soon as they stand."""
    assert to_fen(ours.state[0]) == theirs.fen()
    over = theirs.is_game_over() or theirs.is_repetition(3) or theirs.halfmove_clock >= 100
    assert ours.done == over
    if over:
        assert ours.returns == {"1-0": [1, -1], "0-1": [-1, 1]}.get(theirs.result(), [0, 0])
    else:
        assert ours.player == (0 if theirs.turn == chess.WHITE else 1)
        assert sorted(named_moves(ours)) == sorted(move.uci() for move in theirs.legal_moves)
        assert len(ours.legal_actions) == theirs.legal_moves.count()


def random_game(fen, rng):
    ours, theirs = make_task(CHESS, fen=fen).replay(), chess.Board(fen)
    yield ours, theirs
    while not ours.done:
        action = rng.choice(ours.legal_actions)
        theirs.push_uci(ours.task.action_name(ours.player, action))
        ours = ours.play(action)
        yield ours, theirs


def played(fen, moves):
    ours, theirs = make_task(CHESS, fen=fen).replay(), chess.Board(fen)
    agree(ours, theirs)
    for name in moves.split():
        ours = ours.play(named_moves(ours)[name])
        theirs.push_uci(name)
        agree(ours, theirs)
    return ours


@pytest.mark.parametrize("fen", [*PERFT, CRAMPED])
@pytest.mark.parametrize("games", [2, pytest.param(20, marks=long)])
def test_random_games_match_python_chess(fen, games, rng):
    for _ in range(games):
        for ours, theirs in random_game(fen, rng):
            agree(ours, theirs)


@pytest.mark.parametrize(
    ("fen", "moves", "allowed", "forbidden"),
    [
        ("r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1", "", "e1g1 e1c1", ""),
        ("r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1", "e1g1", "e8c8", "e8g8"),  # through check
        ("r3k2r/8/8/8/8/8/8/1R2K1R1 b kq - 0 1", "", "e8c8", "e8g8"),  # b8 may be attacked
        ("r3k2r/8/8/8/8/8/4R3/4K3 b kq - 0 1", "", "", "e8c8 e8g8"),  # out of check
        ("4k3/8/8/8/8/8/8/RN2K2R w KQ - 0 1", "h1h2 e8e7 h2h1 e7e8", "", "e1g1 e1c1"),
        ("r3k2r/8/8/8/8/8/1B6/4K3 w kq - 0 1", "b2h8", "e8c8", "e8g8"),
        (START, "e2e4 a7a6 e4e5 d7d5", "e5d6", "e5f6"),
        (START, "e2e4 a7a6 e4e5 d7d5 a2a3 a6a5", "", "e5d6"),
        ("4k3/2p5/8/KP5r/8/8/8/8 b - - 0 1", "c7c5", "b5b6", "b5c6"),  # both pawns leave the rank
        ("8/8/8/2k5/4p3/8/3P4/4K3 w - - 0 1", "d2d4", "e4d3", "e4e3"),  # it takes the checker
        ("4k3/8/8/8/3Pp3/8/8/4K3 b - d3 0 1", "", "e4d3", ""),
        ("n1n1k3/1P6/8/8/8/8/8/4K3 w - - 0 1", "", "b7a8q b7b8r b7c8b b7b8n", "b7b8"),
        ("4k3/8/8/8/8/8/p6p/1R2K3 b - - 0 1", "", "a2b1q a2a1r h2h1b h2h1n", "h2g1q"),
        ("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1", "", "d2b2", ""),  # 218 moves
    ],
)
def test_special_moves(fen, moves, allowed, forbidden):
    legal = named_moves(played(fen, moves))
    assert set(allowed.split()) <= set(legal)
    assert not set(forbidden.split()) & set(legal)
    for name in allowed.split():
        played(fen, f"{moves} {name}")


@pytest.mark.parametrize(
    ("fen", "moves", "result"),
    [
        (START, "f2f3 e7e5 g2g4 d8h4", -1),
        ("7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "f1f7", 0),  # stalemate
        ("7k/8/6K1/8/8/8/8/5Q2 w - - 99 80", "f1f2", 0),
        ("7k/8/6K1/8/8/8/8/5Q2 w - - 99 80", "f1f8", 1),  # mate comes before the fifty moves
        ("7k/8/6K1/8/8/8/P7/8 w - - 99 80", "a2a3", None),
        ("7k/8/8/8/8/8/r7/K7 w - - 0 1", "a1a2", 0),
        ("7k/8/8/8/8/8/r7/K6N w - - 0 1", "a1a2", 0),
        ("5b1k/8/8/8/8/8/r7/K1B5 w - - 0 1", "a1a2", 0),  # bishops on one colour
        ("4b2k/8/8/8/8/8/r7/K1B5 w - - 0 1", "a1a2", None),
        ("7k/8/8/8/8/8/r7/K5NN w - - 0 1", "a1a2", None),
        ("4n2k/8/8/8/8/8/r7/K1B5 w - - 0 1", "a1a2", None),
        (START, "g1f3 g8f6 f3g1 f6g8 " * 2, 0),
        # The first of three like boards had another right to castle, or to capture in passing.
        (CRAMPED, "h1h2 e8e7 h2h1 e7e8 " * 2, None),
        (CRAMPED, "h1h2 e8e7 h2h1 e7e8 " * 2 + "h1h2", 0),
        ("4k3/8/8/8/4p3/8/3P4/4K3 w - - 0 1", "d2d4 " + "e8e7 e1e2 e7e8 e2e1 " * 2, None),
        ("4k3/8/8/8/7p/8/3P4/4K3 w - - 0 1", "d2d4 " + "e8e7 e1e2 e7e8 e2e1 " * 2, 0),
        # Two rooks that change places make the same position.
        ("7k/8/8/8/8/8/1R6/R6K w - - 0 1", "a1a2 h8g8 b2b1 g8h8 a2b2 h8g8 b1a1 g8h8 " * 2, 0),
    ],
)
def test_endings(fen, moves, result):
    position = played(fen, moves)
    assert position.done == (result is not None)
    assert position.returns[0] == (result or 0)


def expected_planes(board, colour):
    attacks = {chess.WHITE: chess.SquareSet(), chess.BLACK: chess.SquareSet()}
    for square, piece in board.piece_map().items():
        attacks[piece.color] |= board.attacks(square)
    sides = (colour, not colour)
    sets = [board.pieces(piece, side) for side in sides for piece in chess.PIECE_TYPES]
    sets += [attacks[side] for side in sides]
    sets.append(chess.SquareSet(board.clean_castling_rights()))
    sets.append(chess.SquareSet([board.ep_square] if board.has_legal_en_passant() else []))
    expected = np.ones((planes.PLANES, 8, 8), np.float32)
    expected[: len(sets)] = np.reshape([squares.tolist() for squares in sets], (-1, 8, 8))
    expected[planes.REPEATED] = board.is_repetition(2)
    expected[planes.ELAPSED] = board.halfmove_clock / 100
    return expected if colour == chess.WHITE else expected[:, ::-1]


@pytest.mark.parametrize("fen", [KIWIPETE, CRAMPED, "4k3/8/8/8/3Pp3/8/8/4K3 b - d3 0 1"])
def test_the_planes_agree_with_python_chess(fen, rng):
    for ours, theirs in random_game(fen, rng):
        for seat, colour in enumerate((chess.WHITE, chess.BLACK)):
            assert (ours.observation(seat) == expected_planes(theirs, colour)).all()


def test_an_action_is_a_plane_and_the_square_that_the_mover_sees():
    task = make_task(CHESS)
    assert [task.action_name(seat, 1 * 64 + 12) for seat in (0, 1)] == ["e2e4", "e7e5"]
    assert [task.action_name(seat, 1 * 64 + 52) for seat in (0, 1)] == ["e7e8q", "e2e1q"]
    assert len({task.action_name(0, action) for action in range(4096)}) == 4096


@pytest.mark.parametrize(
    ("fen", "complaint"),
    [
        ("e4", "not a FEN"),
        ("4k3/8/8/8/8/8/4K3 w - - 0 1", "eight ranks"),
        ("4k3/8/8/8/8/8/8/7R w - - 0 1", "one king"),
        ("4k3/8/8/8/8/QQ6/PPPPPPPP/4K3 w - - 0 1", "more than eight"),
        ("P3k3/8/8/8/8/8/8/4K3 w - - 0 1", "last rank"),
        ("4k2R/8/8/8/8/8/8/4K3 w - - 0 1", "in check"),
        ("4k3/8/8/8/8/8/8/4K2R w Q - 0 1", "not at home"),
        ("4k3/8/8/8/8/8/8/4K2R w - e6 0 1", "passed over"),
        ("4k3/8/8/8/8/8/8/4K3 w - - 0 1", "already over"),
        ("4k3/8/8/8/8/8/8/4K2R w - - 120 90", "already over"),
    ],
)
def test_a_bad_fen_is_refused(fen, complaint):
    with pytest.raises(SelfplayError, match=complaint):
        make_task(CHESS, fen=fen)


def test_the_text_and_the_picture_show_the_board():
    position = played(START, "e2e4")
    lines = position.task.text(position.state, None).splitlines()
    assert lines[0] == "8 r n b q k b n r"
    assert lines[4] == "4 . . . . P . . ."
    white, black = (position.task.picture(position.state, seat) for seat in (0, 1))
    assert white.shape == black.shape
    assert (white != black).any()


@long
def test_it_passes_the_check():
    """From a late position, because the check plays hundreds of games uncompiled."""
    settings = {"fen": "r3k3/8/8/8/8/8/8/4K2R w Kq - 80 60"}
    assert "play the same" in selfplay.check(CHESS, settings=settings)[-1]
