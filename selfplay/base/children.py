"""Child processes that end when their parent does, however it ends."""

import faulthandler
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import cloudpickle
import multiprocess

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}


class Child:
    """A process that answers each message with `respond(message)`.

    Everything travels by cloudpickle, which can send lambdas and a script's own classes.
    """

    def __init__(self, respond: Callable[[Any], Any]) -> None:
        context = multiprocess.get_context("spawn")  # a fork can hang once torch has threads
        self.pipe, theirs = context.Pipe()
        arguments = (cloudpickle.dumps(respond), theirs)
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        with _for_a_child():
            self.process.start()
        theirs.close()
        self.stop: Callable[[], object] = weakref.finalize(self, _stop, self.process)

    def send(self, message: Any) -> None:
        self.pipe.send_bytes(cloudpickle.dumps(message))

    def receive(self) -> Any:
        return cloudpickle.loads(self.pipe.recv_bytes())

    def cause_of_death(self) -> str:
        self.process.join(5)
        code = self.process.exitcode
        return f"by signal {-code}" if code and code < 0 else f"with exit status {code}"


def _stop(process: Any) -> None:
    process.kill()
    process.join()


@contextmanager
def _for_a_child() -> Iterator[None]:
    """A child started here has one thread, and does not run the user's script again."""
    main = sys.modules["__main__"]
    environment = dict(os.environ)
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ.update(ONE_THREAD)
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        os.environ.clear()
        os.environ.update(environment)


def _serve(pickled_respond: bytes, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process, which saves
    faulthandler.enable()
    multiprocess.current_process().daemon = False  # so that it may have children of its own
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    respond = cloudpickle.loads(pickled_respond)
    while True:
        try:
            message = cloudpickle.loads(pipe.recv_bytes())
        except EOFError:
            return
        pipe.send_bytes(cloudpickle.dumps(respond(message)))


def _exit_with_parent() -> None:
    multiprocess.parent_process().join()
    os._exit(1)
