"""Processes that end when we do, however we end, along with any that they have started."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

from selfplay.base.errors import SelfplayError

# The guard leads the group. Nobody writes to its input, which closes only when our process ends.
GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"
LAST_WORDS = 500  # bytes


class ProcessGroup:
    """An engine that hangs would not notice that we were killed, so a guard process does."""

    def __init__(self) -> None:
        if os.name != "posix":
            raise SelfplayError("outside engines need Linux or macOS")
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (a full pipe would block them)
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._lock = threading.Lock()

    @property
    def popen_arguments(self) -> dict[str, Any]:
        """With these, `subprocess.Popen` starts a member of the group."""
        return {"process_group": self._guard.pid, "stderr": self._errors}

    def last_words(self) -> str:
        """The end of what the members have written to their standard error."""
        descriptor = self._errors.fileno()
        start = max(0, os.fstat(descriptor).st_size - LAST_WORDS)
        return os.pread(descriptor, LAST_WORDS, start).decode(errors="replace").strip()

    def kill(self) -> None:
        with self._lock:
            # Once the guard has been waited for, its number may belong to someone else.
            if self._guard.returncode is None:
                with suppress(ProcessLookupError, PermissionError):  # all have ended already
                    os.killpg(self._guard.pid, signal.SIGKILL)
                self._guard.communicate()

    def close(self) -> None:
        self.kill()
        self._errors.close()
