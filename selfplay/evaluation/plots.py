"""Pictures of results."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from selfplay.arrays import Array


def winrate_image(winrates: Array, labels: Sequence[str]) -> Array:
    """A heatmap, uint8 [height, width, 3]: blue where the row wins, red where it loses."""
    figure = Figure(figsize=(6, 5), dpi=100)
    figure.subplots_adjust(left=0.2, bottom=0.22, top=0.92, right=0.98)
    axes = figure.add_subplot(title="Winrate of the row against the column")
    figure.colorbar(axes.imshow(winrates, cmap="RdBu", vmin=0, vmax=1))
    ticks = range(0, len(labels), 1 + len(labels) // 21)
    shown = [labels[tick] for tick in ticks]
    axes.set_xticks(ticks, shown, rotation=90, parse_math=False)
    axes.set_yticks(ticks, shown, parse_math=False)
    if len(labels) <= 12:
        for (row, column), winrate in np.ndenumerate(winrates):
            colour = "white" if abs(winrate - 0.5) > 0.3 else "black"
            axes.text(column, row, f"{winrate:.2f}", ha="center", va="center", c=colour, size=8)
    pixels, (width, height) = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[..., :3].copy()
