"""A 3x3 convolution and its gradients, by Winograd's method (Lavin and Gray, 2016).

The board is cut into square tiles. The surroundings of each are turned into values at a few
points, where the convolution is one product of channels by channels for each point, and the results
are turned back. That takes a third of the multiplications.

Boards are [samples, rows, columns, channels]. A block of samples is worked on together, in the
cache: on a canvas [rows, columns, BLOCK, channels] that has a border, and as points [side, side,
tiles, BLOCK, channels]. There the channels are padded to whole panels.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from selfplay.base.arrays import Array, calling, copy, kernel, part, step
from selfplay.networks.kernels.forward import aligned_floats
from selfplay.networks.kernels.product import Matrix, multiply

BLOCK = 4
POINTS = (0, 1, -1, 2, -0.5)  # at which polynomials are evaluated; small ones round least
TILE_SIDES = (2, 3, 4)


class Plan(NamedTuple):
    """How a board is cut up. Each matrix turns one dimension of a tile into `side` points."""

    tile: int  # cells along a tile
    side: int
    down: int  # tiles
    across: int
    inputs: Array  # [side, side]: from the tile with its surroundings
    outputs: Array  # [side, tile]; the transpose turns the points back
    weights: Array  # [side * side, 9]: both dimensions of a 3x3 filter at once


@cache
def plan_for(rows: int, columns: int) -> Plan:
    """The one with the fewest products."""

    def products(tile: int) -> int:
        return math.ceil(rows / tile) * math.ceil(columns / tile) * (tile + 2) ** 2

    tile = min(TILE_SIDES, key=products)
    side = tile + 2

    def evaluation(coefficients: int) -> Array:
        """[side, coefficients]. The last point is infinity, where only the highest power counts."""
        powers = np.vander(POINTS[: side - 1], coefficients, increasing=True)
        return np.vstack([powers, np.eye(coefficients)[-1]])

    interpolation = np.linalg.inv(evaluation(side))
    matrices = interpolation.T, evaluation(tile), np.kron(evaluation(3), evaluation(3))
    tiles = math.ceil(rows / tile), math.ceil(columns / tile)
    return Plan(tile, side, *tiles, *(np.ascontiguousarray(each, np.float32) for each in matrices))


class Room(NamedTuple):
    """Where a block of samples is worked on."""

    canvas: Array
    strip: Array  # [side, columns, BLOCK, channels]: a row of tiles, turned in one dimension
    points: Array
    channels: int


@kernel
@calling(multiply, aligned_floats)
def convolve(plan: Plan, boards: Array, weights: Array, bias: Array, out: Array) -> None:
    """`out` becomes the ReLU of what it holds, plus the convolution and `bias` [samples, outputs].

    `weights` are at the points: [points, inputs, outputs], padded to whole panels.
    """
    seen, made = _room(plan, weights.shape[1]), _room(plan, weights.shape[2])
    for start in range(0, len(boards), BLOCK):
        block = slice(start, start + BLOCK)
        _paint(plan, boards[block], seen, 1)
        _to_points(plan, plan.inputs, seen)
        _mix_channels(plan, seen, weights, made)
        _from_points(plan, plan.outputs, made)
        _activate(plan, made, bias[block], out[block])


@kernel
@calling(multiply, aligned_floats)
def gradients(
    plan: Plan, boards: Array, transposed: Array, of_sums: Array, of_boards: Array
) -> Array:
    """From the gradient `of_sums`, ahead of the ReLU, to that of the weights at the points.

    `transposed` is those weights as [points, outputs, inputs]. The gradient `of_boards` is written
    too, unless that array is empty.
    """
    points, outputs, inputs = transposed.shape
    seen, made = _room(plan, inputs), _room(plan, outputs)
    of_weights = np.zeros((points, inputs, outputs), np.float32)
    for start in range(0, len(boards), BLOCK):
        block = slice(start, start + BLOCK)
        _paint(plan, boards[block], seen, 1)
        _to_points(plan, plan.inputs, seen)
        _paint(plan, of_sums[block], made, 0)
        _to_points(plan, plan.outputs, made)
        _correlate(plan, seen, made, of_weights)
        if len(of_boards):
            _mix_channels(plan, made, transposed, seen)
            _from_points(plan, plan.inputs, seen)
            _read(plan, seen, of_boards[block])
    return of_weights


@kernel
def behind_relu(out: Array, of_out: Array, of_sums: Array, of_bias: Array) -> None:
    """From the gradient `of_out`, write that of the sums ahead of the ReLU, and add the bias's."""
    for sample, row, column in np.ndindex(out.shape[:3]):
        for channel in range(out.shape[3]):
            place = sample, row, column, channel
            gradient = of_out[place] * np.float32(out[place] > 0)
            of_sums[place] = gradient
            of_bias[sample, channel] += gradient


@part
def _room(plan: Plan, channels: int) -> Room:
    line = (plan.across * plan.tile + 2) * BLOCK * channels
    canvas = aligned_floats((plan.down * plan.tile + 2) * line)
    points = aligned_floats(plan.side**2 * plan.down * plan.across * BLOCK * channels)
    return Room(canvas, aligned_floats(plan.side * line), points, channels)


@step
def _cell(plan: Plan, room: Room, row: int, column: int, sample: int) -> int:
    """Where on the canvas a sample's channels at one cell begin."""
    cell = row * (plan.across * plan.tile + 2) + column
    return (cell * BLOCK + sample) * room.channels


@step
def _clear(numbers: Array) -> None:
    for at in range(len(numbers)):
        numbers[at] = 0


@step
def _paint(plan: Plan, boards: Array, room: Room, border: int) -> None:
    _clear(room.canvas)
    for sample, row, column in np.ndindex(boards.shape[:3]):
        first = _cell(plan, room, row + border, column + border, sample)
        copy(boards[sample, row, column], room.canvas[first:])


@step
def _read(plan: Plan, room: Room, boards: Array) -> None:
    for sample, row, column in np.ndindex(boards.shape[:3]):
        first = _cell(plan, room, row + 1, column + 1, sample)
        copy(room.canvas[first : first + boards.shape[3]], boards[sample, row, column])


@step
def _activate(plan: Plan, room: Room, bias: Array, out: Array) -> None:
    for sample, row, column in np.ndindex(out.shape[:3]):
        sums = room.canvas[_cell(plan, room, row, column, sample) :]
        for channel in range(out.shape[3]):
            total = out[sample, row, column, channel] + sums[channel] + bias[sample, channel]
            out[sample, row, column, channel] = np.float32(0) if total < 0 else total


@part
def _to_points(plan: Plan, turn: Array, room: Room) -> None:
    """Apply `turn` [side, cells] down the columns of each tile, and then along its rows."""
    side, cells = turn.shape
    left = Matrix(turn.ravel(), cells, 1)
    cell = BLOCK * room.channels
    line = (plan.across * plan.tile + 2) * cell
    point = plan.down * plan.across * cell
    for down in range(plan.down):
        lines = Matrix(room.canvas[down * plan.tile * line :], line, 1)
        multiply(left, lines, Matrix(room.strip, line, 1), (side, cells, line), False)
        for row, across in np.ndindex(side, plan.across):
            strip = Matrix(room.strip[row * line + across * plan.tile * cell :], cell, 1)
            first = row * side * point + (down * plan.across + across) * cell
            multiply(left, strip, Matrix(room.points[first:], point, 1), (side, cells, cell), False)


@part
def _from_points(plan: Plan, turn: Array, room: Room) -> None:
    """The transpose of `_to_points`. Where the tiles overlap, their values add up."""
    side, cells = turn.shape
    left = Matrix(turn.ravel(), 1, cells)
    cell = BLOCK * room.channels
    line = (plan.across * plan.tile + 2) * cell
    point = plan.down * plan.across * cell
    _clear(room.canvas)
    for down in range(plan.down):
        _clear(room.strip)
        for row, across in np.ndindex(side, plan.across):
            strip = Matrix(room.strip[row * line + across * plan.tile * cell :], cell, 1)
            first = row * side * point + (down * plan.across + across) * cell
            multiply(left, Matrix(room.points[first:], point, 1), strip, (cells, side, cell), True)
        lines = Matrix(room.canvas[down * plan.tile * line :], line, 1)
        multiply(left, Matrix(room.strip, line, 1), lines, (cells, side, line), True)


@part
def _mix_channels(plan: Plan, source: Room, weights: Array, target: Room) -> None:
    """At each point, `target` = `source` @ `weights`."""
    rows = plan.down * plan.across * BLOCK
    points, inputs, outputs = weights.shape
    for point in range(points):
        left = Matrix(source.points[point * rows * inputs :], inputs, 1)
        right = Matrix(weights[point].ravel(), outputs, 1)
        out = Matrix(target.points[point * rows * outputs :], outputs, 1)
        multiply(left, right, out, (rows, inputs, outputs), False)


@part
def _correlate(plan: Plan, seen: Room, made: Room, totals: Array) -> None:
    """At each point, `totals` += the transpose of `seen` @ `made`."""
    rows = plan.down * plan.across * BLOCK
    points, inputs, outputs = totals.shape
    for point in range(points):
        left = Matrix(seen.points[point * rows * inputs :], 1, inputs)
        right = Matrix(made.points[point * rows * outputs :], outputs, 1)
        out = Matrix(totals[point].ravel(), outputs, 1)
        multiply(left, right, out, (inputs, rows, outputs), True)
