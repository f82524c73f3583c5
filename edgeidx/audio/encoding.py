"""Writes audio as it comes, to a 24-bit FLAC or WAV file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
import numpy as np

CODECS = {"flac": "flac", "wav": "pcm_s24le"}
FULL_SCALE = 2**23


@contextmanager
def encoding(file: BinaryIO, kind: str, rate: int, channels: int) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that takes (frames, channels), with full scale at 1. The file is whole however this is left."""
    layout = f"{channels} channels"
    options = {"rf64": "auto"} if kind == "wav" else {}  # RF64 is WAV with longer sizes, for files past 4 GB
    # FFmpeg writes by itself, as Ctrl-C would be lost in a call from it to Python.
    with av.open(f"file:/dev/fd/{file.fileno()}", "w", kind, container_options=options) as container:
        stream = container.add_stream(CODECS[kind], rate, layout=layout, format="s32")
        assert isinstance(stream, av.AudioStream)

        def write(frames: np.ndarray) -> None:
            if not len(frames):
                return
            levels = np.rint(np.nan_to_num(frames).clip(-1, 1) * FULL_SCALE).clip(max=FULL_SCALE - 1)
            frame = av.AudioFrame.from_ndarray(levels.astype(np.int32).reshape(1, -1) << 8, "s32", layout)
            frame.rate = rate
            container.mux(stream.encode(frame))

        try:
            yield write
        finally:
            container.mux(stream.encode())
