import numpy as np
import pytest
from boards import Jumps, renumbered

import selfplay
from selfplay import make_task
from selfplay.algorithms.common.board_heads import fitting_head
from selfplay.networks.heads import FromTo, PerCell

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
