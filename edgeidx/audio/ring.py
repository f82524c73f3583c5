"""A fixed buffer between the audio callback and the daemon's loop."""

from typing import Any

import numpy as np


class RingBuffer:
    """One thread writes and never waits; another reads. A reader who falls behind loses the oldest frames.

    It moves plain bytes: with the caches cold after a sleep, NumPy would cost more than the copy.
    """

    def __init__(self, frames: int, channels: int) -> None:
        self._size = frames
        self._channels = channels
        self._width = 4 * channels
        self._data = memoryview(bytearray(frames * self._width))
        # Frames up to `_claimed` may be half written. Those up to `written` are whole.
        self.taken = self.written = self._claimed = 0

    def write(self, frames: Any) -> None:
        """From any buffer of interleaved float32."""
        data = self._data
        fresh = memoryview(frames).tobytes()
        self._claimed = self.written + len(fresh) // self._width
        kept = fresh[-len(data) :]
        at = (self._claimed * self._width - len(kept)) % len(data)
        head = kept[: len(data) - at]
        data[at : at + len(head)] = head
        data[: len(kept) - len(head)] = kept[len(head) :]
        self.written = self._claimed

    def read(self, end: int | None = None) -> tuple[int, np.ndarray]:
        """How many frames were lost since the last read, and a copy of what came after them, up to `end`."""
        end = self.written if end is None else end
        start = max(self.taken, end - self._size)
        head = self._data[start % self._size * self._width :][: (end - start) * self._width]
        copy = b"".join([head, self._data[: (end - start) * self._width - len(head)]])
        overwritten = max(self._claimed - self._size - start, 0)  # while we copied
        frames = np.ndarray((end - start, self._channels), np.float32, copy)[overwritten:]
        lost = end - len(frames) - self.taken
        self.taken = end
        return lost, frames
