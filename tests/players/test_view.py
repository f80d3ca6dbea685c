"""`View.time` is the steps since the game began, however a player is asked."""

import numpy as np
import pytest

import selfplay
from selfplay import Decision, Player, make_task
from selfplay.rollouts.rollout import rollout


class Clock(Player):
    """Plays Kuhn poker at random, and notes the time beside the moves that it can see."""

    def __init__(self, remembers):
        self.remembers = remembers
        self.noted = set()

    def begin(self, seats, rng):
        def decide(view):
            self.noted |= {(view.time, int(seen[5:].sum())) for seen in view.observations}
            return Decision(rng.integers(2, size=len(view.seats)), np.full(view.legal.shape, 0.5))

        return decide


def in_a_rollout(player, task):
    rollout(task, [player], np.zeros((40, 2), np.int64), np.random.default_rng(0))


def at_positions(player, task):
    player.act([task.replay([0, 1, *moves]) for moves in ([0, 1], [], [1])])


@pytest.mark.parametrize("remembers", [False, True])
@pytest.mark.parametrize("ask", [in_a_rollout, at_positions, selfplay.exploit])
def test_time_counts_every_seats_moves_and_not_the_deal(ask, remembers):
    player = Clock(remembers)
    ask(player, make_task("kuhn"))
    assert player.noted == {(0, 0), (1, 1), (2, 2)}


def test_exact_exploitability_follows_a_player_that_goes_by_the_clock(scripted):
    task = make_task("tictactoe")
    assert scripted(0, 3, 1, 4).act([task.replay([0, 3]), task.replay([0, 3, 1])]) == [1, 4]
    waits_then_calls = selfplay.exploit(scripted(0, 0, 1), "kuhn")
    never_calls = selfplay.exploit(scripted(0), "kuhn")
    assert waits_then_calls.best_responses[1] < never_calls.best_responses[1] == pytest.approx(1)


def test_a_seated_player_counts_its_own_decisions(scripted):
    seated = scripted(2, 0, 1).start(seat=1)
    assert [seated.act([0], [0, 1, 2]) for _ in range(3)] == [2, 0, 1]
