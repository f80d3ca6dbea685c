"""Files of tensors and plain values. Reading one never runs code."""

import io
import zipfile
from pathlib import Path
from typing import IO, Any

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
    return _load(io.BytesIO(data))


def _load(source: Path | IO[bytes]) -> Any:
    with zipfile.ZipFile(source) as archive:  # torch writes checksums, but does not check them
        if spoilt := archive.testzip():
            raise zipfile.BadZipFile(spoilt)
    if not isinstance(source, Path):
        source.seek(0)
    return torch.load(source, map_location="cpu", weights_only=True)
