"""How amTFT weighs a deviation, and the punishment for it: by imagined games."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from selfplay.base.arrays import Array, Generator, fingerprints, sample
from selfplay.base.settings import Settings
from selfplay.players.player import Decide, Decision, Player, View
from selfplay.rollouts.rollout import rollout
from selfplay.rules.task import Task

BATCH = 4096  # imagined games at once; more would fall out of the processor's cache
REMEMBERED = 50_000  # positions, after which they are all forgotten
FREE = -1  # as an opening: the policy's own choice


class Grudge(Settings):
    threshold: float = Field(2.0, ge=0, description="the debit that is let pass")
    multiplier: float = Field(6.0, ge=0, description="a punishment's cost, over the debit")
    horizon: int = Field(40, ge=1, le=1000, description="steps in each imagined game")
    rollouts: int = Field(10, ge=1, le=1000, description="imagined games for each alternative")


class Imagination:
    """Plays out what might have been, with a cooperative and a selfish policy for both seats."""

    def __init__(
        self, cooperative: Player, selfish: Player, grudge: Grudge, rng: Generator
    ) -> None:
        self.policies = (cooperative, selfish)
        self.grudge = grudge
        self.rng = rng
        # Imagined games pass the same positions over and over, so both policies are remembered.
        self.keys = np.zeros(0, np.uint64)  # fingerprints of positions, sorted
        self.known = np.zeros((0, 2, 0), np.float32)  # [keys, both policies, actions]

    def gains(self, task: Task, states: Array, partner: Array, done: Array, left: int) -> Array:
        """[n]: what `partner` won at `states` by the action `done`, against cooperating."""
        view = View.of(task, states, partner, 0)  # imagined games have a clock of their own
        expected = sample(self.odds(view, np.zeros(len(states), np.bool_)), self.rng)
        rows = np.flatnonzero(expected != done)
        gains = np.zeros(len(states))
        openings = np.stack([done[rows], np.full(len(rows), FREE)], 1)
        never_selfish = np.zeros_like(openings)
        returns = self._returns(task, states[rows], partner[rows], never_selfish, openings, left)
        gains[rows] = returns[:, 0] - returns[:, 1]
        return gains

    def sentence(self, task: Task, states: Array, partner: Array, debit: Array, left: int) -> Array:
        """[n]: the fewest selfish steps that cost `partner` enough, or else the costliest."""
        lengths = np.tile(np.arange(min(left, self.grudge.horizon) + 1), (len(states), 1))
        returns = self._returns(task, states, partner, lengths, np.full_like(lengths, FREE), left)
        costs = returns[:, :1] - returns
        enough = costs >= self.grudge.multiplier * debit[:, None]
        return np.asarray(np.where(enough.any(1), enough.argmax(1), costs.argmax(1)))

    def odds(self, view: View, harsh: Array) -> Array:
        """[n, actions]: the selfish policy where `harsh` [n], and elsewhere the cooperative one."""
        keys = fingerprints(view.observations) + view.seats.astype(np.uint64)
        keys = 3 * keys + fingerprints(view.legal.astype(np.float32))
        at = self.keys.searchsorted(keys)
        if not (at.max() < len(self.keys) and (self.keys[at] == keys).all()):
            self._remember(view, keys)
            at = self.keys.searchsorted(keys)
        return np.asarray(self.known.reshape(-1, view.legal.shape[1]).take(2 * at + harsh, axis=0))

    def _remember(self, view: View, keys: Array) -> None:
        keys, first = np.unique(keys, return_index=True)
        few = replace(view.take(first), slots=np.arange(len(first)))
        known = np.stack([each.begin(few.seats, self.rng)(few).policy for each in self.policies], 1)
        if 0 < len(self.keys) < REMEMBERED:
            keys, kept = np.unique(np.concatenate([self.keys, keys]), return_index=True)
            known = np.concatenate([self.known, known])[kept]
        self.keys = keys
        self.known = known

    def _returns(
        self, task: Task, states: Array, partner: Array, selfish: Array, openings: Array, left: int
    ) -> Array:
        """The partner's mean return [n, alternatives], if it opens as in `openings` and both are
        `selfish` for so many steps."""
        steps = min(left, self.grudge.horizon)
        repeats = self.grudge.rollouts
        case = np.arange(openings.size).repeat(repeats)
        row = case // openings.shape[1]
        returns = np.zeros(len(case))
        for start in range(0, len(case), BATCH):
            part = slice(start, start + BATCH)
            theirs = partner[row[part], None] == np.arange(2)  # [games, seats]
            forced = np.where(theirs, openings.flat[case[part]][:, None], FREE)
            pair = _Imagined(self, selfish.flat[case[part]].repeat(2), forced.ravel())
            lineups = np.zeros(theirs.shape, np.int64)
            starts = states[row[part]]
            episodes = rollout(task, [pair], lineups, self.rng, states=starts, steps=steps)
            returns[part] = episodes.returns[theirs]
        return np.asarray(returns.reshape(*openings.shape, repeats).mean(2))


@dataclass(eq=False)
class _Imagined(Player):
    """Both seats of the games that `mind` imagines."""

    mind: Imagination
    selfish_steps: Array  # [slots]
    openings: Array  # [slots]

    def begin(self, seats: Array, rng: Generator) -> Decide:
        def decide(view: View) -> Decision:
            policy = self.mind.odds(view, view.time < self.selfish_steps[view.slots])
            actions = sample(policy, rng)
            if view.time == 0:
                forced = self.openings[view.slots]
                actions = np.where(forced == FREE, actions, forced)
            return Decision(actions, policy)

        return decide
