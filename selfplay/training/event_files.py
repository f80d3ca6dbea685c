"""TensorBoard's event files. Torch's writer uses a thread, in which a full disk is a traceback."""

import os
import time
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from selfplay.base import storage
from selfplay.base.arrays import Array

FLUSH_SECONDS = 5


class EventWriter:
    def __init__(self, folder: Path, start: int) -> None:
        """Hides whatever earlier files have charted from the step `start` on."""
        now = time.time()
        self.path = folder / f"events.out.tfevents.{now:.6f}.{os.getpid()}"
        self._pending = BytesIO()
        self._flushed = now
        self._add(file_version="brain.Event:2")
        self._add(step=start, session_log=SessionLog(status=SessionLog.START))

    def scalar(self, tag: str, value: float, step: int) -> None:
        self._add(step=step, summary={"value": [{"tag": tag, "simple_value": value}]})
        if time.time() - self._flushed > FLUSH_SECONDS:
            self.flush()

    def image(self, tag: str, pixels: Array, step: int) -> None:
        """`pixels` is uint8 [height, width, 3]."""
        file = BytesIO()
        Image.fromarray(pixels).save(file, "PNG")
        image = dict(zip(("height", "width", "colorspace"), pixels.shape, strict=True))
        value = {"tag": tag, "image": image | {"encoded_image_string": file.getvalue()}}
        self._add(step=step, summary={"value": [value]})

    def flush(self) -> None:
        data = self._pending.getvalue()
        self._pending = BytesIO()
        self._flushed = time.time()
        if data:
            with storage.writing(self.path):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("ab") as file:
                    file.write(data)

    def _add(self, **fields: Any) -> None:
        RecordWriter(self._pending).write(
            Event(wall_time=time.time(), **fields).SerializeToString()
        )
