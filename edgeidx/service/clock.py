"""Wall-clock times for positions in the audio."""

import bisect
import time
from collections import deque
from datetime import UTC, datetime

ANCHOR_SECONDS = 10.0


class AudioClock:
    """A sound card's clock drifts by seconds an hour, so live audio is tied to the system's every few seconds.

    The ties are to the monotonic clock: when the wall clock is set, earlier audio's times move with it.
    """

    def __init__(self, longest_seconds: float) -> None:
        self._anchors = deque([(0.0, time.monotonic())], maxlen=int(longest_seconds / ANCHOR_SECONDS) + 2)
        self._tied = False

    def tie(self, position: float) -> None:
        """The audio at this many seconds was captured just now."""
        if not self._tied:
            self._anchors.clear()
        if not self._tied or position - self._anchors[-1][0] >= ANCHOR_SECONDS:
            self._anchors.append((position, time.monotonic()))
        self._tied = True

    def at(self, position: float) -> datetime:
        before = max(bisect.bisect(self._anchors, (position, float("inf"))) - 1, 0)
        anchor, moment = self._anchors[before]
        return datetime.fromtimestamp(time.time() - time.monotonic() + moment + position - anchor, UTC)
