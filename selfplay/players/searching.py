"""Playing by search, and the player that needs nothing else: MCTS with random playouts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selfplay.base.arrays import Array, Generator, sample, softmax
from selfplay.base.errors import SelfplayError
from selfplay.players.player import Decide, Decision, GameInfo, Player, View
from selfplay.rules.task import Task
from selfplay.search.evaluators import Playouts
from selfplay.search.search import Evaluator, Search, check_searchable, search


def searching(evaluate: Evaluator, settings: Search, temperature: float, rng: Generator) -> Decide:
    """Decide by a fresh search for each move; at temperature 0, the move that it settles on.

    Notes the root's `values` [n, seats], and the search's own policy as `visits`.
    """

    def decide(view: View) -> Decision:
        if view.task is None or view.states is None:
            raise SelfplayError(
                "search needs the game's state, which an observation does not give; "
                "use player.act([task.replay(moves)]), or a player without simulations"
            )
        found = search(view.task, view.states, evaluate, settings, rng, view.time)
        visits = found.policy * view.legal
        notes = {"values": found.values, "visits": visits}
        if temperature == 0:
            return Decision(found.actions, visits, notes)
        policy = softmax(np.log(visits + 1e-30), view.legal, temperature)
        return Decision(sample(policy, rng), policy, notes)

    return decide


@dataclass(eq=False)
class PlayoutPlayer(Player):
    search: Search = field(repr=False)
    playout_steps: int | None = None
    game: GameInfo | None = None
    name: str = "mcts"

    searches = True
    exact_policy = False

    @staticmethod
    def yardstick(simulations: int) -> "PlayoutPlayer":
        """`mcts:N`. Its settings are fixed, so that scores against it stay comparable."""
        plain = {"selection": "ucb1", "exploration": 2**0.5, "discount": 1, "solve": False}
        name = f"mcts:{simulations}"
        return PlayoutPlayer(Search.parse(plain | {"simulations": simulations}, name), name=name)

    def check(self, task: Task) -> None:
        super().check(task)
        check_searchable(task)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"simulations": self.search.simulations}

    def begin(self, seats: Array, rng: Generator) -> Decide:
        return searching(Playouts(rng, self.playout_steps), self.search, 0.0, rng)
