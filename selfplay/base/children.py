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

import multiprocess

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}


class Child:
    """Answers each message that is sent down `pipe` with `respond(message)`."""

    def __init__(self, respond: Callable[[Any], Any]) -> None:
        context = multiprocess.get_context("spawn")  # a fork can hang once torch has threads
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(respond, theirs), daemon=True)
        with _for_a_child():
            self.process.start()
        theirs.close()
        self.stop = weakref.finalize(self, _stop, self.process)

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
    main, environment = sys.modules["__main__"], dict(os.environ)
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ.update(ONE_THREAD)
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        os.environ.clear()
        os.environ.update(environment)


def _serve(respond: Callable[[Any], Any], pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process, which saves
    faulthandler.enable()
    multiprocess.current_process().daemon = False  # so that it may have children of its own
    threading.Thread(target=_outlive_no_parent, daemon=True).start()
    while True:
        try:
            message = pipe.recv()
        except EOFError:
            return
        pipe.send(respond(message))


def _outlive_no_parent() -> None:
    multiprocess.parent_process().join()
    os._exit(1)
