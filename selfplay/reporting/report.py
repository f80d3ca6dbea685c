"""Lays a study out as one HTML file, which loads nothing else and runs no script."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from selfplay.base import storage
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.base.settings import flatten
from selfplay.evaluation.ratings import elo
from selfplay.reporting import charts, evidence
from selfplay.reporting.diagnosis import describe, yardsticks
from selfplay.reporting.payoffs import Payoffs
from selfplay.reporting.study import Curve, Finding, Study, study
from selfplay.store.loading import Source

EXACT_GAMES = 1000  # an exact winrate is smoothed as if from this many, so that Elo stays finite


@dataclass(frozen=True)
class Cell:
    text: str
    colour: str
    upset: bool  # a later checkpoint's defeat, beyond noise


def report(path: Source, out: Source | None = None, game: str | None = None) -> Path:
    """Write the report of a run or an experiment, by default to `report.html` in its folder.

    `game` names a plug-in game, which is never imported unasked.
    """
    return write_page(study(path, game), out)


def write_page(found: Study, out: Source | None = None) -> Path:
    target = Path(out).expanduser() if out else found.path / "report.html"
    if target.suffix.lower() not in (".html", ".htm"):  # which also keeps it off a run's files
        raise SelfplayError(
            f"the report is a web page, so its name must end in .html, not {target}"
        )
    pages = Environment(
        loader=PackageLoader("selfplay.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(base64=lambda data: b64encode(data).decode(), flatten=flatten)
    groups: dict[str, list[Finding]] = {}
    for finding in found.findings:
        groups.setdefault(finding.group, []).append(finding)
    page = pages.get_template("page.html").render(
        study=found,
        name=found.path.resolve().name,
        groups=groups,
        charts=charts,
        yardsticks=_yardsticks(groups),
        past=_past,
    )
    storage.write_text(target, page)
    return target


def _yardsticks(groups: dict[str, list[Finding]]) -> dict[str, bytes]:
    """A chart of each, by its title."""
    runs = [finding.run for seeds in groups.values() for finding in seeds]
    names = dict.fromkeys(name for run in runs for name in yardsticks(run.history))
    drawn = {}
    for name in names:
        curves = [_curves(seeds, name) for seeds in groups.values()]
        drawn[describe(name)] = charts.bands(curves, _scale(name, curves))
    return drawn


def _curves(seeds: list[Finding], name: str) -> list[Curve]:
    """One for each seed that measured the yardstick `name`."""
    curves = [
        [(point["episodes"], point[name]) for point in finding.run.history if name in point]
        for finding in seeds
    ]
    return [curve for curve in curves if curve]


def _scale(name: str, curves: list[list[Curve]]) -> charts.Scale:
    if name != "exploitability":
        return "share" if name.startswith("score") else "free"
    # Its first fall would flatten all the rest, but a log scale has no room for values near 0.
    values = [value for seeds in curves for curve in seeds for _, value in curve]
    return "log" if 20 * min(values) < max(values) < 2000 * min(values) else "zero"


def _past(table: Payoffs) -> dict[str, Any]:
    """What the page shows of a run's checkpoints against each other."""
    exact_wins = table.exact and table.by_wins
    games = (EXACT_GAMES if exact_wins else table.games) * (1 - np.eye(len(table.episodes)))
    ratings, margins = elo(table.winrates, games)
    if exact_wins:
        margins = np.zeros_like(margins)
    upsets = evidence.upsets(table)  # marked in whichever heatmap decides who is ahead
    percent = 100 * table.winrates
    # Exact leads may be tiny and still real. Sampled ones keep a scale on which noise stays pale.
    reach = np.abs(percent - 50).max() if exact_wins else 50
    form = f".{_digits(reach, most=3)}f"
    return {
        "elo": charts.ratings(table.episodes, ratings, margins),
        "nash": charts.stacks(table.episodes, table.nash_over_time()),
        "winrates": _cells(percent, 50, reach, form, upsets if table.by_wins else []),
        "reach": reach,
        "returns": None if table.by_wins else _return_cells(table, upsets),
    }


def _return_cells(table: Payoffs, upsets: list[tuple[int, int]]) -> list[list[Cell]]:
    reach = max(np.abs(table.leads).max(), 5 * table.errors.max())
    return _cells(table.leads, 0, reach, f"z.{_digits(reach, most=4)}f", upsets)


def _digits(reach: float, most: int) -> int:
    """The decimals that show two significant digits of `reach`."""
    return int(np.clip(1 - np.floor(np.log10(reach or 1)), 0, most))


def _cells(
    values: Array, even: float, reach: float, form: str, upsets: list[tuple[int, int]]
) -> list[list[Cell]]:
    """A heatmap, whose colours are deepest at `reach` from `even`."""
    return [
        [
            Cell(format(value, form), charts.shade((value - even) / (reach or 1)), (i, j) in upsets)
            for j, value in enumerate(row)
        ]
        for i, row in enumerate(values.tolist())
    ]
