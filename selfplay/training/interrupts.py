"""Ctrl-C, `docker stop` and a closed terminal all ask a run to save and stop."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = number


class Request:
    """To stop, once a signal has come."""

    signal: int | None = None
    _since = 0.0

    def note(self, number: int, _: object) -> None:
        if self.signal == number == signal.SIGINT:  # a second Ctrl-C does not wait
            raise KeyboardInterrupt
        self.signal = number
        self._since = time.monotonic()

    @property
    def seconds(self) -> float:
        """For which it has waited."""
        return time.monotonic() - self._since if self.signal else 0.0


@contextmanager
def deferred_signals() -> Iterator[Request]:
    """A signal is only noted within this, and raised as `Interrupted` at its end.

    Another signal than Ctrl-C's is left alone if it is ignored, as under nohup, or has a handler.
    """
    request = Request()
    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in SIGNALS:
            if number == signal.SIGINT or signal.getsignal(number) == signal.SIG_DFL:
                before[number] = signal.signal(number, request.note)
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if request.signal:
        raise Interrupted(request.signal)
