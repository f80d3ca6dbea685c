"""How a run's checkpoints are ranked among themselves, and the files of what was measured."""

from pathlib import Path
from typing import Any

from selfplay.base import storage
from selfplay.base.arrays import Array
from selfplay.evaluation.ratings import Ranking, elo_gain
from selfplay.training.plan import Plan
from selfplay.training.yardstick import FEWEST_GAMES

STEPS_FOR_A_PAIRING = 2500  # between two checkpoints, of which a run has 45 pairs


def ranking_games(plan: Plan) -> int:
    """Games between two checkpoints: by default fewer in a long game, to leave time to train."""
    options = plan.options
    if "benchmark_games" in options.model_fields_set:
        return options.benchmark_games
    affordable = 2 * int(STEPS_FOR_A_PAIRING / max(1, plan.task.profile.length) / 2)
    return min(options.benchmark_games, max(FEWEST_GAMES, affordable))


def ranking_figures(ranked: Ranking, games: Array) -> dict[str, float]:
    """Where the newest checkpoint stands among the earlier ones, given each pair's `games`."""
    figures = {"nash_weight": ranked.nash[-1], "nash_rating": ranked.nash_ratings[-1]}
    if len(ranked.players) > 1:
        # Counted from the first checkpoint, since the mean moves as players are added.
        elo, margin = elo_gain(ranked.winrates, games)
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
