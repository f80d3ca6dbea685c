"""The rules that run are the rules in the file."""

import importlib
import subprocess
import sys

import pytest

from selfplay import make_task
from selfplay.games.chess.game import Chess
from selfplay.rules.compiled import snapshot_of

GAME = """
import numba, numpy as np, selfplay
from numba.extending import overload
import config
from config import *

{helpers}

class Count(selfplay.Game):
    def spec(self):
        return selfplay.Spec((1,), actions=1, max_steps=9)

    def start(self):
        return np.zeros(1, np.int64)

    @staticmethod
    def turn(state):
        return selfplay.OVER if state[0] >= {goal} else 0

    @staticmethod
    def legal(state, seat, out):
        out[0] = True

    @staticmethod
    def apply(state, seat, action, rewards):
        state[0] += 1

    @staticmethod
    def observe(state, seat, out):
        out[0] = state[0]
"""
CONFIG = """
import collections, enum, numpy as np
GOAL = {goal}
WORD = "x" * GOAL
TABLES = (np.concatenate([np.zeros(2000), [GOAL], np.zeros(2000)]),)
LIMITS = collections.namedtuple("Limits", "goal")(GOAL)
class Level(enum.IntEnum):
    GOAL = {goal}
def goal_of_config():
    return GOAL
"""
#: The ways in which a rule can come by a number: an expression, and the helpers that it needs.
WAYS = {
    "module": ("config.GOAL", ""),
    "module's function": ("config.goal_of_config()", ""),
    "module passed on": ("goal(config)", "def goal(given): return given.GOAL"),
    "njit": ("goal()", "@numba.njit\ndef goal(): return GOAL"),
    "njit with types": ("goal()", "@numba.njit('int64()')\ndef goal(): return GOAL"),
    "closure": ("goal()", "goal = (lambda number: lambda: number)(GOAL)"),
    "default": ("goal()", "def goal(number=GOAL): return number"),
    "comprehension": ("sum([GOAL for _ in range(1)])", ""),
    "text": ("len(WORD)", ""),
    "large array in a tuple": ("TABLES[0][2000]", ""),
    "named tuple": ("LIMITS.goal", ""),
    "enum": ("Level.GOAL", ""),
    "overload": ("goal()", "def goal(): pass\noverload(goal)(lambda: lambda: GOAL)"),
}


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Writes the game with its goal, and gives it as a fresh import would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(way, goal):
        expression, helpers = WAYS[way]
        (tmp_path / "count.py").write_text(GAME.format(goal=expression, helpers=helpers))
        (tmp_path / "config.py").write_text(CONFIG.format(goal=goal))
        forget()
        return importlib.import_module("count").Count()

    def forget():
        importlib.invalidate_caches()
        for name in ("count", "config"):
            sys.modules.pop(name, None)

    yield write
    forget()


def length(game):
    task = make_task(game)
    states = task.start(1)
    while task.turn(states)[0] == 0:
        states += 1
    return states[0, 0]


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_is_noticed_however_a_rule_reads_it(way, written):
    assert [length(written(way, goal)) for goal in (3, 4)] == [3, 4]


def test_so_is_an_assignment_in_a_notebook(written):
    game = written("module's function", 3)
    assert length(game) == 3
    sys.modules["config"].GOAL = 5
    assert length(game) == 5


def test_unchanged_rules_keep_their_digest(written):
    first, second = (snapshot_of(written("njit", 3)) for _ in range(2))
    assert first.is_complete and first.digest == second.digest
    assert snapshot_of(Chess()).is_complete


@pytest.mark.long
def test_a_new_process_does_not_load_the_old_rules(written, tmp_path):
    script = "import selfplay; print(selfplay.make_task('count:Count').profile.length)"
    for goal in (3, 4):
        written("njit", goal)
        command = [sys.executable, "-B", "-c", script]
        assert float(subprocess.check_output(command, cwd=tmp_path)) == goal
