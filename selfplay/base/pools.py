"""Where jobs run: in this process, in local workers or on a Ray cluster.

A job is a call without arguments that changes nothing but its result. Workers keep no state, so a
job whose worker dies is simply offered again, and each result is taken once.
"""

import os
import socket
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from typing import Any, Generic, TypeVar

import cloudpickle
from multiprocess.connection import wait

from selfplay.base.children import ONE_THREAD, Child
from selfplay.base.errors import SelfplayError, required, their_trace

T = TypeVar("T")
ATTEMPTS = 4  # a job that outlasts so many workers is probably what kills them
HEARD_WITHIN = 30  # seconds; a worker that has answered within them counts as active


class Broadcast(Generic[T]):
    """A large value that many jobs share. Call it to get the value.

    In this process that is just `get()`. For workers the value is encoded once, however many jobs
    carry it, and each worker decodes it once. `decode(data, *arguments)` must be a plain function.
    """

    def __init__(
        self,
        get: Callable[[], T],
        encode: Callable[[], bytes] | None = None,
        decode: Callable[..., T] = cloudpickle.loads,
        *arguments: Hashable,
    ) -> None:
        self._get = get
        self._encode = encode
        self._decode = decode
        self._arguments = arguments

    def __call__(self) -> T:
        return self._get()

    @cached_property
    def _data(self) -> bytes:
        return self._encode() if self._encode else bytes(cloudpickle.dumps(self._get()))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (_decoded, self._decode, self._data, *self._arguments)


@lru_cache(256)
def _decoded(decode: Callable[..., T], data: bytes, *arguments: Hashable) -> T:
    return decode(data, *arguments)


class Pool:
    """This process alone."""

    remote = False  # whether jobs run on copies of what they are given
    shares_disk = True

    def __init__(self) -> None:
        self._heard: dict[str, float] = {}  # when each worker last answered

    def run(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """The results, in the order of `jobs`."""
        results = dict(self.as_done(jobs))
        return [results[index] for index in range(len(jobs))]

    def as_done(self, jobs: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        """Each job's index and result, as it finishes."""
        return enumerate(job() for job in jobs)

    def workers(self) -> int:
        """Those that have answered lately."""
        return sum(time.monotonic() - last < HEARD_WITHIN for last in self._heard.values())

    def close(self) -> None:
        pass

    def _result(self, answer: bytes) -> Any:
        worker, result = cloudpickle.loads(answer)
        self._heard[worker] = time.monotonic()
        if isinstance(result, SelfplayError):
            raise result
        return result


def _answer(job: bytes) -> bytes:
    """A worker's side of a job."""
    try:
        result = cloudpickle.loads(job)()
    except SelfplayError as error:
        result = error
    except OSError as error:
        result = SelfplayError(str(error))
    except Exception as error:
        result = SelfplayError(f"a worker failed:\n{their_trace(error)}")
    worker = f"{socket.gethostname()}:{os.getpid()}"
    return bytes(cloudpickle.dumps((worker, result)))


class LocalPool(Pool):
    """Workers start when there is first a job for them, and a dead one is replaced."""

    remote = True

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self._idle: list[Child] = []

    def as_done(self, jobs: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        waiting = deque(range(len(jobs)))
        deaths = Counter[int]()  # of workers, by the job that they were running
        busy: dict[Any, tuple[Child, int]] = {}  # by pipe
        try:
            while waiting or busy:
                free = min(len(waiting), self.size - len(busy))
                # All start before any is sent to, since a send may wait for its reader.
                self._idle += [Child(_answer) for _ in range(free - len(self._idle))]
                for _ in range(free):
                    child = self._idle.pop()
                    index = waiting.popleft()
                    busy[child.pipe] = child, index
                    with suppress(ConnectionError):  # its death is noticed below
                        child.send(cloudpickle.dumps(jobs[index]))
                for pipe in wait(list(busy)):
                    child, index = busy.pop(pipe)
                    try:
                        answer = child.receive()
                    except (EOFError, OSError):
                        deaths[index] += 1
                        if deaths[index] == ATTEMPTS:
                            raise _job_kills_workers(child.cause_of_death()) from None
                        waiting.appendleft(index)
                    else:
                        self._idle.append(child)
                        yield index, self._result(answer)
        finally:
            for child, _ in busy.values():  # or their answers would be read as the next jobs'
                child.stop()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()


class RayPool(Pool):
    """Joins a running cluster. Nodes need selfplay and any plug-ins installed, and no folder."""

    remote = True
    shares_disk = False

    def __init__(self, address: str) -> None:
        super().__init__()
        self._ray = ray = required("ray", "ray")
        self._joined = not ray.is_initialized()
        if self._joined:
            try:
                _check_reachable(address)
                ray.init(address, log_to_driver=False, logging_level="error")
            except (OSError, ValueError, ray.exceptions.RayError) as error:
                raise SelfplayError(f"cannot join the Ray cluster at {address}: {error}") from None
        self._task = ray.remote(
            num_cpus=1, max_retries=ATTEMPTS - 1, runtime_env={"env_vars": ONE_THREAD}
        )(_answer)

    def as_done(self, jobs: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        ray = self._ray
        pending = {self._task.remote(cloudpickle.dumps(job)): at for at, job in enumerate(jobs)}
        try:
            while pending:
                (done,), _ = ray.wait(list(pending))
                yield pending.pop(done), self._result(ray.get(done))
        except ray.exceptions.RayError as error:
            raise SelfplayError(f"the Ray cluster could not run a job: {error}") from None
        finally:
            for unfinished in pending:
                ray.cancel(unfinished, force=True)

    def close(self) -> None:
        if self._joined:
            self._ray.shutdown()


def _check_reachable(address: str) -> None:
    """Fail at once on a wrong address, which Ray itself would retry for many minutes."""
    if address != "auto":
        host, _, port = address.removeprefix("ray://").rpartition(":")
        if not (host and port.isdecimal()):
            raise ValueError("write it as HOST:PORT, or auto")
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()


def _job_kills_workers(cause: str) -> SelfplayError:
    return SelfplayError(
        f"{ATTEMPTS} workers in turn died on one job, the last {cause}; any traceback is above. "
        "Without --workers it runs in this process, where a debugger can follow it"
    )


@contextmanager
def open_pool(workers: int, ray: str | None) -> Iterator[Pool]:
    pool = Pool()
    if ray:
        pool = RayPool(ray)
    elif workers:
        pool = LocalPool(workers)
    try:
        yield pool
    finally:
        pool.close()
