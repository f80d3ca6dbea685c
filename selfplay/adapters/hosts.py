"""Where an outside environment's games are stepped: in this process, or in workers.

Handle h lives in host h % count. Host 0 is this process, and the others are workers.
"""

import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from selfplay.adapters.host import Host
from selfplay.adapters.workers import Worker, pack
from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.base.hardware import usable_cores
from selfplay.base.messages import say

MOST_DEFAULT_WORKERS = 8
PATIENCE = 10  # seconds of stepping, after which a second or two for starting workers is little
TRIAL = 3  # seconds of stepping with workers, after which they are judged
SLOW = 1e-3  # seconds a call, for a whole batch, from which workers may repay their messages
SENDING = 20e-9  # and for each number that is observed


@dataclass
class _Timing:
    seconds: float = 0.0
    calls: int = 0
    rows: int = 0  # games, summed over the calls

    @property
    def pace(self) -> float:
        return self.seconds / max(1, self.rows)


class Hosts:
    """With `workers` of None, they join this process only once the games have proved slow.

    They leave again if that turns out to be no faster.
    """

    def __init__(self, own: Host, workers: int | None) -> None:
        self.own = own
        self.asked_for = workers
        cores = min(usable_cores(), MOST_DEFAULT_WORKERS)
        self.count = cores if workers is None else 1 + workers
        self._may_share = workers is None and cores > 1
        self._homes = np.arange(1, self.count) if workers else np.array([0])  # of new games
        self._workers: list[Worker] = []  # each is started when it is first needed
        self._timing = _Timing()
        self._pace_alone: float | None = None  # while workers are on trial
        self._released: list[list[int]] = [[] for _ in range(self.count)]
        weakref.finalize(self, own.close)

    def homes(self, games: int) -> Array:
        """The hosts for so many new games."""
        timing = self._timing
        if self._may_share and timing.seconds > PATIENCE and games > 1:
            self._share_if_slow()
        elif self._pace_alone is not None and timing.seconds > TRIAL:
            if timing.pace > self._pace_alone:
                self._homes = np.array([0])
                say(f"Workers did not speed {self.own.name} up, so this process steps it alone.")
            self._pace_alone = None
        return self._homes[np.arange(games) % len(self._homes)]

    def _share_if_slow(self) -> None:
        own = self.own
        timing = self._timing
        if timing.seconds < SLOW * timing.calls + SENDING * own.spec.inputs * own.steps:
            return
        self._may_share = False
        slowness = f"A step of {own.name} takes {1000 * timing.seconds / max(1, own.steps):.2g} ms"
        try:
            self._start_workers(self.count - 1)
            for worker in self._workers:  # a handle that no game has
                worker.send([[], "reset", np.array([-1]), np.array([0])])
            for worker in self._workers:
                worker.receive()
        except Exception as error:  # pickling fails with many kinds of error
            self._stop_workers()
            say(f"{slowness}, but workers cannot step it: {str(error).splitlines()[0]}")
            return
        self._homes = np.arange(self.count)
        self._pace_alone = timing.pace
        self._timing = _Timing()
        say(f"{slowness}, so {self.count} processes step it from now on (game.workers).")

    def release(self, handle: int) -> None:
        self._released[handle % self.count].append(handle)

    def call(self, method: str, handles: Array, *columns: Array) -> Sequence[Array]:
        """Each host gets its rows, all at once; the answers come back in the order of `handles`."""
        began = time.perf_counter()
        answer = self._call(method, handles, *columns)
        self._timing.seconds += time.perf_counter() - began
        self._timing.calls += 1
        self._timing.rows += len(handles)
        return answer

    def _call(self, method: str, handles: Array, *columns: Array) -> Sequence[Array]:
        homes = handles % self.count
        if not homes.any():
            return self._call_own(method, handles, *columns)
        shares = {at: np.flatnonzero(homes == at) for at in np.unique(homes).tolist()}
        arguments = {
            at: [each[rows] for each in (handles, *columns)] for at, rows in shares.items()
        }
        try:
            self._start_workers(max(shares))
            for at in shares.keys() - {0}:
                self._workers[at - 1].send([self._take_released(at), method, *arguments[at]])
            answers = [
                self._workers[at - 1].receive() if at else self._call_own(method, *arguments[at])
                for at in shares
            ]
        except BaseException:  # the others' answers would be read by the next call
            self._stop_workers()
            raise
        order = np.argsort(np.concatenate(list(shares.values())))
        return [np.concatenate(parts)[order] for parts in zip(*answers, strict=True)]

    def close(self) -> None:
        self._stop_workers()
        self.own.close()

    def _call_own(self, method: str, *arguments: Array) -> Sequence[Array]:
        return tuple(self.own.call(self._take_released(0), method, *arguments))

    def _start_workers(self, count: int) -> None:
        while len(self._workers) < count:
            self._workers.append(Worker(self.own.name, pack(self.own)))

    def _stop_workers(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _take_released(self, host: int) -> list[int]:
        released = self._released[host]
        self._released[host] = []
        return released


def check_sendable(host: Host) -> None:
    try:
        pack(host)
    except Exception as error:  # pickling fails with many kinds of error
        raise SelfplayError(
            f"{host.name} cannot be sent to a worker ({error}); make it in a function that needs "
            "no open file or connection from outside, or set game.workers=0"
        ) from error
