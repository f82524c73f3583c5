"""Any rate and channel count to the engine's."""

from typing import NamedTuple

import numpy as np
import soxr

from edgeidx.errors import AudioError
from edgeidx.timing import SAMPLE_RATE

LOWEST_RATE, HIGHEST_RATE = 4000, 768000


class Block(NamedTuple):
    samples: np.ndarray  # the room, for the engine
    reference: np.ndarray | None  # the loudspeaker, likewise
    frames: np.ndarray  # every channel, as it came
    rate: int
    heard: np.ndarray  # the channels that `samples` was mixed from, as they came


class Converter:
    """Picks a channel (from 1; 0 mixes all but the reference) and resamples, block after block."""

    def __init__(self, source: str, rate: int, channels: int, channel: int, reference_channel: int = 0) -> None:
        only = f"there {'is' if channels == 1 else 'are'} only {channels}"
        for key, wanted in (("channel", channel), ("reference_channel", reference_channel)):
            if wanted > channels:
                raise AudioError(f"{source}: [audio] {key} is {wanted}, but {only}")
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise AudioError(f"{source}: the sample rate is {rate:g} Hz; allowed: {LOWEST_RATE} to {HIGHEST_RATE}")
        heard = [channel - 1] if channel else [each for each in range(channels) if each != reference_channel - 1]
        if not heard:
            raise AudioError(f"{source}: its only channel is the [audio] reference_channel")
        self._rate, self._reference = rate, reference_channel - 1
        self._heard = slice(None) if len(heard) == channels else heard
        self._mix = np.full(len(heard), 1 / len(heard), np.float32)
        signals = 0 if rate == SAMPLE_RATE else 1 + bool(reference_channel)
        self._resamplers = [soxr.ResampleStream(rate, SAMPLE_RATE, 1) for _ in range(signals)]

    @property
    def held_seconds(self) -> float:
        """Taken in, but not yet given out."""
        return self._resamplers[0].delay() / SAMPLE_RATE if self._resamplers else 0.0

    def _resample(self, which: int, signal: np.ndarray, last: bool) -> np.ndarray:
        if not self._resamplers:
            return signal
        return self._resamplers[which].resample_chunk(np.ascontiguousarray(signal), last)

    def __call__(self, frames: np.ndarray, last: bool = False) -> Block:
        heard = frames[:, self._heard]
        with np.errstate(all="ignore"):  # the engine drops what is not finite
            samples = self._resample(0, heard[:, 0] if len(self._mix) == 1 else heard @ self._mix, last)
        reference = self._resample(1, frames[:, self._reference], last) if self._reference >= 0 else None
        return Block(samples, reference, frames, self._rate, heard)
