import numpy as np
import pytest
from boards import Claims, Jumps, renumbered

from selfplay import make_task
from selfplay.algorithms.common.board_symmetries import found_symmetries


def as_set(symmetries):
    return {(tuple(each.cells), tuple(each.actions)) for each in symmetries}


def test_all_of_gos_are_found():
    task = make_task("go", size=5)
    assert as_set(found_symmetries(task)) == as_set(task.spec.symmetries)


def test_othello_has_those_that_keep_its_first_position_however_actions_are_numbered():
    task = make_task("othello")
    found = found_symmetries(task)
    assert len(found) == 3 and as_set(found) < as_set(task.spec.symmetries)
    by_columns_after_the_pass = np.append(64, np.arange(64).reshape(8, 8)[::-1].T)
    assert len(found_symmetries(renumbered(task, by_columns_after_the_pass))) == 3


def test_a_die_that_names_a_row_leaves_only_the_mirror():
    [mirror] = found_symmetries(make_task(Claims(), compiled=False))
    assert list(mirror.actions[:6]) == [4, 3, 2, 1, 0, 9]


class CentredJumps(Jumps):
    def start(self):
        return np.array([1, 0, 1, 0, 0, 0, 2, 0, 2, 0])


def test_a_move_between_two_cells_is_mirrored_at_both_ends():
    [mirror] = found_symmetries(make_task(CentredJumps(), compiled=False))
    assert mirror.actions[0 * 9 + 3] == 2 * 9 + 5


@pytest.mark.parametrize("game", ["chess", "connect4", "kuhn"])
def test_other_kinds_of_action_get_none(game):
    assert found_symmetries(make_task(game)) == ()


@pytest.mark.parametrize("symmetries", [True, False])
def test_the_board_preset_learns_under_them(symmetries, make_learner, rng):
    learner = make_learner(make_task(Claims(), compiled=False), "exit", symmetries=symmetries)
    assert set(learner.symmetries.draw(50, rng).tolist()) == ({0, 1} if symmetries else {0})
