"""The microphone as a source that outlasts any one device."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Iterator

from edgeidx.audio.guard import MovedError
from edgeidx.audio.microphone import Microphone, UnsharedError
from edgeidx.audio.pace import Pace, uptime
from edgeidx.audio.sources import Delivery
from edgeidx.config.settings import Audio
from edgeidx.errors import AudioError, EdgeidxError

# A stall is counted in looks, not seconds, so that it is not seen in a process that was itself stopped.
LOOK_SECONDS = 0.5
STALLED_LOOKS = 4
RETRY_SECONDS = 1.5
# Finding out that a device cannot be shared holds it for a moment, so that is seldom tried again.
UNSHARED_RETRY_SECONDS = 60.0
HUNG_LOOKS = 40
# Time without a device is given out this far behind, to leave room for the next one's first block.
ABSENCE_LAG_SECONDS = 0.4

log = logging.getLogger(__name__)


class HungError(EdgeidxError):
    """Only a new process can have PortAudio back."""


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """PortAudio and ALSA write several lines to standard error at each failure. The log has a copy of its own."""
    real = os.dup(2)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(real, 2)
        os.close(real)


class Capture:
    """Opening, closing and looking for devices can take seconds or hang, so a thread of its own does all that."""

    name = "microphone"

    def __init__(self, settings: Audio, paused: bool, since: float | None = None) -> None:
        self._settings = settings
        self._paused = paused
        self._closing = False
        self._wake = os.eventfd(0, os.EFD_NONBLOCK)
        self.descriptor: int | None = self._wake
        self.problem: str | None = None
        self._fatal: Exception | None = None
        self._microphone: Microphone | None = None
        self._pace = Pace(since)
        self._absence_due = 0.0
        self._changed = threading.Event()
        self._released = threading.Event()
        self._keeper_seen = True
        self._looks_unseen = 0
        self._keeper = threading.Thread(target=self._keep, daemon=True)
        self._keeper.start()

    def _wait(self, seconds: float) -> bool:
        self._keeper_seen = True
        return self._changed.wait(seconds)

    def _report(self, problem: str | None, device: str = "") -> None:
        if problem and problem != self.problem:
            log.warning("%s", problem)
        elif self.problem and not problem:
            log.info("listening to %r again", device)
        self.problem = problem

    def _listen(self) -> None:
        """Until the device stalls or goes, or something else is wanted."""
        with _hushed() if self.problem else contextlib.nullcontext():
            microphone = Microphone(self._settings, self._wake)
        with contextlib.closing(microphone):
            self._microphone = microphone
            frames_seen = 0
            still_looks = 0
            try:
                while not self._wait(LOOK_SECONDS):
                    microphone.check()
                    _, frames = microphone.progress
                    if frames > frames_seen:
                        frames_seen = frames
                        still_looks = 0
                        self._report(None, microphone.device.name)
                    elif (still_looks := still_looks + 1) == STALLED_LOOKS:
                        self._report(f"{microphone.device.name!r} sends no audio")
                        return
            finally:
                self._microphone = None

    def _keep(self) -> None:
        while True:
            self._changed.clear()
            if self._paused or self._closing:
                self._released.set()
                if self._closing:
                    return
                self._wait(LOOK_SECONDS)
                continue
            try:
                self._listen()
            except MovedError as error:
                log.info("%s", error)
            except AudioError as error:
                self._report(str(error))
                due = time.monotonic() + (UNSHARED_RETRY_SECONDS if type(error) is UnsharedError else RETRY_SECONDS)
                while time.monotonic() < due and not self._wait(LOOK_SECONDS):
                    pass
            except Exception as error:
                self._fatal = error
                return

    def delay(self) -> float:
        """The loop calls this at every turn, so it is also where the keeper is checked on."""
        if self._fatal:
            raise self._fatal
        if (now := time.monotonic()) >= self._absence_due:
            self._absence_due = now + LOOK_SECONDS / 2
            self._looks_unseen = 0 if self._keeper_seen else self._looks_unseen + 1
            self._keeper_seen = False
            if self._looks_unseen > HUNG_LOOKS:
                raise HungError("PortAudio has hung")
            if self._paused or self.problem:
                os.eventfd_write(self._wake, 1)
        return 0.0

    def read(self) -> Delivery:
        os.eventfd_read(self._wake)
        microphone = self._microphone
        arrival, written = microphone.progress if microphone else (0.0, 0)
        if self._paused or (self.problem and not written):
            return Delivery(None, self._pace.skip_to(uptime() - ABSENCE_LAG_SECONDS), self._pace.accounted)
        if not microphone:
            return Delivery(None)
        ring = microphone.ring
        rate = microphone.device.rate
        missing = self._pace.take((written - ring.taken) / rate, arrival) if written > ring.taken else None
        if missing is None:
            return Delivery(None)
        overwritten, frames = ring.read(written)
        block = microphone.convert(frames)
        reached = self._pace.accounted or arrival
        return Delivery(block, missing + overwritten / rate, reached - microphone.convert.held_seconds)

    def wake_after(self, seconds: float) -> None:
        if microphone := self._microphone:
            microphone.wake_at = microphone.ring.taken + int(seconds * microphone.device.rate)

    def _release(self, seconds: float) -> None:
        self._released.clear()
        self._changed.set()
        if self._keeper.is_alive() and not self._released.wait(seconds):
            log.warning("the microphone is slow to close")

    def pause(self, paused: bool) -> None:
        """Returns once the device is closed, if that takes less than two seconds."""
        if paused != self._paused:
            self._paused = paused
            self.problem = None
            if paused:
                self._release(2.0)
            else:
                self._changed.set()

    def configure(self, settings: Audio) -> None:
        if settings != self._settings:
            self._settings = settings
            self._changed.set()

    def close(self) -> None:
        self._closing = True
        self._release(8.0)
        if not self._released.is_set() and not self._fatal:
            raise HungError("PortAudio has hung")
