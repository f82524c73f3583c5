"""Any rate and channel count to the engine's."""

from typing import NamedTuple

import numpy as np
import soxr

from edgeidx.audio.mixing import Mixer
from edgeidx.errors import AudioError
from edgeidx.timing import SAMPLE_RATE

LOWEST_RATE = 4000
HIGHEST_RATE = 768000
MOST_CHANNELS = 512


class Block(NamedTuple):
    samples: np.ndarray  # (samples,) at 16 kHz: the room, for the engine
    reference: np.ndarray | None  # the loudspeaker, likewise
    frames: np.ndarray  # (frames, channels) at `rate`: every channel, as it came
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
        if channels > MOST_CHANNELS:
            raise AudioError(f"{source}: it has {channels} channels; the most is {MOST_CHANNELS}")
        heard = [channel - 1] if channel else [each for each in range(channels) if each != reference_channel - 1]
        if not heard:
            raise AudioError(f"{source}: its only channel is the [audio] reference_channel")
        self._rate = rate
        self._reference = reference_channel - 1
        self._heard = slice(None) if len(heard) == channels else heard
        self._mix = Mixer(rate, len(heard))
        signals = 2 if reference_channel else 1
        self._resamplers = [soxr.ResampleStream(rate, SAMPLE_RATE, 1) for _ in range(signals) if rate != SAMPLE_RATE]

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
        samples = self._resample(0, self._mix(heard), last)
        reference = self._resample(1, frames[:, self._reference], last) if self._reference >= 0 else None
        return Block(samples, reference, frames, self._rate, heard)
