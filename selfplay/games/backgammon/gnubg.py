"""GNU Backgammon's networks and Tesauro's pubeval as players, through the `gnubg-nn` package."""

from functools import partial
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError, required
from selfplay.games.scripted import Scripted
from selfplay.players.view import View
from selfplay.rules.compiled import CompiledTask
from selfplay.rules.frames import FrameStack
from selfplay.search.afterstates import action_values

MOST_PLIES = 2
MOVES_A_TURN = 4
WON = 1000.0  # scores are divided by it, so that none is worth as much as a won game


class Gnubg(Scripted):
    """`gnubg:PLIES` or `gnubg:pubeval`: the best position that the roll can reach."""

    plays = "backgammon"
    deterministic = True

    def __init__(self, level: str = "0") -> None:
        self.level = level.strip().lower()
        if self.level not in ("pubeval", *map(str, range(MOST_PLIES + 1))):
            raise SelfplayError(f"gnubg takes 0 to {MOST_PLIES} plies or pubeval, not '{level}'")
        required("gnubg_nn", "gnubg")
        self.name = f"gnubg:{self.level}"

    def weights(self, view: View) -> Array:
        states = self.states(view)
        task = view.task
        while isinstance(task, FrameStack):
            task = task.inner
        assert isinstance(task, CompiledTask)
        score = partial(self._score, required("gnubg_nn", "gnubg"), not task.spec.win_draw_loss)

        def evaluate(afterstates: Array, movers: Array, turns: Array) -> Array:
            checkers = task.layout.many(afterstates)["checkers"]
            sides = np.stack([movers, 1 - movers], 1)
            boards = checkers[np.arange(len(movers))[:, None], sides].tolist()
            return np.array([score(board) / WON for board in boards])

        values, _ = action_values(task, states, view.seats, view.legal, evaluate, MOVES_A_TURN)
        return np.asarray(values.argmax(1)[:, None] == np.arange(task.spec.actions))

    def _score(self, gnubg: Any, gammons: bool, board: list[list[int]]) -> float:
        """For the side that has just moved, which comes first in `board`."""
        if self.level == "pubeval":
            return float(gnubg.pub_eval_score(board))
        # These are for the side that rolls next, and each includes those after it.
        win, gammon, backgammon, lost_gammon, lost_backgammon = gnubg.probabilities(
            board, int(self.level)
        )
        extra = gammon + backgammon - lost_gammon - lost_backgammon if gammons else 0
        return -float(2 * win - 1 + extra)

    def state_dict(self) -> dict[str, Any]:
        return {"level": self.level}

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> "Gnubg":
        return cls(state["level"])
