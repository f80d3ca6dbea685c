"""A position of any game, as one seat may see it or, with None, as a spectator does."""

import textwrap
from typing import Any

import numpy as np

from selfplay.base.arrays import Array
from selfplay.pictures.scenes import Board, Cards, SceneGame
from selfplay.rules.frames import without_frames
from selfplay.rules.outcomes import WIN, scores
from selfplay.rules.task import Position

WIDTH, MOST_LINES = 72, 60  # of an observation in words
MOST_BOARD_CELLS = 400


def scene(position: Position, seat: int | None) -> Board | Cards | None:
    task, states = without_frames(position.task, position.state)
    game = getattr(task, "game", None)
    return game.scene(states[0], seat) if isinstance(game, SceneGame) else None


def action_name(position: Position, seat: int, action: Any) -> str:
    if position.task.spec.controls:
        return " ".join(f"{number:.2g}" for number in action)
    if position.task.spec.hidden_information:
        shown = scene(position, seat)
        if isinstance(shown, Cards):
            return shown.options[int(action)]
    return position.task.action_name(seat, action)


def picture(position: Position, seat: int | None) -> Array | None:
    """The game's own or else, if its observations are images, the latest of those."""
    drawn = position.task.picture(position.state, seat)
    if drawn is not None or not _is_image(position.task.spec.observation):
        return drawn
    planes = position.observation(seat or 0)
    planes = planes[:3] if len(planes) in (3, 4) else planes[[0, 0, 0]]
    return np.asarray(255 * np.moveaxis(planes, 0, -1).clip(0, 1), np.uint8)


def _is_image(shape: tuple[int, ...]) -> bool:
    """Whether planes of this shape are too large to be a board."""
    return len(shape) == 3 and min(shape[1:]) > 4 and shape[1] * shape[2] > MOST_BOARD_CELLS


def text(position: Position, seat: int | None) -> str:
    """The game's own words, or else the observation."""
    words = position.task.text(position.state, seat)
    if words is not None:
        return words
    seen = position.observation(seat or 0)
    lines = _planes(seen) if seen.ndim == 3 else textwrap.wrap(" ".join(_numbers(seen)), WIDTH)
    if len(lines) > MOST_LINES:
        lines = [*lines[:MOST_LINES], "..."]
    return "\n".join([f"Seat {seat or 0} observes:", *lines])


def _numbers(values: Array) -> list[str]:
    return [f"{value:.3g}" if value else "." for value in values.ravel()]


def _planes(planes: Array) -> list[str]:
    """Side by side, as many as fit."""
    cells = np.array(_numbers(planes)).reshape(planes.shape)
    cells = np.strings.rjust(cells, np.strings.str_len(cells).max())
    blocks = [[" ".join(row) for row in plane] for plane in cells]
    abreast = max(1, WIDTH // (len(blocks[0][0]) + 3))
    lines = []
    for first in range(0, len(blocks), abreast):
        lines += ["", *map(" | ".join, zip(*blocks[first : first + abreast], strict=True))]
    return lines


def result(position: Position, names: list[str]) -> str:
    """How a game ended, given what each seat is called."""
    spec = position.task.spec
    returns = position.returns
    declared = position.task.outcomes(position.state)
    if spec.seats == 1 or (declared is None and not position.task.contest):
        pairs = zip(names, returns, strict=True)
        return "Returns: " + ", ".join(f"{name} {total:.4g}" for name, total in pairs)
    by_seat = (scores(np.array([returns]), spec) if declared is None else declared)[0]
    winners = [name for name, score in zip(names, by_seat, strict=True) if score == WIN]
    if not winners:
        return "A draw"
    verb = "wins" if len(winners) == 1 and winners != ["You"] else "win"
    prize = f" {max(returns):.4g}" if declared is None and not position.task.by_wins else ""
    return f"{' and '.join(winners)} {verb}{prize}"
