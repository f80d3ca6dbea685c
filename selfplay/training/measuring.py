"""What a run measures at each checkpoint: a fixed yardstick, and its own past."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.base import storage
from selfplay.base.arrays import Array
from selfplay.evaluation.exploitability import exploitability, exploitability_of_reach, reach
from selfplay.evaluation.game_tree import GameTree, TreeTooLargeError, game_tree
from selfplay.evaluation.matches import play_match
from selfplay.evaluation.ratings import Ranking
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.store.loading import load
from selfplay.training.plan import Plan

#: How the names of a yardstick's figures begin.
YARDSTICKS = ("score_vs_", "return", "exploitability")
MOST_PLAYOUT_WORK = 100_000  # beyond which 100 games against `mcts:100` take many seconds
STEPS_FOR_A_PAIRING = 2500  # between two checkpoints, of which a run has 45 pairs
FEWEST_GAMES = 10


class Yardstick:
    """Exact exploitability where the tree is small, and the score against fixed baselines."""

    def __init__(self, plan: Plan) -> None:
        self.task = plan.task
        self.options = plan.options
        self._reach: dict[tuple[str, int], Array] = {}  # [leaves], by id and seat

    @cached_property
    def tree(self) -> GameTree | None:
        with suppress(TreeTooLargeError):
            return game_tree(self.task) if self.task.spec.duel else None
        return None

    @property
    def baselines(self) -> list[str]:
        if self.options.baselines is not None:
            return self.options.baselines
        spec = self.task.spec
        # In an environment that is stepped in Python, the search would take minutes.
        searchable = spec.perfect_information and spec.seats > 1 and not spec.slow
        if searchable and not self.tree and _playout_work(self.task) <= MOST_PLAYOUT_WORK:
            return ["random", "mcts:100"]
        return ["random"]

    def of_mixtures(
        self, mixtures: Sequence[Mapping[str, float]], find: Callable[[str], Player]
    ) -> float | None:
        """Exact exploitability. Members of the last call's mixtures are not evaluated again."""
        wanted = [(id, seat) for seat, mixture in enumerate(mixtures) for id in mixture]
        new = [key for key in wanted if key not in self._reach]
        if not (self.tree and all(find(id).exact_policy for id, _ in new)):
            return None
        for id, seat in new:
            self._reach[id, seat] = reach(self.tree, find(id), seat)
        self._reach = {key: self._reach[key] for key in wanted}
        mixed = [
            np.average([self._reach[id, seat] for id in mixture], 0, list(mixture.values()))
            for seat, mixture in enumerate(mixtures)
        ]
        return exploitability_of_reach(self.tree, np.stack(mixed, 1)).exploitability

    def measure(self, player: Player, episodes: int) -> dict[str, float]:
        """By name, with the most telling figure last."""
        spec = self.task.spec
        figures = {}
        rng = np.random.default_rng([self.options.seed, episodes])
        for at, source in enumerate(self.baselines):
            repeated = source in self.baselines[:at]  # two lambdas have the same name
            name = f"{source}_{at}" if repeated else source
            players = [player, load(source)][: spec.seats]
            match = play_match(self.task, players, self.options.benchmark_games, rng)
            if spec.seats == 1:
                figures["return"] = match.returns[0]
            elif spec.win_draw_loss:
                figures[f"score_vs_{name}"] = match.score
            else:
                figures[f"return_vs_{name}"] = match.returns[0]
        if spec.seats > 1 and not spec.zero_sum:  # partners are judged by what they earn together
            together = play_match(
                self.task, [player] * spec.seats, self.options.benchmark_games, rng
            )
            figures["return_in_self_play"] = float(np.mean(together.returns))
        if self.tree and player.exact_policy:
            figures["exploitability"] = exploitability(self.tree, player).exploitability
        return figures


def _playout_work(task: Task) -> float:
    """The legal moves that are listed if a playout is made from each step of a game."""
    return task.profile.length**2 * task.profile.branching


def ranking_games(plan: Plan) -> int:
    """Games between two checkpoints: by default fewer in a long game, to leave time to train."""
    options = plan.options
    if "benchmark_games" in options.model_fields_set:
        return options.benchmark_games
    affordable = 2 * int(STEPS_FOR_A_PAIRING / max(1, plan.task.profile.length) / 2)
    return min(options.benchmark_games, max(FEWEST_GAMES, affordable))


def ranking_figures(ranked: Ranking) -> dict[str, float]:
    """Where the newest checkpoint stands among the earlier ones."""
    figures = {"nash_weight": ranked.nash[-1], "nash_rating": ranked.nash_ratings[-1]}
    if len(ranked.players) > 1:
        # Counted from the first checkpoint, since the mean moves as players are added.
        elo = ranked.elo[-1] - ranked.elo[0]
        margin = np.hypot(ranked.elo_margin[0], ranked.elo_margin[-1])
        figures |= {"elo": elo, "elo_low": elo - margin, "elo_high": elo + margin}
        figures["winrate_vs_previous"] = ranked.winrates[-1, -2]
        figures["winrate_vs_past"] = ranked.winrates[-1, :-1].mean()
    return {name: float(value) for name, value in figures.items()}


def write_ranking(folder: Path, ranked: Ranking, prefix: str = "") -> None:
    names = ranked.players
    matrix = [[name, *row] for name, row in zip(names, ranked.winrates.tolist(), strict=True)]
    storage.write_csv(folder / f"{prefix}winrate_matrix.csv", [["player", *names], *matrix])
    columns = ranked.nash, ranked.nash_ratings, ranked.elo, ranked.elo_margin
    header = ["player", "nash", "nash_rating", "elo", "elo_margin"]
    rows = zip(names, *(column.tolist() for column in columns), strict=True)
    storage.write_csv(folder / f"{prefix}ratings.csv", [header, *rows])


def write_history(folder: Path, history: list[dict[str, Any]]) -> None:
    names = list(dict.fromkeys(name for point in history for name in point if name != "nash"))
    rows = [[point.get(name, "") for name in names] for point in history]
    storage.write_csv(folder / "history.csv", [names, *rows])
    if ranked := [point for point in history if "nash" in point]:
        header = ["episodes", *(point["episodes"] for point in ranked)]
        rows = [[point["episodes"], *point["nash"]] for point in ranked]
        padded = [row + [""] * (len(header) - len(row)) for row in rows]
        storage.write_csv(folder / "evolution_maxent_nash.csv", [header, *padded])
