"""The compiled simulation loop, against the same search driven from Python."""

import numpy as np
import pytest
from toy_games import Endless, ExtraTurn, Gamble, OneStep, ThreeSeats

from selfplay import make_task
from selfplay.games.connect4 import Connect4
from selfplay.rules.compiled import CompiledTask
from selfplay.search.evaluators import Playouts
from selfplay.search.search import Search, search
from selfplay.search.simulator import Simulator


class FromPython(Playouts):
    """A subclass may do anything, so the search has to call it."""


def find(task, states, playouts, settings):
    rng = np.random.default_rng(1)
    return search(task, states, playouts(rng), settings, rng)


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("connect4", {"selection": "ucb1", "solve": False}),
        ("connect4", {"selection": "gumbel", "noise": True, "look_ahead": True}),
        ("connect4", {"leaves": 24}),
        ("go", {}),  # its state has another type of number
        (ThreeSeats(), {}),
        (Endless(), {"solve": False}),
    ],
)
def test_the_compiled_loop_finds_what_python_finds(game, settings, monkeypatch):
    task = make_task(game)
    states = np.concatenate([task.replay(moves).state for moves in ([0], [1], [1])])
    settings = Search(simulations=150, **settings)
    slow = find(task, states, FromPython, settings)
    monkeypatch.delattr(Simulator, "_round")
    monkeypatch.setattr("selfplay.search.simulator.FIRST_NODES", 4)  # so it has to ask for room
    fast = find(task, states, Playouts, settings)
    assert fast.simulations.tolist() == slow.simulations.tolist()
    assert fast.policy == pytest.approx(slow.policy, abs=1e-6)
    assert fast.values == pytest.approx(slow.values, abs=1e-6)


@pytest.mark.parametrize("playouts", [Playouts, FromPython])
def test_both_loops_weigh_chance_by_its_odds(playouts):
    task = make_task(Gamble(chances=3))
    found = find(task, task.start(1), playouts, Search(simulations=400, leaves=8))
    assert found.values[0, 0] == pytest.approx(0.5, abs=0.08)


class Faulty(ExtraTurn):
    @staticmethod
    def apply(state, seat, action, rewards):
        state[3] = action


def test_an_index_error_in_the_rules_reaches_the_caller():
    task = make_task(Faulty())
    task.profile = make_task(OneStep()).profile  # measuring it would meet the fault first
    with pytest.raises(IndexError) as raised:
        find(task, task.start(1), lambda rng: Playouts(rng, steps=0), Search())
    assert raised.traceback[-1].name == "_compiled_rounds"


def test_only_rules_that_are_all_compiled_have_a_table():
    class Handicapped(CompiledTask):
        def apply(self, states, moves):
            return super().apply(states, moves * 0)

    assert make_task("connect4").table.actions == 7
    assert make_task("connect4", compiled=False).table is None
    assert make_task("connect4", frame_stack=2).table is None
    assert Handicapped(Connect4(), "connect4").table is None
