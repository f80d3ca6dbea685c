"""Hosts in worker processes, which end when the main process does, however it ends."""

import faulthandler
import os
import signal
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from types import ModuleType
from typing import Any

import dill
import multiprocess

from selfplay.adapters.host import Host, blaming
from selfplay.errors import EnvironmentFailure, SelfplayError

THREAD_COUNTS = ("OMP", "MKL", "OPENBLAS", "NUMBA")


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


class Worker:
    def __init__(self, name: str, packed: bytes) -> None:
        context = multiprocess.get_context("spawn")  # a fork can hang once torch has threads
        self.name, (self.pipe, theirs) = name, context.Pipe()
        self.process = context.Process(target=_serve, args=(name, packed, theirs), daemon=True)
        with _for_a_child():
            self.process.start()
        theirs.close()
        self.stop = weakref.finalize(self, _stop, self.process)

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
            self.process.join(5)
            code = self.process.exitcode
            how = f"by signal {-code}" if code and code < 0 else f"with exit status {code}"
            raise EnvironmentFailure(
                f"a worker that was stepping {self.name} died {how}; any traceback is above. "
                "With game.workers=0 it runs in this process, where a debugger can follow it"
            ) from None


def _stop(process: Any) -> None:
    process.kill()
    process.join()


@contextmanager
def _for_a_child() -> Iterator[None]:
    """A child started here has one thread, and does not run the user's script again."""
    main, environment = sys.modules["__main__"], dict(os.environ)
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in THREAD_COUNTS})
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        os.environ.clear()
        os.environ.update(environment)


def _serve(name: str, packed: bytes, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process, which saves
    faulthandler.enable()
    threading.Thread(target=_outlive_no_parent, daemon=True).start()
    host = None
    while True:
        try:
            request = pipe.recv()
        except EOFError:
            return
        try:
            with blaming(name, lambda: "as a worker loaded it"):
                host = host or Host(*dill.loads(packed))
            answer = host.call(*request)
        except SelfplayError as error:
            answer = error
        pipe.send(answer)


def _outlive_no_parent() -> None:
    multiprocess.parent_process().join()
    os._exit(1)
