"""A game's state with named fields, which its rules read and write as attributes."""

from typing import Any, cast

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError


class State(np.void):  # type: ignore[misc]
    """`State(turn=0, board=np.zeros(9, np.int8))`: each field is a number or an array of them.

    A field keeps the type and the shape of its first value. It is a numpy record, so that the same
    rules run compiled and as plain Python.
    """

    def __new__(cls, **fields: Any) -> "State":
        values = {name: np.asarray(value) for name, value in fields.items()}
        for name, value in values.items():
            if value.dtype.kind not in "biuf":
                raise SelfplayError(
                    f"the field `{name}` of a State must be a number or an array of numbers, not "
                    f"{fields[name]!r:.60}"
                )
            if value.ndim and value.dtype == np.bool_:  # numba cannot keep those in a record
                values[name] = value.astype(np.int8)
        layout = [(name, value.dtype, value.shape) for name, value in values.items()]
        state = np.zeros(1, np.dtype((cls, np.dtype(layout, align=True))))
        for name, value in values.items():
            state[name] = value
        return cast(State, state[0])

    def __getattribute__(self, name: str) -> Any:
        """Fields come first, so that they may be called `size` or `round` too."""
        if name not in _type_of(self).names:
            return super().__getattribute__(name)
        value = self[name]
        return value.item() if value.ndim == 0 else value

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def _type_of(state: State) -> Any:
    return np.void.__getattribute__(state, "dtype")


class StateLayout:
    """A task keeps each state as a row of plain numbers, which numpy moves about fastest."""

    def __init__(self, start: Any) -> None:
        self.fields: np.dtype[Any] | None = None
        if isinstance(start, State):
            self.fields = _type_of(start)
            record = np.zeros(1, self.fields)  # so that the bytes between fields are zero
            for name in _type_of(start).names:
                record[name] = start[name]
            start = record.view(np.uint8)
        if not (isinstance(start, np.ndarray) and start.ndim == 1):
            raise SelfplayError("a game's `start` must give a selfplay.State or one flat array")
        self.start: Array = start

    def for_loops(self, states: Array) -> Array:
        """[n, size] as they are, or records [n, 1] that share their memory."""
        return states if self.fields is None else states.view(self.fields)

    def one(self, row: Array) -> Any:
        """A row as the rules know it."""
        return row if self.fields is None else row.view(self.fields)[0]

    def many(self, states: Array) -> Array:
        """Rows as they are, or records [n], whose fields are read as `states["turn"]`."""
        return states if self.fields is None else states.view(self.fields)[:, 0]
