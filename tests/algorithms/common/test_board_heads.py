import copy

import numpy as np
import pytest

import selfplay
from selfplay import make_task
from selfplay.algorithms.common.board_heads import fitting_head
from selfplay.networks.heads import FromTo, PerCell


def renumbered(task, old_actions):
    """The same game, in which action a is what `old_actions[a]` was."""
    twin = copy.copy(task)

    def observe(states, seats):
        observations, legal = task.observe(states, seats)
        return observations, np.ascontiguousarray(legal[:, old_actions])

    twin.observe = observe
    twin.apply = lambda states, moves: task.apply(states, old_actions[moves])
    return twin


GRID = np.arange(64).reshape(8, 8)


@pytest.mark.parametrize(
    ("old_actions", "expected"),
    [
        (np.arange(65), PerCell()),
        (np.append(GRID.T, 64), PerCell(by_columns=True)),
        (np.append(64, GRID[::-1]), PerCell(from_bottom=True, extras_first=True)),
        (np.random.default_rng(0).permutation(65), None),
    ],
)
def test_the_order_of_the_actions_is_found(old_actions, expected):
    assert fitting_head(renumbered(make_task("othello"), old_actions)) == expected


class Jumps(selfplay.Game):
    """Each seat in turn moves one of its pieces to any empty cell of a 3x3 board."""

    def spec(self):
        return selfplay.Spec((2, 3, 3), actions=81, max_steps=20)

    def start(self):
        return np.array([1, 1, 0, 0, 0, 0, 0, 2, 2, 0])

    @staticmethod
    def turn(state):
        return state[9]

    @staticmethod
    def legal(state, seat, out):
        out[:] = np.outer(state[:9] == seat + 1, state[:9] == 0).ravel()

    @staticmethod
    def apply(state, seat, action, rewards):
        state[action // 9], state[action % 9], state[9] = 0, seat + 1, 1 - seat

    @staticmethod
    def observe(state, seat, out):
        out[:9], out[9:] = state[:9] == seat + 1, state[:9] == 2 - seat


def test_moves_between_cells_get_a_from_to_head():
    assert fitting_head(make_task(Jumps(), compiled=False)) == FromTo()


@pytest.mark.parametrize(
    ("game", "expected"),
    [("openspiel:breakthrough", PerCell(kinds_together=True)), ("connect4", None), ("kuhn", None)],
)
def test_other_games(game, expected):
    assert fitting_head(make_task(game)) == expected


@pytest.mark.parametrize("agent", ["ppo", "dqn", "exit"])
def test_any_agent_gets_the_head_with_the_board_body(agent, train):
    network = {"body": "board", "channels": 4, "depth": 1}
    run = train("tictactoe", agent, episodes=8, settings={"agent.network": network})
    assert selfplay.load(run).network.settings.head == PerCell()
