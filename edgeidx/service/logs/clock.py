"""The time by which logs expire. It believes a jump of the wall clock only once that has lasted."""

from contextlib import suppress
from pathlib import Path

import msgspec

from edgeidx.files import replacing

# A step this small is believed at once.
SMALL_STEP_SECONDS = 60.0
# A larger one must hold through this much running. Time while no daemon ran cannot be told from such a step.
DOUBT_SECONDS = 86400.0


class SteadyClock(msgspec.Struct):
    now: float  # seconds since 1970
    step: float = 0.0  # by how much the wall clock has been ahead, or behind, for all of `doubted_seconds`
    doubted_seconds: float = 0.0

    @classmethod
    def load(cls, path: Path) -> "SteadyClock | None":
        with suppress(OSError, ValueError):
            return msgspec.json.decode(path.read_bytes(), type=cls)
        return None

    def save(self, path: Path) -> None:
        """If this fails, the next process only doubts the wall clock for longer."""
        with suppress(OSError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(msgspec.json.encode(self))

    def advance(self, seconds: float, wall: float) -> None:
        """So many seconds have really passed, and the wall clock now says `wall`."""
        self.now += seconds
        self.doubted_seconds += seconds
        ahead = wall - self.now
        self.step = min(max(self.step, min(ahead, 0)), max(ahead, 0))
        if abs(ahead) <= SMALL_STEP_SECONDS:
            self.step = ahead
        if abs(self.step) <= SMALL_STEP_SECONDS or self.doubted_seconds >= DOUBT_SECONDS:
            self.now += self.step
            self.step = wall - self.now
            self.doubted_seconds = 0.0
