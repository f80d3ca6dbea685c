"""A player behind either protocol: it moves in any position that a client sets up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.adapters.make import make_task
from selfplay.base.arrays import Generator, sample
from selfplay.engines.clock import LEAST_SECONDS
from selfplay.players.player import Decide, Player, View
from selfplay.players.searching import Searcher, Thought
from selfplay.rules.task import Position, Task
from selfplay.search.settings import MAX_SIMULATIONS


@dataclass(frozen=True)
class Choice:
    action: int | None  # None resigns
    thought: Thought | None = None  # if the player searches


class Served:
    """`usual_seconds` limits a move for which the client gives no clock."""

    def __init__(
        self, player: Player, task: Task, rng: Generator, usual_seconds: float | None = None
    ) -> None:
        player.check(task)
        self.player = player
        self.task = task
        self.usual_seconds = usual_seconds
        self._rng = rng
        self._seated: dict[int, tuple[Player, Decide]] = {}  # by seat; they keep their trees
        self._simulations: int | None = None  # as the client last asked
        self._is_warm = False

    def new_game(self) -> None:
        self._seated = {}

    def change(self, **settings: Any) -> None:
        """Go on with other settings of the game, unless it or the player refuses them."""
        task = make_task(self.task.name, **self.task.settings | settings)
        self.player.check(task)
        self.task = task
        self.new_game()

    def warm_up(self) -> None:
        """The first search loads compiled code, which should not happen on the clock."""
        if self.player.searches and not self._is_warm:
            self.choose(self.task.replay(), LEAST_SECONDS)
            self._is_warm = True

    def choose(
        self,
        position: Position,
        seconds: float | None,
        stop: Callable[[], bool] | None = None,
        simulations: int | None = None,
    ) -> Choice:
        """A search ends after `seconds`, at the end of its budget, or once `stop()` holds.

        `simulations` replaces the budget of a network that searches.
        """
        seat = position.mover()
        if simulations != self._simulations:
            self._simulations = simulations
            self.new_game()
        if seat not in self._seated:
            player = self.player
            if simulations is not None and player.searches:
                player = player.using(min(max(simulations, 1), MAX_SIMULATIONS))
            weights, members = zip(*player.members(seat), strict=True)
            drawn = members[sample(np.array([weights]), self._rng)[0]]
            self._seated[seat] = (drawn, drawn.begin(np.array([seat]), self._rng))
        member, decide = self._seated[seat]
        if isinstance(decide, Searcher):
            thought = decide.think(position, seconds, stop)
            return Choice(thought.action, thought)
        if member.remembers:  # a client may jump about, so it relives the game for each move
            return Choice(int(sample(member.policy([position]), self._rng)[0]))
        decision = decide(View.at([position], seat))
        if decision.resigns is not None and decision.resigns[0]:
            return Choice(None)
        return Choice(int(decision.actions[0]))
