"""Files of tensors and plain values. Reading one never runs code."""

import io
import zipfile
from pathlib import Path
from typing import Any

import torch

from selfplay.base.storage import checked, stamp, write


def write_tensors(path: Path, kind: str, content: dict[str, Any]) -> None:
    write(path, lambda file: torch.save(stamp(kind) | content, file))


def read_tensors(path: Path, kind: str) -> dict[str, Any]:
    return checked(path, kind, lambda: _load(path))


def to_bytes(kind: str, content: dict[str, Any]) -> bytes:
    """What `write_tensors` would write, for sending to a worker."""
    torch.save(stamp(kind) | content, file := io.BytesIO())
    return file.getvalue()


def from_bytes(data: bytes) -> Any:
    return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)


def _load(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:  # torch writes checksums, but does not check them
        if spoilt := archive.testzip():
            raise zipfile.BadZipFile(spoilt)
    return torch.load(path, map_location="cpu", weights_only=True)
