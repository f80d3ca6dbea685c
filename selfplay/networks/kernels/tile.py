"""One tile of a layer's outputs, computed in vector registers.

Neither numba nor LLVM finds this loop unaided, so it is written in LLVM's own language. Only
`_byte_products` differs between instruction sets; the rest follows from the registers' size.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from selfplay.base.hardware import InstructionSet, instruction_set

PANEL = 16  # outputs whose weights are stored together
WORD = 4  # bytes: one float32 input, or four 8-bit ones
BYTE, SHORT, INTEGER, FLOAT = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()


class Shape(NamedTuple):
    rows: int
    panels: int
    words: int  # of each row's inputs, taken in one step


def tile_shape(target: InstructionSet, eight_bits: bool) -> Shape:
    """The most sums that fit in the registers, beside one step's weights and inputs."""
    panels = max(1, 2 * target.lanes // PANEL)  # an input that is loaded should serve two vectors
    vectors = panels * PANEL // target.lanes
    if eight_bits and target.byte_product == "vpmaddubsw":  # it needs room for its 16-bit sums
        return Shape(target.registers // 2 // vectors - 1, panels, words=2)
    return Shape(target.registers * 3 // 4 // vectors, panels, words=1)


class Operands(NamedTuple):
    """What a tile works on. Each array begins at the tile's first row or panel."""

    inputs: Any  # bytes of [rows, inputs]
    input_pitch: Any  # bytes from one row to the next
    weights: Any  # [panels, words, PANEL, inputs in a word]
    words: Any
    row_terms: Any  # [rows, 2]: an input means gain * stored + offset
    column_terms: Any  # [panels, 3, PANEL]: each output's weight scale, sum of weights and bias
    outputs: Any  # float32 [rows, outputs]
    output_pitch: Any  # numbers from one row to the next
    floor: Any  # 0 for a ReLU, and otherwise minus infinity
    squared: Any
    adds: Any  # to what `outputs` holds already, before the activation


class Tile:
    """Writes the code of one tile."""

    def __init__(
        self, builder: Any, target: InstructionSet, eight_bits: bool, shape: Shape, given: Operands
    ) -> None:
        self.builder = builder
        self.target = target
        self.eight_bits = eight_bits
        self.shape = shape
        self.given = given
        self.number = INTEGER if eight_bits else FLOAT
        #: For each vector of a row's sums: its panel, and its first column in that panel.
        self.vectors = [
            (panel, column)
            for panel in range(shape.panels)
            for column in range(0, PANEL, target.lanes)
        ]

    def write(self) -> None:
        zero = self._vector(self.number)(None)
        sums = [
            [cgutils.alloca_once_value(self.builder, zero) for _ in self.vectors]
            for _ in range(self.shape.rows)
        ]
        index = self.given.words.type
        steps = index(0), self.given.words, index(self.shape.words)
        with cgutils.for_range_slice(self.builder, *steps) as (word, _):
            self._accumulate(sums, word)
        for row, row_sums in enumerate(sums):
            for (panel, column), total in zip(self.vectors, row_sums, strict=True):
                self._finish(self.builder.load(total), row, panel, column)

    def _accumulate(self, sums: list[list[Any]], first_word: Any) -> None:
        builder = self.builder
        words = [builder.add(first_word, first_word.type(at)) for at in range(self.shape.words)]
        weights = [[self._weights(word, *vector) for word in words] for vector in self.vectors]
        for row, row_sums in enumerate(sums):
            inputs = [self._inputs(word, row) for word in words]
            for total, factors in zip(row_sums, weights, strict=True):
                if self.eight_bits:
                    more = self._byte_products(builder.load(total), inputs, factors)
                else:
                    more = self._multiply_add(inputs[0], factors[0], builder.load(total))
                builder.store(more, total)

    def _byte_products(self, total: Any, inputs: list[Any], weights: list[Any]) -> Any:
        """`total` plus, in each lane, the products of the inputs' and the weights' bytes."""
        lanes, builder = self.target.lanes, self.builder
        inputs = [builder.bitcast(each, ir.VectorType(BYTE, WORD * lanes)) for each in inputs]
        weights = [builder.bitcast(each, ir.VectorType(BYTE, WORD * lanes)) for each in weights]
        if self.target.byte_product == "sdot":
            return self._call("aarch64.neon.sdot.v4i32.v16i8", total.type, total, *inputs, *weights)
        if self.target.byte_product == "vpdpbusd":
            # Every version of LLVM takes the bytes as words here, but only the newest as bytes.
            words = [builder.bitcast(each, total.type) for each in (*inputs, *weights)]
            return self._call(f"x86.avx512.vpdpbusd.{32 * lanes}", total.type, total, *words)
        # Pairs of products are summed in 16 bits, and two such sums are added before they are
        # widened. `packing.py` scales the weights so that this cannot overflow.
        multiply, widen = {
            8: ("x86.avx2.pmadd.ub.sw", "x86.avx2.pmadd.wd"),
            16: ("x86.avx512.pmaddubs.w.512", "x86.avx512.pmaddw.d.512"),
        }[lanes]
        shorts = ir.VectorType(SHORT, 2 * lanes)
        pairs = [self._call(multiply, shorts, *both) for both in zip(inputs, weights, strict=True)]
        ones = shorts([1] * shorts.count)
        return builder.add(total, self._call(widen, total.type, builder.add(*pairs), ones))

    def _finish(self, total: Any, row: int, panel: int, column: int) -> None:
        """Scale one vector of sums, add the bias, apply the activation, and store it."""
        builder, given, floats = self.builder, self.given, self._vector(FLOAT)
        gain, offset = (
            self._spread(self._load(given.row_terms, FLOAT, 2 * row + term)) for term in range(2)
        )
        scale, weight_sum, bias = (
            self._load(given.column_terms, floats, (3 * panel + term) * PANEL + column)
            for term in range(3)
        )
        if self.eight_bits:
            total = builder.fmul(builder.sitofp(total, floats), scale)
        value = self._multiply_add(total, gain, self._multiply_add(offset, weight_sum, bias))

        place = self._times(given.output_pitch, row), panel * PANEL + column
        before = self._load(given.outputs, floats, *place)
        value = builder.select(given.adds, builder.fadd(before, value), value)
        floor = self._spread(given.floor)
        value = builder.select(builder.fcmp_ordered("<", value, floor), floor, value)
        value = builder.select(given.squared, builder.fmul(value, value), value)
        builder.store(value, self._address(given.outputs, floats, *place), align=1)

    def _weights(self, word: Any, panel: int, column: int) -> Any:
        in_a_word = WORD if self.eight_bits else 1
        word = self.builder.add(self._times(self.given.words, panel), word)
        place = self._times(word, PANEL * in_a_word), column * in_a_word
        return self._load(self.given.weights, self._vector(self.number), *place)

    def _inputs(self, word: Any, row: int) -> Any:
        place = self._times(self.given.input_pitch, row), self._times(word, WORD)
        return self._spread(self._load(self.given.inputs, self.number, *place))

    def _vector(self, number: Any) -> Any:
        return ir.VectorType(number, self.target.lanes)

    def _spread(self, number: Any) -> Any:
        """`number` in every lane."""
        first = self.builder.insert_element(self._vector(number.type)(None), number, INTEGER(0))
        return self.builder.shuffle_vector(first, first, self._vector(INTEGER)(None))

    def _multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._call(f"fma.v{self.target.lanes}f32", a.type, a, b, c)

    def _call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}")
        return self.builder.call(function, arguments)

    def _times(self, index: Any, factor: int) -> Any:
        return self.builder.mul(index, index.type(factor))

    def _address(self, array: Any, kind: Any, *offsets: Any) -> Any:
        for offset in offsets:
            array = cgutils.gep(self.builder, array, offset)
        return self.builder.bitcast(array, kind.as_pointer())

    def _load(self, array: Any, kind: Any, *offsets: Any) -> Any:
        return self.builder.load(self._address(array, kind, *offsets), align=1)


def raw_operands(context: Any, builder: Any, kinds: Any, operands: Any) -> list[Any]:
    """The members of a kernel's tuple, each array as the address of its first number."""
    raw = []
    for kind, value in zip(kinds, cgutils.unpack_tuple(builder, operands), strict=True):
        if isinstance(kind, types.Array):
            value = context.make_array(kind)(context, builder, value).data
        raw.append(value)
    return raw


def _tile_intrinsic(one_panel: bool) -> Any:
    """A function for kernels, which takes a tuple of the `Operands`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds = signature.args[0]
        given = raw_operands(context, builder, kinds, arguments[0])
        target = instruction_set()
        assert target is not None
        eight_bits = Operands(*kinds).weights.dtype == types.int8
        shape = tile_shape(target, eight_bits)
        if one_panel:
            shape = shape._replace(panels=1)
        Tile(builder, target, eight_bits, shape, Operands(*given)).write()

    def typed(_: Any, operands: Any) -> Any:
        return types.void(operands), generate

    return intrinsic(typed)


whole_tile = _tile_intrinsic(one_panel=False)
narrow_tile = _tile_intrinsic(one_panel=True)


@intrinsic  # type: ignore[untyped-decorator]
def use_widest_vectors(_: Any) -> Any:
    """LLVM holds the calling function's loops to 256 bits unless it is told otherwise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate
