"""Any rate and channel count to the engine's."""

import numpy as np
import soxr

from edgeidx.errors import AudioError
from edgeidx.timing import SAMPLE_RATE

LOWEST_RATE, HIGHEST_RATE = 4000, 768000


class Converter:
    """Picks a channel (from 1; 0 mixes them all) and resamples, block after block."""

    def __init__(self, source: str, rate: float, channels: int, channel: int) -> None:
        if channel > channels:
            raise AudioError(
                f"{source}: [audio] channel is {channel}, but there {'is' if channels == 1 else 'are'} only {channels}"
            )
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise AudioError(f"{source}: the sample rate is {rate:g} Hz; allowed: {LOWEST_RATE} to {HIGHEST_RATE}")
        self._mix = np.full(channels, 1 / channels, np.float32)
        self._channel = 1 if channels == 1 else channel
        self._resampler = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1)

    def __call__(self, frames: np.ndarray, last: bool = False) -> np.ndarray:
        mono = frames[:, self._channel - 1] if self._channel else frames @ self._mix
        return self._resampler.resample_chunk(np.ascontiguousarray(mono), last) if self._resampler else mono


def level_db(samples: np.ndarray) -> float:
    """The RMS level against full scale, -120 at the lowest. A constant offset is not sound."""
    finite = samples[np.isfinite(samples)]
    return float(10 * np.log10(max(finite.var(dtype=np.float64) if len(finite) else 0, 1e-12)))
