"""The table among a run's checkpoints, with its noise: from the stored games, or exact."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selfplay.api.arguments import task_for
from selfplay.base.arrays import Array
from selfplay.evaluation.exploitability import reach
from selfplay.evaluation.game_tree import game_tree
from selfplay.evaluation.matches import opening_moves
from selfplay.evaluation.nash import nash_averaging
from selfplay.evaluation.ratings import smoothed
from selfplay.players.simple import RandomPlayer
from selfplay.store.loading import load
from selfplay.store.run import Run

MOST_CHECKPOINTS = 30  # more are thinned evenly: a heatmap of them could not be read
EXACT_DIGITS = 7  # policies are float32
MOST_CERTAIN = 0.99  # log-odds treat any larger lead as this one


@dataclass(frozen=True)
class Payoffs:
    """Checkpoints against each other, oldest first. Tables are [n, n], from the row's side."""

    episodes: list[int]
    leads: Array  # mean returns; where games are only won, drawn or lost, 2 * winrate - 1
    errors: Array  # their standard errors
    winrates: Array
    games: int  # stored for each pair
    by_wins: bool = True
    stake: float = 1.0  # what a game typically pays; sizes are judged against it
    against_random: Array | None = None  # [n]: mean returns; known only if the table is exact

    @property
    def exact(self) -> bool:
        return self.against_random is not None

    def since(self, first: int) -> "Payoffs":
        block = np.s_[first:, first:]
        return replace(
            self,
            episodes=self.episodes[first:],
            leads=self.leads[block],
            errors=self.errors[block],
            winrates=self.winrates[block],
            against_random=None if self.against_random is None else self.against_random[first:],
        )

    def additive(self) -> tuple[Array, Array]:
        """Leads and their errors on the scale where ratings add up: log-odds, or returns."""
        if not self.by_wins:
            return self.leads, self.errors
        leads = self.leads.clip(-MOST_CERTAIN, MOST_CERTAIN)
        return 2 * np.arctanh(leads), 2 * self.errors / (1 - leads**2)

    def nash_over_time(self) -> Array:
        """[n, n]: row k is the equilibrium among the checkpoints up to k."""
        table = self.additive()[0]
        if self.by_wins and not self.exact:  # as training computes it, so that the two agree
            logs = np.log(smoothed(self.winrates, np.array(self.games)))
            table = logs - logs.T
        weights = np.zeros_like(table)
        for size in range(1, len(table) + 1):
            weights[size - 1, :size] = nash_averaging(table[:size, :size])[0]
        return weights


def stored_payoffs(run: Run) -> Payoffs | None:
    """From the games that training played. None unless two checkpoints have met in a duel."""
    episodes = list(run.checkpoints)
    if len(episodes) < 2 or "nash" not in run.history[-1]:
        return None
    kept = np.linspace(0, len(episodes) - 1, min(len(episodes), MOST_CHECKPOINTS))
    episodes = [episodes[round(at)] for at in kept]
    index = {run.checkpoints[count].name: at for at, count in enumerate(episodes)}
    # Each is [n, n], for the row as team 0. A player's games against itself count for nothing.
    cells = np.zeros((5, len(index), len(index)))
    for tally in run.results():
        if len(tally["lineup"]) > 2:  # among more teams there is no table of pairs
            return None
        row, column = (index.get(id) for id in tally["lineup"])
        if row is not None and column is not None and row != column:
            cells[:, row, column] = tally["games"], *tally["wins"], *_moments(tally)
    games, wins, losses, sums, squares = cells
    # These sums agree only if every return was 1, 0 or -1.
    by_wins = np.array_equal(wins - losses, sums) and np.array_equal(wins + losses, squares)
    stake = 1.0 if by_wins else math.sqrt(squares.sum() / games.sum())
    # With a win and a loss added, a few games that all went one way still leave some doubt.
    spread = (squares + 2 * stake**2) / (games + 2) - (sums / (games + 2)) ** 2
    counts = games.clip(1)
    means = sums / counts
    margins = (wins - losses) / counts
    variances = spread / counts
    # The transpose holds a pair's games with the seats swapped, from the column's side.
    return Payoffs(
        episodes=episodes,
        leads=(means - means.T) / 2,
        errors=np.where(games > 0, np.sqrt(variances + variances.T) / 2, 0),
        winrates=0.5 + (margins - margins.T) / 4,
        games=int(games[0, 1] + games[1, 0]),
        by_wins=by_wins,
        stake=stake,
    )


def _moments(tally: dict[str, Any]) -> tuple[float, float]:
    """The sum of team 0's returns and of their squares, as if the game were zero-sum."""
    sums = tally["sums"]
    centre = sum(sums) / 2 / tally["games"]
    squares = tally["squares"][0] - 2 * centre * sums[0] + centre**2 * tally["games"]
    return (sums[0] - sums[1]) / 2, squares


def exact_payoffs(run: Run, stored: Payoffs, game: str | None = None) -> Payoffs:
    """What endless games would give, for a run whose game is small enough for exploitability."""
    players = [load(run.checkpoints[count]) for count in stored.episodes]
    task = task_for(players, game)
    for player in players:
        player.check(task)
    # Without its random openings, each pair would have only two games.
    if opening_moves(task, players) or not task.spec.duel:
        return stored
    tree = game_tree(task)
    everyone = [*players, RandomPlayer()]
    first = np.stack([reach(tree, player, 0) for player in everyone])  # [players, leaves]
    second = np.stack([reach(tree, player, 1) for player in everyone])
    returns = (first * tree.payoffs[:, 0]) @ second.T
    leads = np.round((returns - returns.T) / 2, EXACT_DIGITS)
    among = leads[:-1, :-1]
    by_wins = task.by_wins
    winrates = 0.5 + among / 2 if by_wins else stored.winrates
    return replace(
        stored,
        leads=among,
        errors=np.zeros_like(among),
        winrates=winrates,
        by_wins=by_wins,
        against_random=leads[:-1, -1],
    )
