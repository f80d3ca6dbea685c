"""Random play, alone or mixed into another player's."""

from dataclasses import dataclass

import numpy as np

from selfplay.arrays import Array, Generator, normalise, sample
from selfplay.player import Decide, Decision, Player, View


class RandomPlayer(Player):
    name = "random"

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            policy = normalise(view.legal)
            return Decision(sample(policy, rng), policy)

        return decide


@dataclass(eq=False)
class Exploring(Player):
    """Replaces some of `player`'s actions with random ones, and notes which as `explored`."""

    player: Player
    rate: float = 0.0
    opening: tuple[int, int] = (0, 0)  # the fewest and most random moves that start a game

    def __post_init__(self) -> None:
        self.name = self.player.name

    def begin(self, seats: Array, rng: Generator) -> Decide:
        inner = self.player.begin(seats, rng)
        per_game = seats.max() + 1  # a game's seats are neighbours, and share one opening
        lengths = rng.integers(*self.opening, size=len(seats), endpoint=True)

        def decide(view: View) -> Decision:
            decision = inner(view)
            explored = view.time < lengths[view.slots // per_game]
            explored |= rng.random(len(explored)) < self.rate
            actions = np.where(explored, sample(view.legal, rng), decision.actions)
            return Decision(actions, decision.policy, decision.notes | {"explored": explored})

        return decide
