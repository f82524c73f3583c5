"""Tells whether two recordings are one, even if it has been cut, scaled, resampled or compressed.

It follows how the spectrum moves from moment to moment, which is the same in a copy and differs each time that a
person says the same words. It uses no model, and does not ask whose voice it is.
"""

import numpy as np

from edgeidx.timing import FRAME_SAMPLES, SAMPLE_RATE

WINDOW_SAMPLES = 512
# The telephone's band, which every codec keeps.
BAND_EDGES = np.rint(np.geomspace(300, 3400, 17) * WINDOW_SAMPLES / SAMPLE_RATE).astype(int)
CHANGE_FRAMES = 3
# Codecs replace what is quiet, and other recordings can share the background. So only frames count that are within
# so many dB of the loud ones and stand clear of the quiet ones, and in them each band's background is drowned.
RANGE_DB = 35.0
CLEAR_DB = 9.0
# Fewer frames than this can match by chance.
FEWEST_FRAMES = 100
# Copies of speech, down to Opus at 12 kbit/s, have been above this, and different stretches of speech below it.
COPY_LIKENESS = 0.25


def fingerprint(samples: np.ndarray) -> np.ndarray:
    """From (samples,) at 16 kHz to (frames, bands). A row has length 1, or 0 where the recording is quiet."""
    padded = np.pad(samples.astype(np.float32), (0, WINDOW_SAMPLES + CHANGE_FRAMES * FRAME_SAMPLES))
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW_SAMPLES)[::FRAME_SAMPLES]
    spectra = np.fft.rfft(frames * np.hanning(WINDOW_SAMPLES).astype(np.float32))[:, : BAND_EDGES[-1]]
    bands = np.add.reduceat(np.abs(spectra) ** 2, BAND_EDGES[:-1], axis=1)
    background = np.percentile(bands, 10, axis=0) * 10 ** (CLEAR_DB / 10) + 1e-12
    power = bands.sum(axis=1)
    is_loud = power > max(np.percentile(power, 99) * 10 ** (-RANGE_DB / 10), 2 * background.sum())
    slopes = np.diff(np.log(bands + background), axis=1)
    changes = slopes[CHANGE_FRAMES:] - slopes[:-CHANGE_FRAMES]
    changes[~(is_loud[CHANGE_FRAMES:] & is_loud[:-CHANGE_FRAMES])] = 0
    return changes / (np.linalg.norm(changes, axis=1, keepdims=True) + 1e-9)


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Of two fingerprints, from 0 to 1: about the share of the shorter that is found in the longer."""
    size = 1 << (len(first) + len(second)).bit_length()
    product = np.fft.rfft(first, size, axis=0) * np.fft.rfft(second, size, axis=0).conj()
    at_best_offset = np.fft.irfft(product.sum(axis=1), size).max()
    frames = min(np.square(first).sum(), np.square(second).sum())
    return float(at_best_offset / max(frames, FEWEST_FRAMES))
