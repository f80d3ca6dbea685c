"""A compiled game's rules as a table of function pointers, and the calls through it.

A kernel that takes the table is compiled and cached once, and then serves every game. The table
points at the loops that the task already has, so a game compiles nothing more for it. The calls
follow numba's own convention, so an exception in the rules passes through the kernel to the user.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from selfplay.rules.spec import Spec

_INTEGERS = types.int64[::1]
_FLOATS = types.float32[:, ::1]
_BYTES = types.uint8[:, ::1]

#: What each loop of `loops.py` takes after the states.
_ARGUMENTS = {
    "observe_all": (_INTEGERS, _FLOATS, types.boolean[:, ::1]),
    "apply_all": (types.int64[:, ::1], _FLOATS, _INTEGERS),
    "chance_all": (_FLOATS,),
    "playout_all": (types.int64, types.int64, types.int64, types.uint64, _FLOATS),
}


class RuleTable(NamedTuple):
    """The address of each loop, and the sizes of the arrays that the loops fill."""

    observe_all: int
    apply_all: int
    chance_all: int  # 0 in a game without chance
    playout_all: int
    itemsize: int  # of a number in the state
    inputs: int
    actions: int
    chance_outcomes: int
    seats: int

    @staticmethod
    def of(loops: Mapping[str, Any], state_type: np.dtype[Any], spec: Spec) -> "RuleTable":
        def address(name: str) -> int:
            signature = (from_dtype(state_type)[:, ::1], *_ARGUMENTS[name])
            compiled = loops[name].get_compile_result(types.none(*signature))
            return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))

        return RuleTable(
            observe_all=address("observe_all"),
            apply_all=address("apply_all"),
            chance_all=address("chance_all") if spec.chance_outcomes else 0,
            playout_all=address("playout_all"),
            itemsize=state_type.itemsize,
            inputs=int(spec.inputs),
            actions=int(spec.actions),
            chance_outcomes=int(spec.chance_outcomes),
            seats=int(spec.seats),
        )


def _caller(loop: str) -> Callable[[RuleTable, Any, tuple[Any, ...]], None]:
    """For kernels: `call(table, states, (other, arguments))`, with states as uint8 [n, bytes]."""
    others = _ARGUMENTS[loop]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table, states, arguments = values
        address = builder.extract_value(table, RuleTable._fields.index(loop))
        itemsize = builder.extract_value(table, RuleTable._fields.index("itemsize"))
        states = _in_items_of(context, builder, states, itemsize)

        convention = context.call_conv
        kinds = (_BYTES, *others)
        pointer_type = convention.get_function_type(types.none, kinds).as_pointer()
        function = builder.inttoptr(address, pointer_type)
        passed = [states, *cgutils.unpack_tuple(builder, arguments)]
        status, _ = convention.call_function(builder, function, types.none, kinds, passed)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    def call(typing_context: Any, table: Any, states: Any, arguments: Any) -> Any:
        return types.none(table, _BYTES, types.BaseTuple.from_types(others)), generate

    return intrinsic(call)  # type: ignore[no-any-return]


def _in_items_of(context: Any, builder: Any, states: Any, itemsize: Any) -> Any:
    """`states.view(the game's own type)`. Arrays of all types are passed in the same way."""
    array = context.make_array(_BYTES)(context, builder, states)
    rows, row_bytes = cgutils.unpack_tuple(builder, array.shape)
    array.shape = cgutils.pack_array(builder, [rows, builder.sdiv(row_bytes, itemsize)])
    array.strides = cgutils.pack_array(builder, [row_bytes, itemsize])
    array.nitems = builder.sdiv(array.nitems, itemsize)
    array.itemsize = itemsize
    return array._getvalue()


observe_all = _caller("observe_all")
apply_all = _caller("apply_all")
chance_all = _caller("chance_all")
playout_all = _caller("playout_all")
