"""The time that counts against a run's budget."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class Clock:
    """Seconds on from `start`, less numba's compiling, which a machine pays for only once."""

    def __init__(self, start: float) -> None:
        self._origin = time.perf_counter() - start
        self._compiler = event.TimingListener()

    def seconds(self) -> float:
        compiling: float = self._compiler.duration if self._compiler.done else 0.0
        return time.perf_counter() - self._origin - compiling

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self._compiler):
            yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self._origin += time.perf_counter() - began
