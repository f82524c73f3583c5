"""Short stretches of one person's speech under random conditions: what voice models train on."""

import numpy as np
from scipy import fft

from edgeidx.kernels.mfcc import MelPlan
from edgeidx.models.features import spectrogram
from edgeidx.timing import FRAME_SAMPLES
from edgeidx.training.acoustics import Acoustics, decibels, unit_power
from edgeidx.training.corpus import Clip, Corpus

# Played faster or slower, a voice passes for another person's.
SPEEDS = (0.9, 1.0, 1.1)


class Excerpts:
    def __init__(self, corpus: Corpus, plan: MelPlan, rng: np.random.Generator) -> None:
        self._corpus, self._plan, self._rng = corpus, plan, rng
        self._acoustics = Acoustics(corpus, rng)

    def _speech(self, clips: list[Clip], frames: int) -> np.ndarray:
        """Speech without its pauses, from as many of the clips as it takes."""
        pieces = []
        while frames:
            clip = clips[self._rng.integers(len(clips))]
            spoken = np.flatnonzero(clip.speech)
            chosen = spoken[self._rng.integers(max(len(spoken) - frames, 0) + 1) :][:frames]
            pieces.append(clip.pcm.reshape(-1, FRAME_SAMPLES)[chosen].ravel())
            frames -= len(chosen)
        return unit_power(np.concatenate(pieces, dtype=np.float32))

    def recorded(self, dry: np.ndarray, samples: int) -> np.ndarray:
        """Log-mel of `dry`, stretched to `samples`, through a random room and microphone."""
        rng = self._rng
        acoustics = self._acoustics
        bins = samples // 2 + 1
        spectrum = np.zeros(bins, np.complex64)
        spectrum[: len(dry) // 2 + 1] = fft.rfft(dry)[:bins]
        if rng.random() < 0.55:
            spectrum *= acoustics.room(samples)
        if rng.random() < 0.6:
            spectrum *= acoustics.colour(bins, 2.5)
        audio = unit_power(fft.irfft(spectrum, samples))
        audio += acoustics.background(samples, recorded=False) * decibels(-rng.uniform(8, 45))
        if rng.random() < 0.25:
            audio += acoustics.background(samples, recorded=True) * decibels(-rng.uniform(8, 25))
        if rng.random() < 0.07:
            audio = fft.irfft(fft.rfft(audio) * acoustics.band_limit(bins), samples)
        return spectrogram(audio * decibels(rng.uniform(-50, -15)), self._plan)

    def draw(self, clips: list[Clip], frames: int, speed: float = 1.0) -> np.ndarray:
        """Log-mel (frames, bands) of the person who speaks in `clips`."""
        rng = self._rng
        dry = self._speech(clips, round(frames * speed))
        if rng.random() < 0.1:
            other = self._corpus.speech[rng.integers(len(self._corpus.speech))]
            dry += self._speech([other], len(dry) // FRAME_SAMPLES) * decibels(-rng.uniform(6, 20))
        return self.recorded(dry, frames * FRAME_SAMPLES)
