from dataclasses import replace

import pytest
from toy_games import Endless, Stuck, ThreeSeats

from selfplay import make_task
from selfplay.games.tictactoe import TicTacToe
from selfplay.rules.profile import MOST_STEPS, Profile


class Roomy(TicTacToe):
    def spec(self):
        return replace(super().spec(), max_steps=100)


def test_a_safety_cap_does_not_make_a_short_game_long():
    profile = make_task("tictactoe").profile
    assert profile == make_task(Roomy(), compiled=False).profile
    assert profile == make_task("tictactoe", frame_stack=2).profile
    assert (profile.length, profile.longest) == (pytest.approx(7.63, abs=0.5), 9)


def test_a_step_is_one_decision_or_one_joint_decision():
    assert make_task(ThreeSeats()).profile == Profile(3, 3, 2)
    assert make_task("rps", rounds=5).profile == Profile(5, 5, 3)
    assert make_task("kuhn").profile.longest == 3  # the deal does not count


def test_measuring_stops_in_an_endless_game_and_in_a_stuck_one():
    assert make_task(Endless(max_steps=10**9)).profile.longest == MOST_STEPS
    assert make_task(Stuck()).profile.longest == 1


def test_an_outside_game_is_measured_like_our_own():
    ours, theirs = (make_task(name).profile for name in ("tictactoe", "openspiel:tic_tac_toe"))
    assert vars(theirs) == pytest.approx(vars(ours), abs=0.5)
