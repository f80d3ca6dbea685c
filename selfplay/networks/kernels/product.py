"""A small float32 matrix product for kernels, on matrices that lie anywhere in flat arrays."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from selfplay.base.arrays import Array, kernel
from selfplay.networks.kernels.tile import FLOAT, INTEGER, PANEL, raw_operands, use_widest_vectors

ROWS = 6  # whose sums, a panel wide, fit in the registers of every instruction set
VECTOR = ir.VectorType(FLOAT, PANEL)  # LLVM splits it into as many registers as it takes


class Matrix(NamedTuple):
    numbers: Array  # from the first entry on
    pitch: int  # from one row to the next
    step: int = 1  # from one column to the next; only a left factor may have another


@kernel
def multiply(
    left: Matrix, right: Matrix, out: Matrix, shape: tuple[int, int, int], adds: bool
) -> None:
    """`out` = `left` @ `right`, or += if it `adds`.

    `shape` is the rows, the terms of each sum, and the columns, which come in whole panels.
    """
    use_widest_vectors()
    rows, terms, columns = shape
    for row in range(0, rows, ROWS):
        factors = left.numbers[row * left.pitch :], left.pitch, left.step
        result = out.numbers[row * out.pitch :], out.pitch
        operands = (*factors, right.numbers, right.pitch, *result, terms, columns, adds)
        remaining = rows - row
        if remaining >= ROWS:
            _six_rows(operands)
        elif remaining == 5:
            _five_rows(operands)
        elif remaining == 4:
            _four_rows(operands)
        elif remaining == 3:
            _three_rows(operands)
        elif remaining == 2:
            _two_rows(operands)
        else:
            _one_row(operands)


def _write_rows(builder: Any, rows: int, operands: list[Any]) -> None:
    """The code for so many rows of the product, a panel at a time."""
    left, left_pitch, left_step, right, right_pitch, out, out_pitch, terms, columns, adds = operands
    index = terms.type
    signature = ir.FunctionType(VECTOR, [VECTOR] * 3)
    fma = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{PANEL}f32")

    def entry(matrix: Any, pitch: Any, row: Any, column: Any) -> Any:
        return cgutils.gep(builder, matrix, builder.add(builder.mul(row, pitch), column))

    def panel(*place: Any) -> Any:
        return builder.bitcast(entry(*place), VECTOR.as_pointer())

    def in_every_lane(number: Any) -> Any:
        first = builder.insert_element(VECTOR(None), number, INTEGER(0))
        return builder.shuffle_vector(first, first, ir.VectorType(INTEGER, PANEL)(None))

    with cgutils.for_range_slice(builder, index(0), columns, index(PANEL)) as (column, _):
        places = [panel(out, out_pitch, index(row), column) for row in range(rows)]
        sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in places]
        with builder.if_then(adds):
            for total, place in zip(sums, places, strict=True):
                builder.store(builder.load(place, align=1), total)
        with cgutils.for_range(builder, terms) as term:
            vector = builder.load(panel(right, right_pitch, term.index, column), align=1)
            along = builder.mul(term.index, left_step)
            for row, total in enumerate(sums):
                factor = in_every_lane(builder.load(entry(left, left_pitch, index(row), along)))
                builder.store(builder.call(fma, [factor, vector, builder.load(total)]), total)
        for total, place in zip(sums, places, strict=True):
            builder.store(builder.load(total), place, align=1)


def _rows_intrinsic(rows: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _write_rows(builder, rows, raw_operands(context, builder, signature.args[0], arguments[0]))

    def typed(_: Any, operands: Any) -> Any:
        return types.void(operands), generate

    return intrinsic(typed)


_one_row, _two_rows, _three_rows = map(_rows_intrinsic, (1, 2, 3))
_four_rows, _five_rows, _six_rows = map(_rows_intrinsic, (4, 5, 6))
