"""The games of a rollout while they are being played: their states, their clock and their log."""

from dataclasses import replace

import numpy as np

from selfplay.base.arrays import Array, Generator, kernel
from selfplay.base.errors import EnvironmentFailure
from selfplay.rollouts.deals import Deals
from selfplay.rollouts.episodes import Columns, Episodes, moves_by_game
from selfplay.rules.outcomes import LOSS, WIN, scores
from selfplay.rules.task import CHANCE, OVER, TRUNCATED, Move, Task
from selfplay.rules.turns import out_of_time


class Batch:
    """Games that move in step. A game that ends leaves the batch at the next `advance`.

    `live`, `states`, `turns` and `latest` have a row for each game that is still there. Chance
    moves at once, so its turn is never seen from outside.
    """

    def __init__(
        self, task: Task, states: Array, max_steps: int, rng: Generator, deals: Array | None = None
    ) -> None:
        self.task = task
        self.time = 0
        self.live = np.arange(len(states))  # each row's game
        self.states = states
        self.turns = task.turn(states)
        self.latest: Array | None = None  # the last moves, where all seats move at once

        self._max_steps = max_steps
        self._rng = rng
        self._deals = None if deals is None else Deals(deals)
        self._lengths = np.zeros(len(states), np.int64)
        self._log: list[tuple[Array, Array, Array]] = []  # as `Episodes.moves`
        self._resigned: dict[int, int] = {}  # as `Episodes.resigned`
        self._rewards = [self._no_rewards()]  # of each step; the first deal's count towards step 0
        self._settle(self._rewards[0])
        keeps_endings = task.reads_endings or not task.spec.slow
        self._final_states = states.copy() if keeps_endings else None
        self._apply_time_limit()

    def blank_moves(self) -> Array:
        """Zeros in the shape that `Task.apply` takes, for the players to fill in."""
        spec = self.task.spec
        shape = len(self.live), spec.seats if spec.simultaneous else 1
        if spec.controls:
            return np.zeros((*shape, spec.controls.width))
        return np.zeros(shape, np.int64)

    def histories(self, slots: Array) -> list[list[Move]]:
        """The moves so far in the game of each of `slots`."""
        played = moves_by_game(self._log, len(self._lengths))
        return [played[slot // self.task.spec.seats] for slot in slots.tolist()]

    def resign(self, rows: Array, seats: Array) -> None:
        """End the games at `rows` as losses for `seats`, paid as if the last move had won them."""
        games = self.live[rows]
        self._rewards[-1][games, seats] -= self.task.spec.max_return
        self._rewards[-1][games, 1 - seats] += self.task.spec.max_return
        self.turns[rows] = OVER
        self._resigned.update(zip(games.tolist(), seats.tolist(), strict=True))

    def cut_short(self) -> None:
        """Truncate every game that the next step does not end."""
        self._max_steps = min(self._max_steps, self.time + 1)

    def advance(self, moves: Array) -> None:
        """Drop the games that have ended, and play `moves` in the others."""
        going = np.flatnonzero(self.turns > OVER)
        if len(going) < len(self.live):
            self._keep(going)
            moves = moves.take(going, axis=0)
        if not len(going):
            return
        self._log.append((self.live, self.turns, moves))
        if self.task.spec.simultaneous:
            self.latest = moves
        rewards, self.turns = self.task.apply(self.states, moves)
        self._settle(rewards)
        self.check_finite(rewards, "a reward")
        if self.time > 0:
            self._rewards.append(self._no_rewards())
        _add(self._rewards[self.time], self.live, rewards)
        self.time += 1
        self._apply_time_limit()

    def episodes(self, decisions: dict[int, Columns]) -> Episodes:
        """The record of all the games, once they have ended."""
        task = self.task
        spec = task.spec
        if len(task.teams) < spec.seats:  # they may have been measured
            spec = replace(spec, teams=task.teams.members)
        rewards = np.stack(self._rewards)
        metrics: Columns = {}
        outcomes = None
        if task.reads_endings and self._final_states is not None:
            metrics = task.metrics(self._final_states)
            outcomes = task.outcomes(self._final_states)
        if outcomes is not None:
            for game, seat in self._resigned.items():
                outcomes[game] = WIN
                outcomes[game, seat] = LOSS
        if task.reward_noise:
            if outcomes is None:  # settled before the noise, so that a draw stays a draw
                outcomes = scores(rewards.sum(0), spec)
            played = np.arange(len(rewards))[:, None, None] < self._lengths[:, None]
            noise = self._rng.standard_normal(rewards.shape, np.float32)
            rewards += task.reward_noise * noise * played
        return Episodes(
            rewards,
            self._lengths,
            self._log,
            decisions,
            metrics,
            outcomes,
            spec,
            self._resigned,
            None if task.spec.slow else self._final_states,
        )

    def check_finite(self, values: Array, what: str) -> None:
        if not (self.task.trusted or np.isfinite(values).all()):
            raise EnvironmentFailure(
                f"at step {self.time}, {self.task.name} gave {what} with NaN or infinity"
            )

    def _apply_time_limit(self) -> None:
        if self.time >= self._max_steps:  # spares earlier steps the work
            self.turns[out_of_time(self.turns, self.time, self._max_steps)] = TRUNCATED

    def _settle(self, rewards: Array) -> None:
        deals = self._deals
        luck = None if deals is None else lambda rows: deals.draw(self.live[rows])
        draws = self.task.settle(self.states, self.turns, rewards, self._rng, luck=luck)
        for rows, outcomes in draws:
            self._log.append((self.live[rows], np.full(len(rows), CHANCE), outcomes[:, None]))

    def _keep(self, going: Array) -> None:
        self._lengths[self.live] = self.time  # those that go on are overwritten later
        if self._final_states is not None:
            ended = self.turns <= OVER
            self._final_states[self.live[ended]] = self.states[ended]
        self.live = self.live.take(going)
        self.states = self.states.take(going, axis=0)
        self.turns = self.turns.take(going)

    def _no_rewards(self) -> Array:
        return np.zeros((len(self._lengths), self.task.spec.seats), np.float32)


@kernel
def _add(totals: Array, rows: Array, amounts: Array) -> None:
    """`totals[rows] += amounts`, at which numpy is slow for short rows."""
    for at in range(len(rows)):
        for seat in range(amounts.shape[1]):
            totals[rows[at], seat] += amounts[at, seat]
