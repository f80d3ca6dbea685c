import shutil
import subprocess
from itertools import zip_longest

import numpy as np
import pyspiel
import pytest
from scipy import ndimage

import selfplay
from selfplay.adapters.make import make_task
from selfplay.base.errors import SelfplayError
from selfplay.games.go import planes
from selfplay.games.go.scoring import ownership, score_margin

GO = "selfplay.games.go.game:Go"
GNU_GO = shutil.which("gnugo") or shutil.which("gnugo", path="/usr/games")
long = pytest.mark.long


def action(task, name):
    return [task.action_name(0, action) for action in range(task.spec.actions)].index(name)


def played(moves, **settings):
    task = make_task(GO, **settings)
    return task.replay([action(task, name) for name in moves.split()])


def allows(position, name):
    return action(position.task, name) in position.legal_actions


def random_game(task, rng):
    """Each position of a game that seldom passes by choice, so that much is captured."""
    position = task.replay()
    yield position
    while not position.done:
        legal = position.legal_actions
        stones = legal[:-1]
        position = position.play(rng.choice(stones if stones and rng.random() < 0.9 else legal))
        yield position


def stones(position):
    """The rows of the board, from the top."""
    rows = position.task.text(position.state, None).splitlines()[1:]
    size = position.task.game.size
    return ["".join(row.split()[1:]) for row in rows[:size]]


def openspiel_stones(state, size):
    rows = [line.split() for line in str(state).splitlines()]
    return [row[1].replace("+", ".") for row in rows if row and row[0].isdigit()][:size]


@pytest.mark.parametrize(
    ("size", "komi", "games"),
    [
        (2, 0, 60),
        (3, 1, 60),
        (4, -2.5, 30),
        (5, 3, 15),
        (9, 7.5, 4),
        (19, 7.5, 1),
        *(pytest.param(size, 2, 2000 // size**2, marks=long) for size in range(2, 20)),
    ],
)
def test_random_games_match_openspiel(size, komi, games, rng):
    """OpenSpiel knows simple ko only, and ends the game at a move that repeats a board."""
    task = make_task(GO, size=size, komi=komi)
    settings = {"board_size": size, "komi": float(komi), "max_game_length": task.spec.max_steps}
    game = pyspiel.load_game("go", settings)
    for _ in range(games):
        theirs, boards = game.new_initial_state(), []
        for ours in random_game(task, rng):
            if ours.moves:
                theirs.apply_action(ours.moves[-1])
            boards.append(openspiel_stones(theirs, size))
            assert stones(ours) == boards[-1]
            assert ours.done == theirs.is_terminal()
            if ours.done:
                break
            assert ours.player == theirs.current_player()
            legal = set(ours.legal_actions)
            assert legal <= set(theirs.legal_actions())
            for move in theirs.legal_actions()[:-1]:
                if size <= 5 or move not in legal:
                    repeats = openspiel_stones(theirs.child(move), size) in boards
                    assert repeats == (move not in legal)
        assert ours.returns == theirs.returns()
        assert np.sign(score_margin(ours.state[0])) == ours.returns[0]


@pytest.mark.skipif(GNU_GO is None, reason="GNU Go is not installed")
@pytest.mark.parametrize(
    ("size", "games"),
    [(3, 30), (9, 2), *(pytest.param(size, 2000 // size**2, marks=long) for size in (2, 4, 7, 19))],
)
def test_legal_moves_match_gnu_go_under_positional_superko(size, games, rng):
    task = make_task(GO, size=size)
    commands, expected = [f"boardsize {size}"], []
    for _ in range(games):
        commands.append("clear_board")
        for position in random_game(task, rng):
            if position.moves:
                seat = position.previous.player
                commands.append(f"play {'bw'[seat]} {task.action_name(seat, position.moves[-1])}")
            if not position.done:
                commands.append(f"1 all_legal {'bw'[position.player]}")
                expected.append({task.action_name(0, move) for move in position.legal_actions[:-1]})
    engine = [GNU_GO, "--mode", "gtp", "--chinese-rules", "--positional-superko"]
    script = "\n".join([*commands, "quit\n"])
    output = subprocess.run(engine, input=script, capture_output=True, text=True, check=True).stdout
    assert "?" not in output
    replies = [reply.split() for reply in output.split("\n\n")]
    assert [set(reply[1:]) for reply in replies if reply[:1] == ["=1"]] == expected


def test_a_chain_without_liberties_is_captured():
    position = played("A1 A2 B1 B2 pass C1", size=3)
    assert stones(position) == ["...", "OO.", "..O"]


def test_suicide_is_illegal_unless_it_captures_and_filling_an_own_eye_is_legal():
    assert not allows(played("A2 pass B1", size=3), "A1")
    assert allows(played("A2 pass B1 C3", size=3), "A1")
    assert not allows(played("A2 A1 B2 pass C1", size=3), "B1")  # of two stones
    assert allows(played("A2 A3 B1 B2 C3", size=3), "A1")


def test_a_ko_may_be_retaken_only_after_the_board_has_changed():
    ko = "A2 B2 B1 C1 pass A1"
    assert stones(played(ko, size=4))[2:] == ["XO..", "O.O."]
    assert not allows(played(ko, size=4), "B1")
    assert not allows(played(f"{ko} pass", size=4), "A1")
    assert allows(played(f"{ko} D4 pass", size=4), "B1")


def test_superko_forbids_a_longer_cycle():
    position = played("A1 B2 B1 A2 A1 B1", size=2)
    assert stones(position) == ["OO", ".O"]
    assert not allows(position, "A1")  # it would take three stones, and leave the first board


@pytest.mark.parametrize(("komi", "result"), [(4.5, 1), (5, 0), (5.5, -1), (-1, 1)])
def test_the_area_is_counted_against_the_komi(komi, result):
    walls = " ".join(f"C{row} D{row}" for row in range(1, 6))
    position = played(f"{walls} pass pass", size=5, komi=komi)
    assert position.returns == [result, -result]
    assert score_margin(position.state[0]) == 5 - komi
    assert ownership(position.state[0]).tolist() == [[1, 1, 1, -1, -1]] * 5


def test_an_unfinished_game_is_counted_as_it_stands_and_left_unchanged():
    state = played("A2 C3 B1", size=3).state[0]
    before = state.copy()
    assert ownership(state).tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, -1]]
    assert score_margin(state) == 2 - 7.5
    assert (state == before).all()


def test_a_game_that_reaches_the_cap_is_scored(rng):
    task = make_task(GO, size=3)
    ends = [list(random_game(task, rng))[-1] for _ in range(20)]
    capped = [end for end in ends if len(end.moves) == 27 and end.moves[-1] != 9]
    assert capped
    assert all(sorted(end.returns) == [-1, 1] for end in capped)


def chains_of(board, mark):
    """Each chain's stones, with the number of its liberties."""
    labels, count = ndimage.label(board == mark)
    chains = [labels == label for label in range(1, count + 1)]
    return [(chain, (ndimage.binary_dilation(chain) & (board == ".")).sum()) for chain in chains]


def tried(board, cell, mark, other):
    """Whether a stone would capture, and the liberties that it would have before that."""
    board = board.copy()
    board[cell] = mark
    captures = any(not free for _, free in chains_of(board, other))
    return captures, next(free for chain, free in chains_of(board, mark) if chain[cell])


def test_the_planes_agree_with_a_fresh_count(rng):
    task = make_task(GO, size=7)
    for position in list(random_game(task, rng))[:-1:3]:
        board = np.array([list(row) for row in reversed(stones(position))])
        seat, seen = position.player, position.observation()
        expected = np.zeros_like(seen)
        marks = "XO" if seat == 0 else "OX"
        for side, mark in enumerate(marks):
            expected[planes.STONES + side] = board == mark
            for chain, free in chains_of(board, mark):
                expected[planes.LIBERTIES + 2 * (min(free, 4) - 1) + side] += chain
            for cell in zip(*np.nonzero(board == "."), strict=True):
                captures, free = tried(board, cell, mark, marks[1 - side])
                expected[planes.CAPTURES + side][cell] = captures
                expected[planes.LIBERTIES_AFTER + side][cell] = free <= 1
                expected[planes.LIBERTIES_AFTER + 2 + side][cell] = free == 2
        legal = np.isin(np.arange(49), position.legal_actions).reshape(7, 7)
        expected[planes.FORBIDDEN] = (board == ".") & ~legal
        recent = (planes.LAST_STONE, planes.STONE_BEFORE)
        for plane, move in zip(recent, reversed(position.moves), strict=False):
            expected[plane] = np.arange(49).reshape(7, 7) == move
        expected[planes.AFTER_PASS] = position.moves[-1:] == (49,)
        expected[planes.IS_WHITE] = seat
        expected[planes.ONES] = 1
        area = ownership(position.state[0]) * (1 - 2 * seat)
        expected[planes.AREA], expected[planes.AREA + 1] = area > 0, area < 0
        read = slice(planes.EYES, planes.FORBIDDEN)  # the next two tests have these
        expected[read] = seen[read]
        assert (seen == expected).all()


def marked(black, white, plane):
    """The points of one of Black's planes, on a 9x9 board with these stones."""
    task = make_task(GO)
    actions = {task.action_name(0, action): action for action in range(82)}
    pairs = zip_longest(black.split(), white.split(), fillvalue="pass")
    position = task.replay([actions[name] for pair in pairs for name in pair])
    cells = np.flatnonzero(position.observation(0)[plane])
    return {task.action_name(0, cell) for cell in cells}


def test_an_eye_is_false_with_two_enemies_on_its_diagonals_or_with_one_at_the_edge():
    black = "A2 B1 E4 E6 D5 F5"
    assert marked(black, "D4", planes.EYES) == {"A1", "E5"}
    assert marked(black, "D4 F6", planes.EYES) == {"A1"}
    assert marked(black, "B2", planes.EYES) == {"E5"}
    assert marked(black, "B2", planes.EYES + 1) == set()


def test_a_ladder_works_unless_a_stone_breaks_it_or_the_chain_can_capture():
    black = "C4 D3 E3"  # around White's D4, which is to be chased towards the top right
    assert marked(black, "D4", planes.IN_LADDER + 1) == {"D4"}
    assert marked(black, "D4", planes.STARTS_LADDER) == {"D5"}
    assert marked(black, "D4 G7", planes.IN_LADDER + 1) == set()
    assert marked(black, "D4 G7", planes.STARTS_LADDER) == set()
    assert marked(f"{black} D5", "D4", planes.IN_LADDER + 1) == {"D4"}
    assert marked(f"{black} D5", "D4 B4 C3", planes.IN_LADDER + 1) == set()


def test_actions_have_the_names_of_gtp():
    task = make_task(GO)
    names = [task.action_name(0, action) for action in (0, 8, 30, 80, 81)]
    assert names == ["A1", "J1", "D4", "J9", "pass"]


def test_the_text_and_the_picture_show_the_result():
    end = played("B2 pass pass", size=3)
    assert end.task.text(end.state, None).endswith("Black is ahead by 1.5")
    pictures = [end.task.picture(position.state, None) for position in (end, end.previous)]
    assert pictures[0].dtype == np.uint8
    assert (pictures[0] != pictures[1]).any()  # the area is marked at the end


@pytest.mark.parametrize("settings", [{"size": 1}, {"size": 20}, {"komi": 6.25}, {"komi": 1e6}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(SelfplayError, match=next(iter(settings))):
        make_task(GO, **settings)


@long
@pytest.mark.parametrize("size", [2, 9])
def test_it_passes_the_check(size):
    assert "play the same" in selfplay.check(GO, settings={"size": size})[-1]
