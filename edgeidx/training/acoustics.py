"""Rooms, microphones and noise for training audio, so that no model can lean on one set-up."""

import numpy as np
from scipy import fft

from edgeidx.timing import SAMPLE_RATE
from edgeidx.training.corpus import Clip, Corpus

RESPONSE_SAMPLES = SAMPLE_RATE // 2
DIRECT_SAMPLES = 48


def decibels(gain: float) -> np.float32:
    return np.float32(10 ** (gain / 20))


def unit_power(audio: np.ndarray) -> np.ndarray:
    return audio / np.float32(np.sqrt(audio @ audio / len(audio)) + 1e-9)


class Acoustics:
    """Draws random conditions from a corpus's rooms and noises, and from synthetic ones."""

    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noises = corpus.noises
        # Long recordings hold more variety, but must not crowd out the many short ones.
        shares = np.sqrt([len(clip.pcm) for clip in corpus.noises])
        self._noise_shares = np.cumsum(shares / shares.sum())[:-1]
        self._rooms = [self._measured(clip) for clip in corpus.rooms] + [self._synthetic() for _ in range(400)]
        self._steady = [self._steady_noise(12 * SAMPLE_RATE) for _ in range(60)]

    def _measured(self, clip: Clip) -> np.ndarray:
        response = clip.audio()
        onset = int(np.argmax(np.abs(response) > 0.5))
        return response[max(onset - 16, 0) :][:RESPONSE_SAMPLES]

    def _synthetic(self) -> np.ndarray:
        rng, seconds = self._rng, np.arange(RESPONSE_SAMPLES) / SAMPLE_RATE
        sparse_at_first = rng.random(RESPONSE_SAMPLES) < 0.02 + (seconds / 0.06) ** 2
        tail = rng.normal(size=RESPONSE_SAMPLES) * sparse_at_first * 1e-3 ** (seconds / rng.uniform(0.15, 0.8))
        response = tail / np.linalg.norm(tail) * decibels(rng.uniform(-10, 6))
        response[:16], response[16] = 0, 1
        return response.astype(np.float32)

    def _steady_noise(self, samples: int) -> np.ndarray:
        """Coloured noise, as of fans and preamplifiers, sometimes with hum."""
        rng, bins = self._rng, samples // 2 + 1
        slope = (np.arange(bins) / bins + 0.004) ** -rng.uniform(0, 1.3)
        noise = unit_power(fft.irfft(fft.rfft(rng.normal(size=samples)) * slope * self.colour(bins, 6)))
        if rng.random() < 0.3:
            phase = 2 * np.pi * rng.choice([50, 60, rng.uniform(70, 400)]) * np.arange(samples) / SAMPLE_RATE
            noise += sum(np.sin(k * phase) * decibels(rng.normal(0, 10)) / k for k in range(1, 14))
        return unit_power(noise.astype(np.float32))

    def colour(self, bins: int, spread_db: float) -> np.ndarray:
        """A smooth random gain for each frequency: a microphone, a head's direction, or vocal effort."""
        knots = self._rng.normal(0, spread_db, 9) + np.linspace(-1, 1, 9) * self._rng.normal(0, spread_db)
        hertz = np.array([0, 100, 250, 500, 1000, 2000, 3500, 5500, 8000])
        return np.interp(np.arange(bins), hertz * (bins - 1) / 8000, 10 ** (knots / 20)).astype(np.float32)

    def band_limit(self, bins: int) -> np.ndarray:
        """The gains of a telephone line, a narrow codec or a low sample rate."""
        hertz = np.linspace(1, SAMPLE_RATE / 2, bins, dtype=np.float32)
        top = self._rng.choice([3400, 3900, 3900, 5500, 7000])
        bottom = self._rng.uniform(20, 300)
        return np.clip((top + 100 - hertz) / 200, 1e-4, 1) * np.minimum(hertz / bottom, 1) ** 3

    def room(self, samples: int) -> np.ndarray:
        """The spectrum, for a transform of this length, of a room heard from a random distance."""
        response = self._rooms[self._rng.integers(len(self._rooms))].copy()
        response[DIRECT_SAMPLES:] *= decibels(min(self._rng.uniform(-14, 12), 2))
        return fft.rfft(response / np.linalg.norm(response), samples)

    def sound(self) -> np.ndarray:
        """Up to 20 s of a recorded noise."""
        clip = self._noises[np.searchsorted(self._noise_shares, self._rng.random())]
        start = int(self._rng.integers(max(len(clip.pcm) - 20 * SAMPLE_RATE, 0) + 1))
        return clip.audio(start, start + 20 * SAMPLE_RATE)

    def background(self, samples: int, recorded: bool) -> np.ndarray:
        """Continuous noise of unit power."""
        source = self.sound() if recorded else self._steady[self._rng.integers(len(self._steady))]
        start = self._rng.integers(len(source))
        stretch = source[start : start + samples]
        return unit_power(np.concatenate([stretch, np.resize(source[:samples], samples - len(stretch))]))
