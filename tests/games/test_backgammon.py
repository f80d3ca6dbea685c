import gnubg_nn
import pytest

import selfplay
from selfplay import CHANCE, make_task


@pytest.fixture(scope="module")
def task():
    return make_task("backgammon", gammons=True)


def fields(position):
    return position.task.layout.one(position.state[0])


def board(position, seat):
    """As GNU Backgammon has it: the side that is to roll comes second."""
    return tuple(map(tuple, fields(position).checkers[[1 - seat, seat]].tolist()))


def ends_of_the_turn(position, seat):
    if position.player != seat:
        return {board(position, seat)}
    following = {position.play(action) for action in position.legal_actions}
    distinct = {each.state.tobytes(): each for each in following}
    return set().union(*(ends_of_the_turn(each, seat) for each in distinct.values()))


def test_each_roll_reaches_the_positions_that_gnu_backgammon_lists(task, rng):
    for _ in range(4):
        position = task.replay()
        while not position.done:
            rolled = position.player == CHANCE
            position = position.play(int(rng.choice(position.legal_actions)))
            if rolled:
                start = board(position, position.player)
                keys = gnubg_nn.moves(start, *fields(position).dice.tolist())
                theirs = {tuple(map(tuple, gnubg_nn.board_from_position_key(key))) for key in keys}
                assert ends_of_the_turn(position, position.player) == (theirs or {start})
            assert (fields(position).checkers.sum(1) + fields(position).off == 15).all()


def test_either_seat_may_begin_but_never_with_a_double(task):
    start = task.replay()
    first = [start.play(outcome) for outcome in start.legal_actions]
    assert sorted(position.player for position in first) == [0] * 15 + [1] * 15
    assert all(fields(position).uses.tolist() == [1, 1] for position in first)
    rolled = task.replay([3, "8/high", "6/low"])
    assert sorted(set((36 * task.chance(rolled.state)[0]).round().tolist())) == [0, 1, 2]


@pytest.mark.parametrize(
    ("off", "rear", "points"), [(1, 23, 1), (0, 17, 2), (0, 18, 3), (0, 24, 3)]
)
def test_gammons_pay_more(off, rear, points, task):
    for game, paid in ((task, points), (make_task("backgammon", compiled=False), 1)):
        position = game.replay([3])
        state = fields(position)
        state.checkers[:] = 0
        state.checkers[0, 0] = 1
        state.checkers[1, rear] = 15 - off
        state.off[:] = 14, off
        assert position.play("1/high").returns == [paid, -paid]


def test_gnu_backgammon_beats_pubeval_which_beats_random(task):
    assert 0.6 < selfplay.match("gnubg:0", "gnubg:pubeval", task, games=120).score < 0.85
    assert selfplay.match("gnubg:pubeval", "random", task, games=20).returns[0] > 2
    with pytest.raises(selfplay.SelfplayError, match="0 to 2 plies or pubeval"):
        selfplay.load("gnubg:best")
