"""The report's charts, as SVG. Whatever a user named stays out of them, in the page's own text."""

import io
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator

from selfplay.base.arrays import Array
from selfplay.reporting.study import Curve

COLOURS = ["#2563c9", "#e07b1a", "#17936b", "#b9449a", "#6f5bd0", "#a08a12", "#d0453f", "#2a9db5"]
Scale = Literal["free", "share", "zero", "log"]  # zero: with a line at 0
INK = "#5b6472"  # of text
RULE = "#e3e6eb"  # of grid lines


def colour(group: int) -> str:
    return COLOURS[group % len(COLOURS)]


def ages(checkpoints: int) -> list[str]:
    """A colour for each checkpoint, from light for the oldest to dark for the newest."""
    return [to_hex(shade) for shade in colormaps["viridis"](np.linspace(0.92, 0.05, checkpoints))]


def shade(strength: float) -> str:
    """From red at -1 to blue at 1, light enough for dark text."""
    return to_hex(colormaps["RdBu"](0.5 + 0.29 * strength))


def short(count: float) -> str:
    """1.5k or 20M."""
    return str(EngFormatter(sep="")(float(f"{count:.3g}")))


def across_seeds(curves: Sequence[Curve]) -> tuple[Array, Array]:
    """Episodes [points], and values [seeds, points], which are NaN where a seed has not been.

    Under a time budget each seed is measured at other episodes, so values are interpolated.
    """
    episodes = np.unique([count for curve in curves for count, _ in curve])
    values = [np.interp(episodes, x, y, np.nan, np.nan) for x, y in map(np.transpose, curves)]
    return episodes, np.array(values)


def bands(groups: Sequence[Sequence[Curve]], scale: Scale = "free") -> bytes:
    """For each group of seeds, their mean within a band from the lowest to the highest."""
    axes = _axes({"share": 0.5, "zero": 0}.get(scale))
    for at, curves in enumerate(groups):
        if curves:
            episodes, values = across_seeds(curves)
            low = np.nanmin(values, 0)
            high = np.nanmax(values, 0)
            axes.fill_between(episodes, low, high, color=colour(at), alpha=0.15, linewidth=0)
            dots = "o" if len(episodes) <= 30 else ""
            axes.plot(episodes, np.nanmean(values, 0), color=colour(at), marker=dots, markersize=4)
    if scale == "share":  # a closer view would make noise look like change
        axes.set_ylim(-0.03, 1.03)
    if scale == "log":
        axes.set_yscale("log", subs=[2, 5])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("{x:g}")
    return _svg(axes)


def ratings(episodes: Sequence[int], values: Array, margins: Array) -> bytes:
    axes = _axes(0)
    axes.errorbar(
        episodes,
        values,
        margins,
        color=colour(0),
        marker="o",
        markersize=4,
        capsize=3,
        elinewidth=1,
    )
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, -10), max(high, 10))  # so that ratings that hardly differ look it
    return _svg(axes)


def stacks(episodes: Sequence[int], weights: Array) -> bytes:
    """`weights` is [times, members]; each time gets a bar of its members."""
    axes = _axes(None)
    tops = weights.cumsum(1)
    times, members = np.nonzero(weights > 1e-4)
    heights = weights[times, members]
    palette = ages(len(episodes))
    axes.bar(
        times, heights, bottom=tops[times, members] - heights, edgecolor="white", linewidth=0.6,
        color=[palette[member] for member in members],
    )  # fmt: skip
    ticks = range(len(episodes) - 1, -1, -(1 + len(episodes) // 7))
    axes.set_xticks(ticks, [short(episodes[tick]) for tick in ticks])
    axes.set_ylim(0, 1)
    return _svg(axes)


def _axes(level: float | None) -> Axes:
    """With a dashed line at `level`."""
    axes = Figure(figsize=(4.8, 3), layout="constrained").add_subplot(axisbelow=True)
    axes.set_xlabel("games of training", color=INK)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(RULE)
    axes.tick_params(which="both", length=0, pad=6, labelcolor=INK)
    axes.grid(axis="y", which="both", color=RULE)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: short(count)))
    if level is not None:
        axes.axhline(level, color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
    return axes


def _svg(axes: Axes) -> bytes:
    file = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    with rc_context({"svg.hashsalt": "selfplay"}):  # the same run then gives the same page
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
