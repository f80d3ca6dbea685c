"""Pictures of results."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from selfplay.base.arrays import Array


def winrate_image(winrates: Array, labels: Sequence[str]) -> Array:
    """A heatmap, uint8 [height, width, 3]: blue where the row wins, red where it loses."""
    figure = Figure(figsize=(6, 5), dpi=100)
    figure.subplots_adjust(left=0.2, bottom=0.22, top=0.92, right=0.98)
    axes = figure.add_subplot(title="Winrate of the row against the column")
    text_size = 8 if len(labels) <= 12 else 0
    figure.colorbar(draw_winrates(axes, winrates, labels, labels, text_size))
    pixels, (width, height) = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[..., :3].copy()


def curves(lines: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    """Named lines, each a list of (iteration, value)."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="iteration")
    for name, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker=".", label=name.replace("$", r"\$"))
    axes.legend()
    return figure


def draw_winrates(
    axes: Axes, winrates: Array, rows: Sequence[str], columns: Sequence[str], text_size: float,
    low: float = 0, high: float = 1,
) -> AxesImage:  # fmt: skip
    """Cells show their numbers unless `text_size` is 0."""
    for set_ticks, labels, turn in (axes.set_xticks, columns, 90), (axes.set_yticks, rows, 0):
        ticks = range(0, len(labels), 1 + len(labels) // 21)
        set_ticks(ticks, [labels[tick] for tick in ticks], rotation=turn, parse_math=False)
    if text_size:
        for (row, column), winrate in np.ndenumerate(winrates):
            colour = "white" if abs(winrate - 0.5) > 0.3 else "black"
            text = f"{winrate:.2f}"
            axes.text(column, row, text, ha="center", va="center", c=colour, size=text_size)
    return axes.imshow(winrates, cmap="RdBu", vmin=low, vmax=high)
