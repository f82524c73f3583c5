"""Compares how much audio has come with how much time has passed.

PortAudio does not say how much it lost, and a sound server may say nothing at all. The clock does.
"""

import time

# Of the sound card's clock against the system's; the worst cards have 0.002.
FASTEST_DRIFT = 0.005
# Audio that is later than this waits, until it is clear whether a backlog follows or some was lost.
LATE_SECONDS = 0.08
SETTLE_SECONDS = 0.5


def uptime() -> float:
    """Never steps, is the same for every process, and runs on while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Pace:
    def __init__(self, since: float | None = None) -> None:
        """`since` is the `uptime` up to which the audio is accounted for; by default, that of its first block."""
        self.accounted = since
        self._late_since: float | None = None
        self._least_late = 0.0

    def skip_to(self, moment: float) -> float:
        """There is no audio up to this `uptime`. Returns how many more seconds that is."""
        before = moment if self.accounted is None else self.accounted
        self.accounted = max(moment, before)
        self._late_since = None
        return self.accounted - before

    def take(self, seconds: float, arrival: float) -> float | None:
        """So much more audio had come by `arrival`. Returns the seconds lost before it, or None to leave it a while."""
        due = arrival if self.accounted is None else self.accounted + seconds
        late = arrival - due
        if late <= LATE_SECONDS:
            # Nothing arrives before it is captured, so an early block is believed at once and a late one slowly.
            self.accounted = due + min(late, FASTEST_DRIFT * seconds)
            self._late_since = None
            return 0.0
        if self._late_since is None or late < self._least_late - LATE_SECONDS:
            self._late_since = arrival
            self._least_late = late
        self._least_late = min(self._least_late, late)
        if arrival - self._late_since < SETTLE_SECONDS:
            return None
        self.accounted = due + self._least_late
        self._late_since = None
        return self._least_late
