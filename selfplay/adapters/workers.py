"""Hosts in worker processes."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import cloudpickle

from selfplay.adapters.host import Host, blaming
from selfplay.base.children import Child
from selfplay.base.errors import EnvironmentFailure, SelfplayError

CLOSING_SECONDS = 3


def pack(host: Host) -> bytes:
    """A host without its games. Lambdas, closures and a script's classes go by value."""
    return bytes(cloudpickle.dumps((host.name, host.make, host.coding, host.spec)))


def unpack(packed: bytes) -> Host:
    return Host(*cloudpickle.loads(packed))


class Worker(Child):
    """Takes the arguments of `Host.call` as a message, and answers with its result."""

    def __init__(self, name: str, packed: bytes) -> None:
        super().__init__(partial(_respond, name, packed))
        self.name = name
        self.stop = weakref.finalize(self, partial(_close_and_stop, self.pipe, self.stop))

    def send(self, message: Any) -> None:
        with self._reporting_death():
            super().send(message)

    def receive(self) -> Any:
        with self._reporting_death():
            answer = super().receive()
        if isinstance(answer, SelfplayError):
            raise answer
        return answer

    @contextmanager
    def _reporting_death(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            raise EnvironmentFailure(
                f"a worker that was stepping {self.name} died {self.cause_of_death()}; any "
                "traceback is above. With game.workers=0 it runs in this process, where a debugger "
                "can follow it"
            ) from None


def _close_and_stop(pipe: Any, stop: Callable[[], object]) -> None:
    """Give a worker a moment to close its environments. It may be dead, or stuck in one."""
    with suppress(OSError, EOFError):
        while pipe.poll():  # an answer that an error left unread
            pipe.recv_bytes()
        pipe.send_bytes(cloudpickle.dumps([[], "close"]))
        pipe.poll(CLOSING_SECONDS)
    stop()


def _respond(name: str, packed: bytes, message: Any) -> Any:
    try:
        return _host(name, packed).call(*message)
    except SelfplayError as error:
        return error


@cache
def _host(name: str, packed: bytes) -> Host:
    with blaming(name, lambda: "as a worker loaded it"):
        return unpack(packed)
