"""Outside programs that some tests use where they are installed."""

import os
import shutil

import pytest


def installed(name):
    """The program's path; skips the test without it."""
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
    return path or pytest.skip(f"{name} is not installed")
