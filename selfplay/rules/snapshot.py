"""A frozen copy of a game's rules and of all that they can read, with a digest of it.

numba builds the values that a function reads into its machine code, and its cache notices no
change to them. So only the copy is compiled, under a name that carries the digest. What the copy
lacks cannot be read, and what cannot be copied turns the cache off.
"""

import dis
import hashlib
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, EnumType
from itertools import pairwise
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import builtin_registry
from numba.extending import is_jitted, register_jitable

from selfplay.base.settings import Settings

INLINED_DEPTH = 2  # of the helpers below a function that is always inlined
CONSTANTS = (int, float, complex, str, bytes, np.generic, np.dtype, slice, type(None), type(...))
#: numba has its own versions of their functions.
LIBRARIES = {"numpy", "numba", "builtins", "math", "cmath", "random", "operator", "_operator"}
LIBRARIES |= {"heapq", "_heapq", "functools", "_functools"}


class Snapshot:
    def __init__(
        self, rules: Mapping[str, Callable[..., Any]], check_bounds: bool, state_type: Any = None
    ) -> None:
        self.is_complete = True  # whether the digest covers all that the rules can read
        self._check_bounds = check_bounds
        self._hash = hashlib.sha256(repr((check_bounds, state_type)).encode())
        self._stand_ins: dict[int, ModuleType] = {}  # for `self`, by the id of the game
        self._copies: dict[Any, Any] = {}  # of functions and modules, which may refer to each other
        self._functions: list[FunctionType] = []
        self._plain: list[FunctionType] = []  # those that the user did not compile
        self.rules = {name: self._copy(rule, ()) for name, rule in rules.items()}
        self.digest = self._hash.hexdigest()[:16]

    def admit(self) -> None:
        """Let compiled code call the copied functions."""
        for function in self._plain:
            # Inlining makes small rules fast, but copies a deep tree of helpers over and over.
            is_small = not _calls_deeper_than(function, INLINED_DEPTH)
            options = {"error_model": "numpy", "boundscheck": self._check_bounds}
            register_jitable(forceinline=is_small, **options)(function)
        for function in self._functions:  # or the linker could take another version for this one
            function.__qualname__ += f"_{self.digest}"

    def _note(self, *parts: Any) -> None:
        self._hash.update(repr(parts).encode())

    def _copy(self, value: Any, names: tuple[str, ...]) -> Any:
        """`names` are those in the code that reads `value`, and so the attributes it may take."""
        if isinstance(value, Enum | EnumType):
            kind = value if isinstance(value, EnumType) else type(value)
            self._note(value, kind.__members__)
        elif isinstance(value, CONSTANTS):
            self._note(type(value), value)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._note(value.dtype, value.shape, value.strides)
            self._hash.update(value.tobytes())
            return value.copy("K")
        elif isinstance(value, tuple):
            self._note(len(value), getattr(value, "_fields", None))
            return tuple.__new__(type(value), [self._copy(item, names) for item in value])
        elif isinstance(value, type) and issubclass(value, tuple | BaseException):
            self._note(value, getattr(value, "_fields", 0), getattr(value, "_field_defaults", 0))
        elif isinstance(value, Settings):
            return self._stand_in(value)
        elif isinstance(value, MethodType) and isinstance(value.__self__, Settings):
            return self._method(value)
        elif _is_from_a_library(value):
            self._note(getattr(value, "__module__", None), getattr(value, "__name__", str(value)))
        elif isinstance(value, ModuleType):
            return self._module(value, names)
        elif _can_be_compiled_again(value):
            return self._function(value)
        else:
            self.is_complete = False
        return value

    def _stand_in(self, game: Settings) -> ModuleType:
        """Compiled code takes a module's attributes for constants, so one serves as `self`."""
        if id(game) not in self._stand_ins:
            self._stand_ins[id(game)] = ModuleType(type(game).__name__)
            for name, value in game:  # `self` may be passed on to a helper that reads any of them
                if isinstance(value, (*CONSTANTS, Enum, tuple, list)):
                    self._provide(game, name)
        return self._stand_ins[id(game)]

    def _provide(self, game: Settings, name: str) -> None:
        stand_in = self._stand_in(game)
        value = getattr(game, name, None)
        if name not in vars(stand_in) and hasattr(game, name):
            setattr(stand_in, name, None)  # methods may call each other
            self._note(name)
            names = tuple(vars(value)) if isinstance(value, ModuleType) else ()
            public = tuple(name for name in names if not name.startswith("_"))
            copy = self._copy(tuple(value) if type(value) is list else value, public)
            setattr(stand_in, name, copy)

    def _method(self, method: Any) -> Any:
        game = method.__self__
        function = method.__func__
        for name in _read_from_self(function.__code__):
            self._provide(game, name)

        def bound(*arguments: Any) -> Any:
            return function(game, *arguments)

        return self._function(bound)

    def _module(self, module: ModuleType, names: tuple[str, ...]) -> Any:
        """With all its constants, since it may be passed on to a helper that reads others."""
        if (module, names) not in self._copies:
            copy = self._copies[module, names] = ModuleType(module.__name__)
            named = {name: getattr(module, name) for name in names if hasattr(module, name)}
            for name, value in sorted((vars(module) | named).items()):  # some load lazily
                is_constant = isinstance(value, (*CONSTANTS, np.ndarray, tuple))
                if name in names or (is_constant and not name.startswith("__")):
                    self._note(name)
                    setattr(copy, name, self._copy(value, names))
        return self._copies[module, names]

    def _function(self, original: Any) -> Any:
        if original in self._copies:
            self._note(list(self._copies).index(original))
            return self._copies[original]
        source = original.py_func if is_jitted(original) else original
        code = source.__code__
        # numba imports a function's module to load it from the cache, and a user's may not import.
        scope = {"__name__": __name__, "__builtins__": source.__builtins__}
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(code, scope, closure=cells)
        copy.__qualname__ += f"_{len(self._functions)}"  # two modules may use one name
        self._functions.append(copy)
        if is_jitted(original):
            self._note(original.targetoptions, original.locals)
            self._copies[original] = numba.jit(locals=original.locals, **original.targetoptions)(
                copy
            )
        else:
            self._copies[original] = copy
            self._plain.append(copy)

        blocks = list(_blocks(code))
        names = tuple(name for block in blocks for name in block.co_names)
        for block in blocks:
            constants = [value for value in block.co_consts if not isinstance(value, CodeType)]
            self._note(block.co_code, block.co_exceptiontable, block.co_names, constants)
            self._note(block.co_varnames, block.co_argcount)
            for step in dis.get_instructions(block):
                if step.opname == "LOAD_GLOBAL" and step.argval in source.__globals__:
                    self._note(step.argval)
                    if step.argval not in scope:
                        scope[step.argval] = self._copy(source.__globals__[step.argval], names)
        for cell, filled in zip(cells, source.__closure__ or (), strict=True):
            cell.cell_contents = self._copy(filled.cell_contents, names)
        copy.__defaults__ = self._copy(source.__defaults__, names)
        keywords = source.__kwdefaults__ or {}
        copy.__kwdefaults__ = {name: self._copy(value, names) for name, value in keywords.items()}
        return self._copies[original]


def _blocks(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _read_from_self(code: CodeType) -> Iterator[str]:
    """The attributes that a method takes from its first parameter."""
    for block in _blocks(code):
        for load, read in pairwise(dis.get_instructions(block)):
            # Newer Pythons load two variables in one step.
            variable = load.argval[-1:] if isinstance(load.argval, tuple) else (load.argval,)
            if read.opname in ("LOAD_ATTR", "LOAD_METHOD") and variable == code.co_varnames[:1]:
                yield read.argval


def _is_from_a_library(value: Any) -> bool:
    """Whether it is one of a library's own modules, functions or types, and not of its making."""
    if isinstance(value, numba.types.Type):
        return True
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if isinstance(value, np.ufunc):
        home = "numpy"
    if str(home).partition(".")[0] not in LIBRARIES:
        return False
    return hasattr(value, "__name__")


def _can_be_compiled_again(value: Any) -> bool:
    """Not a function whose types were fixed by hand, nor one that stands for an `overload`."""
    if is_jitted(value):
        return bool(value._can_compile)
    if not isinstance(value, FunctionType):
        return False
    kinds = [kind for function, kind in builtin_registry.globals if function is value]
    makers = [getattr(each, "_overload_func", None) for kind in kinds for each in kind.templates]
    return all(_is_from_a_library(maker) for maker in makers)


def _calls_deeper_than(function: FunctionType, depth: int) -> bool:
    helpers = [value for value in function.__globals__.values() if isinstance(value, FunctionType)]
    own = [helper for helper in helpers if not _is_from_a_library(helper)]
    return any(depth == 0 or _calls_deeper_than(helper, depth - 1) for helper in own)
