"""Self-play against cross-play: do players that trained apart get on as well as those that met?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from pydantic import Field

from selfplay.base.arrays import Generator
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings
from selfplay.evaluation.matches import play
from selfplay.players.player import Player
from selfplay.rules.task import Task

Mode = Literal["self-play", "cross-play"]
MODES = ("self-play", "cross-play")


class CrossPlay(Settings):
    partners: int = Field(5, ge=0, description="other runs whose column player a run meets")
    games: int = Field(20, ge=1, le=1_000_000, description="for each point")
    game: dict[str, Any] = Field({}, description="game settings that differ from training's")
    keep_above: dict[str, float] = Field(
        {}, description="by group: the reward a step in self-play that a run must exceed"
    )
    seat: int = Field(0, ge=0, le=1, description="whose reward keep_above looks at")


@dataclass(frozen=True)
class Pair:
    """One run's result, which plays either seat."""

    name: str
    group: str
    player: Player


@dataclass(frozen=True)
class Point:
    """Each field is the row player's, then the column player's."""

    runs: tuple[str, str]
    groups: tuple[str, str]
    rewards: tuple[float, float]  # a step

    @property
    def mode(self) -> Mode:
        return "self-play" if self.runs[0] == self.runs[1] else "cross-play"


@dataclass(frozen=True)
class Cell:
    """The points of one mode and one ordered pair of groups."""

    mode: Mode
    groups: tuple[str, str]
    points: list[Point]
    mean: tuple[float, float]
    error: tuple[float, float]  # the standard error over points; NaN for a single one


def cross_play(
    task: Task, pairs: Sequence[Pair], settings: CrossPlay | None = None, seed: int = 0
) -> list[Cell]:
    """Reunite each pair, then seat each row player with random others' column players."""
    if task.spec.seats != 2:
        raise SelfplayError(f"cross-play needs two seats, and {task.name} has {task.spec.seats}")
    if len({pair.name for pair in pairs}) < len(pairs):
        raise SelfplayError("each pair in cross-play needs a name of its own")
    settings = settings or CrossPlay()
    rng = np.random.default_rng(seed)
    points = []
    kept = []
    for pair in pairs:
        point = _meet(task, pair, pair, settings.games, rng)
        if point.rewards[settings.seat] > settings.keep_above.get(pair.group, -math.inf):
            points.append(point)
            kept.append(pair)
    for pair in kept:
        others = [other for other in kept if other is not pair]
        for at in sorted(rng.permutation(len(others))[: settings.partners]):
            points.append(_meet(task, pair, others[at], settings.games, rng))
    return summarise(points)


def _meet(task: Task, row: Pair, column: Pair, games: int, rng: Generator) -> Point:
    episodes = play(task, [row.player, column.player], np.tile([0, 1], (games, 1)), rng, opening=0)
    first, second = (episodes.returns.sum(0, float) / episodes.lengths.sum()).tolist()
    return Point((row.name, column.name), (row.group, column.group), (first, second))


def summarise(points: Sequence[Point]) -> list[Cell]:
    """Self-play first; within a mode, in the order of the groups' names."""
    cells = []
    kinds = {(point.mode, point.groups) for point in points}
    for mode, groups in sorted(kinds, key=lambda kind: (MODES.index(kind[0]), kind[1])):
        own = [point for point in points if (point.mode, point.groups) == (mode, groups)]
        rewards = np.array([point.rewards for point in own])
        spread = rewards.std(0, ddof=1) if len(own) > 1 else np.full(2, math.nan)
        mean = rewards.mean(0).tolist()
        error = (spread / math.sqrt(len(own))).tolist()
        cells.append(Cell(mode, groups, own, tuple(mean), tuple(error)))
    return cells


def scatter(cells: Sequence[Cell], title: str, file: IO[bytes]) -> None:
    """Write a PNG of every point, and of each cell's mean with its standard error."""
    figure = Figure(figsize=(8, 7), dpi=100, layout="constrained")
    axes = figure.add_subplot(xlabel="Row's reward a step", ylabel="Column's reward a step")
    axes.set_title(title, parse_math=False)
    palette = colormaps["tab10" if len(cells) <= 10 else "tab20"]
    for at, cell in enumerate(cells):
        colour = palette(at % palette.N)
        marker = "o" if cell.mode == "self-play" else "x"
        label = f"{cell.mode}: {' with '.join(cell.groups)}"
        across, up = np.array([point.rewards for point in cell.points]).T
        axes.scatter(across, up, color=colour, marker=marker, alpha=0.5, label=label)
        errors = np.nan_to_num(cell.error)
        axes.errorbar(*cell.mean, xerr=errors[0], yerr=errors[1], color=colour, capsize=4)
    if cells:
        figure.legend(
            loc="outside lower center", fontsize="small", ncols=2 if len(cells) > 6 else 1
        )
    figure.savefig(file, format="png")
