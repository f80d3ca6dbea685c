import numpy as np
import pytest
import torch

from selfplay import SelfplayError
from selfplay.networks.heads import FromTo, PerCell
from selfplay.networks.layers import Past
from selfplay.networks.network import Layout, Network

BOARD = 2, 3
#: Channel k of cell c holds 10c + k.
CELLS = (10 * torch.arange(6.0)[:, None] + torch.arange(3.0))[None]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (PerCell(), [0, 10, 20, 30, 40, 50, 1, 11, 21, 31, 41, 51, 27]),
        (PerCell(kinds_together=True), [0, 1, 10, 11, 20, 21, 30, 31, 40, 41, 50, 51, 27]),
        (PerCell(by_columns=True), [0, 30, 10, 40, 20, 50, 1, 31, 11, 41, 21, 51, 27]),
        (
            PerCell(from_bottom=True, extras_first=True),
            [27, 30, 40, 50, 0, 10, 20, 31, 41, 51, 1, 11, 21],
        ),
    ],
)
def test_per_cell_reads_each_action_from_its_own_cell(head, expected):
    assert head.channels(BOARD, 13) == 3
    assert head.read(CELLS, BOARD, 13)[0].tolist() == expected


def test_from_to_pairs_a_vector_of_each_cell(rng):
    head = FromTo(size=2)
    cells = torch.from_numpy(rng.normal(size=(1, 6, head.channels(BOARD, 37))))
    logits, start, end = head.read(cells, BOARD, 37)[0], cells[0, 4], cells[0, 1]
    assert logits[4 * 6 + 1] == pytest.approx(start[:2] @ end[2:4] + start[4] + end[5])
    assert logits[36] == pytest.approx(cells[0, :, 6].mean())


def board_network(rng, actions=226, **body):
    body = {"body": "board", "channels": 8, "depth": 1, "head": "per-cell"} | body
    layout = Layout.parse({"body": body, "observation": (1, 15, 15), "actions": actions}, "")
    return Network(layout).initialise(rng)


def test_a_pattern_means_the_same_anywhere_on_the_board(rng):
    boards = np.zeros((2, 15, 15), np.float32)
    boards[0, 6, 6:8] = boards[1, 8, 7:9] = 1
    logits = board_network(rng).infer(boards.reshape(2, -1))[0][:, :225].reshape(2, 15, 15)
    assert logits[0, 4:9, 4:10].std() > 0
    assert logits[0, 4:9, 4:10] == pytest.approx(logits[1, 6:11, 5:11], abs=1e-6)


def test_pooling_lets_a_cell_see_the_far_corner(rng):
    board = torch.ones(1, 225, requires_grad=True)
    board_network(rng).outputs(board, Past()).logits[0, 0].backward()
    assert board.grad[0, -1] != 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"actions": 7}, "7 actions are fewer than the cells"),
        ({"head": "from-to"}, "too few for all pairs"),
        ({"head": "per-cel"}, "did you mean 'per-cell'"),
        ({"hidden": [8]}, "need head: dense"),
    ],
)
def test_a_head_that_cannot_fit_is_refused(settings, message, rng):
    with pytest.raises(SelfplayError, match=message):
        board_network(rng, **settings)
