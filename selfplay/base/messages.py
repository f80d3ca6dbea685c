"""What a run says on stderr. Nobody may be listening, and that must not end the run."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any


class Stderr:
    """`sys.stderr`, for which a closed terminal or pipe is no error."""

    def write(self, text: str) -> None:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except (OSError, ValueError, AttributeError):  # it is None if closed from the start
            sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115

    def flush(self) -> None:
        """`write` has."""

    def isatty(self) -> bool:
        with suppress(OSError, ValueError, AttributeError):
            return sys.stderr.isatty()
        return False

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


def say(text: str) -> None:
    print(text, file=Stderr(), flush=True)
