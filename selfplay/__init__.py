"""Train game-playing agents by self-play.

The names in `__init__.pyi`, and those that `selfplay.regym` lists, are the whole public surface.
They load on first use, so that the command line starts without importing torch.
"""

import os
import sys
from importlib import import_module

import lazy_loader

from selfplay.base.old_paths import MOVED, OldPaths

# torch's idle threads spin for milliseconds by default, which slows training a hundredfold as soon
# as another program wants a core. This only takes effect if torch has not been imported yet.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")

sys.meta_path.append(OldPaths())
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in MOVED:  # as in `selfplay.task.Spec`, after a plain `import selfplay`
        return import_module(f"{__name__}.{name}")
    return _public(name)
