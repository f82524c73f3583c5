"""Cuts audio into steps for the front end, and keeps the time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgeidx.evidence.evidence import Evidence
from edgeidx.evidence.front_end import FrontEnd
from edgeidx.timing import DELAY_TICKS, NEVER, SAMPLE_RATE, STEP_SAMPLES, STEP_TICKS, TICK_SAMPLES


@dataclass(slots=True)
class Clock:
    """Ticks since the input began. Whoever supplies the evidence moves it, and all others only read it."""

    heard: int = 0  # the audio that the front end has had
    waiting_samples: int = 0  # after that, of a step that is not yet whole
    first: int = 0  # speech before this belongs to an earlier meeting
    end: int = NEVER  # the input ended here
    remote_until: int = 0  # all speech is the loudspeaker's up to here

    @property
    def now(self) -> int:
        """Where the latest block ends."""
        return self.heard - DELAY_TICKS

    @property
    def seconds(self) -> float:
        return (self.heard * TICK_SAMPLES + self.waiting_samples) / SAMPLE_RATE


def _check(samples: np.ndarray) -> None:
    if samples.ndim != 1 or not (samples.dtype.kind == "f" or samples.dtype == np.int16):
        raise ValueError(f"expected one channel of floats or int16, not {samples.dtype} of shape {samples.shape}")


def _floats(samples: np.ndarray) -> np.ndarray:
    return samples / 32768 if samples.dtype == np.int16 else samples


class EvidenceStream:
    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self.clock = Clock()
        self._samples = np.zeros(STEP_SAMPLES, np.float32)
        self._reference: np.ndarray | None = None

    def feed(self, samples: np.ndarray, reference: np.ndarray | None = None) -> Iterator[Evidence]:
        """The evidence of each step that these (samples,) complete."""
        clock = self.clock
        if clock.end != NEVER:
            raise ValueError("this input has finished; make another Indexer")
        _check(samples)
        if reference is not None:
            _check(reference)
            if len(reference) != len(samples):
                raise ValueError(f"there are {len(samples)} samples, but {len(reference)} of the reference")
            if self._reference is None:
                self._reference = np.zeros_like(self._samples)
        used = 0
        while used < len(samples):
            count = min(len(samples) - used, STEP_SAMPLES - clock.waiting_samples)
            part = slice(used, used + count)
            place = slice(clock.waiting_samples, clock.waiting_samples + count)
            self._samples[place] = _floats(samples[part])
            if self._reference is not None:
                self._reference[place] = 0 if reference is None else _floats(reference[part])
            used += count
            clock.waiting_samples += count
            if clock.waiting_samples == STEP_SAMPLES:
                yield self._step()

    def finish(self) -> Iterator[Evidence]:
        """The input has ended. Silence follows, until the latest block has passed its last tick."""
        clock = self.clock
        clock.end = min(clock.end, clock.heard + clock.waiting_samples // TICK_SAMPLES)
        while clock.now <= clock.end:
            self._samples[clock.waiting_samples :] = 0
            if self._reference is not None:
                self._reference[clock.waiting_samples :] = 0
            yield self._step()

    def _step(self) -> Evidence:
        clock = self.clock
        clock.waiting_samples = 0
        clock.heard += STEP_TICKS
        span = clock.first - clock.heard, clock.end - clock.heard
        return self.front_end.process(self._samples, self._reference, clock.heard <= clock.remote_until, span)

    def skip(self, ticks: int) -> None:
        """Jump over whole steps of silence."""
        self.clock.heard += ticks

    def mark_remote(self, ticks: int) -> None:
        """All speech in the next so many ticks is the loudspeaker's."""
        self.clock.remote_until = self.clock.heard + ticks

    def forget(self) -> None:
        """Drop every voice, and attend only to what comes from now on."""
        self.clock.first = max(self.clock.now, 0)
        self.front_end.forget()

    def resume(self, clock: Clock) -> None:
        """Go on from a saved time. The samples that were waiting then are gone."""
        self.clock = clock
        self._samples[:] = 0
