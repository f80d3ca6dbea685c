"""Hosts in worker processes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from typing import Any

import dill

from selfplay.adapters.host import Host, blaming
from selfplay.base.children import Child
from selfplay.base.errors import EnvironmentFailure, SelfplayError


def pack(host: Host) -> bytes:
    """For a worker to build its own. Lambdas, closures and a script's classes go by value."""
    _Pickler(file := BytesIO(), recurse=True).dump((host.name, host.make, host.coding, host.spec))
    return file.getvalue()


class _Pickler(dill.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # dill rebuilds a class from its `__orig_bases__`, even inherited ones. Since `Env` is
        # generic, a script's subclass would arrive without its parent.
        by_value = isinstance(thing, type) and (
            thing.__module__ == "__main__" or "<" in thing.__qualname__
        )
        if by_value and hasattr(thing, "__orig_bases__"):
            thing.__orig_bases__ = vars(thing).get("__orig_bases__", thing.__bases__)
        return NotImplemented


class Worker(Child):
    def __init__(self, name: str, packed: bytes) -> None:
        super().__init__(partial(_respond, name, packed))
        self.name = name

    def send(self, request: Sequence[Any]) -> None:
        with self._alive():
            self.pipe.send(request)

    def receive(self) -> Any:
        with self._alive():
            answer = self.pipe.recv()
        if isinstance(answer, SelfplayError):
            raise answer
        return answer

    @contextmanager
    def _alive(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            raise EnvironmentFailure(
                f"a worker that was stepping {self.name} died {self.cause_of_death()}; any "
                "traceback is above. With game.workers=0 it runs in this process, where a debugger "
                "can follow it"
            ) from None


def _respond(name: str, packed: bytes, request: Sequence[Any]) -> Any:
    try:
        return _host(name, packed).call(*request)
    except SelfplayError as error:
        return error


@cache
def _host(name: str, packed: bytes) -> Host:
    with blaming(name, lambda: "as a worker loaded it"):
        return Host(*dill.loads(packed))
