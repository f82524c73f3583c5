"""Joins ticks of the loudspeaker's speech into turns."""

from dataclasses import dataclass

import numpy as np

SHORTEST_TICKS, PAUSE_TICKS = 6, 20


@dataclass
class RemoteTurn:
    """The latest one."""

    start: int = 0
    end: int = 0
    _spoken_ticks: int = 0

    @property
    def talking(self) -> bool:
        return self._spoken_ticks >= SHORTEST_TICKS

    def take(self, remote: np.ndarray, now: int) -> None:
        """`remote` is (5,) flags for the block that ends at tick `now`."""
        ticks = (now - len(remote) + np.flatnonzero(remote)).tolist()
        if ticks:
            if not self._spoken_ticks:
                self.start = ticks[0]
            self.end = ticks[-1] + 1
            self._spoken_ticks += len(ticks)
        elif now - self.end > PAUSE_TICKS:
            self._spoken_ticks = 0
