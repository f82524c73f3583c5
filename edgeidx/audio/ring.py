"""A fixed buffer between the audio callback and the daemon's loop."""

import numpy as np


class RingBuffer:
    """One thread writes and never waits; another reads. A reader who falls behind loses the oldest frames."""

    def __init__(self, frames: int, channels: int) -> None:
        self._data = np.zeros((frames, channels), np.float32)
        self.taken = 0
        # Frames up to `_claimed` may be half written. Those up to `written` are whole.
        self._claimed = 0
        self.written = 0

    def write(self, frames: np.ndarray) -> None:
        size, self._claimed = len(self._data), self.written + len(frames)
        kept = frames[-size:]
        at = (self._claimed - len(kept)) % size
        self._data[at : at + len(kept)] = kept[: size - at]
        self._data[: max(at + len(kept) - size, 0)] = kept[size - at :]
        self.written = self._claimed

    def read(self, end: int | None = None) -> tuple[int, np.ndarray]:
        """How many frames were lost since the last read, and a copy of what came after them, up to `end`."""
        size, end = len(self._data), self.written if end is None else end
        start = max(self.taken, end - size)
        head = self._data[start % size :][: end - start]
        frames = np.concatenate([head, self._data[: end - start - len(head)]])
        frames = frames[max(self._claimed - size - start, 0) :]  # those overwritten while we copied
        lost, self.taken = end - len(frames) - self.taken, end
        return lost, frames
