"""Wall-clock times for positions in the audio."""

import bisect
import time
from array import array
from datetime import UTC, datetime

from edgeidx.audio.pace import uptime

TOLERANCE_SECONDS = 0.02
# A day at the worst drift. After that the older ties are thinned.
MOST_TIES = 8192


class AudioClock:
    """A sound card's clock drifts by seconds an hour, so live audio is tied to the system's whenever the two part.

    The ties are to `uptime`: when the wall clock is set, earlier audio's times move with it.
    """

    def __init__(self) -> None:
        self._positions = array("d", [0.0])
        self._moments = array("d", [uptime()])

    def moment(self, position: float) -> float:
        before = max(bisect.bisect(self._positions, position) - 1, 0)
        return self._moments[before] + position - self._positions[before]

    def tie(self, position: float, moment: float) -> None:
        """The audio at this many seconds was captured at this `uptime`."""
        if abs(self.moment(position) - moment) > TOLERANCE_SECONDS:
            for ties, value in ((self._positions, position), (self._moments, moment)):
                ties.append(value)
                if len(ties) > MOST_TIES:
                    del ties[1 : MOST_TIES // 2 : 2]

    def at(self, position: float) -> datetime:
        return datetime.fromtimestamp(time.time() - uptime() + self.moment(position), UTC)
