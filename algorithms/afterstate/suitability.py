"""Whether a game is one for afterstates, found by a few random games."""

import numpy as np

from selfplay.algorithms.afterstate.player import kinds_of
from selfplay.base.arrays import Array, distinct_rows
from selfplay.players.player import Decide, Decision, View
from selfplay.players.simple import RandomPlayer
from selfplay.rollouts.rollout import rollout
from selfplay.rules.task import CHANCE, Task

GAMES, STEPS = 16, 200
LUCKY_TURNS = 0.5  # the share of turns that luck follows, from which a tree gets too wide to help
VISIBLE = 0.95  # the share of a position's afterstates that an observation must tell apart


def suits_afterstates(task: Task) -> bool:
    """Luck follows most turns, and a seat sees what its move has done before the luck comes."""
    if task.spec.slow or not task.spec.chance_outcomes:
        return False
    counter = _Counter()
    lineups = np.zeros((GAMES, task.spec.seats), np.int64)
    try:
        rollout(task, [counter], lineups, np.random.default_rng(0), steps=STEPS)
    except IndexError:  # its `observe` does not expect to be asked while chance is to move
        return False
    is_lucky = counter.before_chance > LUCKY_TURNS * counter.turn_ends
    return is_lucky and counter.seen_apart >= VISIBLE * counter.afterstates


class _Counter(RandomPlayer):
    """Counts over the afterstates of the positions that it meets."""

    def __init__(self) -> None:
        self.turn_ends = 0
        self.before_chance = 0
        self.afterstates = 0  # that differ from a position's others
        self.seen_apart = 0

    def begin(self, seats: Array, rng: np.random.Generator) -> Decide:
        at_random = super().begin(seats, rng)

        def decide(view: View) -> Decision:
            assert view.task is not None and view.states is not None
            rows, actions = np.nonzero(view.legal)
            movers = view.seats[rows]
            afterstates = view.states[rows]
            rewards, turns = view.task.branch(afterstates, actions[:, None].copy(), rng)
            self.turn_ends += int((turns != movers).sum())
            self.before_chance += int((turns == CHANCE).sum())
            observations, _ = view.task.observe(afterstates, movers)
            seen = np.column_stack([rows, observations, rewards, kinds_of(turns, movers)])
            distinct = {
                (row, state.tobytes()) for row, state in zip(rows, afterstates, strict=True)
            }
            self.afterstates += len(distinct) - len(view.seats)
            self.seen_apart += len(distinct_rows(seen.astype(np.float32))[0]) - len(view.seats)
            return at_random(view)

        return decide
