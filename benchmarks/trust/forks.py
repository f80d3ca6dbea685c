"""The command line in a forked process, which is spared the seconds that imports take."""

import os
import select
import signal
import sys
import time
import traceback
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO

from selfplay.cli import main


@dataclass
class Ended:
    status: int  # negative for a signal
    errors: str
    seconds: float
    megabytes: float  # at the peak


def here(words):
    """In this process, so that later forks find everything imported and compiled."""
    with redirect_stdout(StringIO()):
        main([str(word) for word in words], standalone_mode=False)


def forked(words, before=lambda: None, kill_after=None, watched=None, by=signal.SIGKILL):
    (read, write), began = os.pipe(), time.perf_counter()
    sys.stdout.flush()
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(write, 2)
        try:
            before()
            main([str(word) for word in words])
        except SystemExit as exit:
            os._exit(exit.code)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    os.close(write)
    if kill_after is not None:
        _await_change(watched, read)
        time.sleep(kill_after)
        os.kill(child, by)
    with os.fdopen(read) as pipe:
        errors = pipe.read()
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - began
    return Ended(os.waitstatus_to_exitcode(status), errors, seconds, usage.ru_maxrss / 1024)


def _await_change(file, pipe):
    """Until `file` is replaced, or the child ends and so closes its `pipe`."""

    def version():
        return file.exists() and file.stat().st_mtime_ns

    before = file and version()
    while file and version() == before and not select.select([pipe], [], [], 0.002)[0]:
        pass


def training(game, agent, scheme, episodes, out, **settings):
    """The words of a command. Two underscores in a setting's name stand for a dot."""
    words = ["train", "--game", game, "--agent", agent, "--scheme", scheme, "--quiet"]
    settings = {"benchmark_games": 4, "baselines": "[]", "checkpoints": 2} | settings
    for name, value in settings.items():
        words += ["--set", f"{name.replace('__', '.')}={value}"]
    return [*words, "--episodes", episodes, "--out", out]
