"""Fits the whitening of CAM++'s embeddings, so that a room, a narrow band or a short window weighs less than the voice.

usage: python -m tools.make_whitening MODELS READERS RESPONSES
READERS is in LibriSpeech's layout, and RESPONSES holds rooms' impulse responses at 16 kHz.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, oaconvolve, sosfilt

from edgeidx.kernels.mfcc import kaldi_plan
from edgeidx.models.features import spectrogram
from edgeidx.models.large import FILTER_BANDS, WHITENING, Embedder
from edgeidx.models.large_files import EMBEDDING
from edgeidx.timing import SAMPLE_RATE

PLAN = kaldi_plan(FILTER_BANDS)
WINDOWS = 14  # of each reader
WINDOW_FRAMES = 40, 70, 100, 160, 160
# Added to the variance in every direction, against 1 for the mean variance: this few readers say little of the rest.
SHRINKAGE = 1.0


def degraded(audio: np.ndarray, responses: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.45:
        audio = oaconvolve(audio, responses[rng.integers(len(responses))])[: len(audio)]
    if rng.random() < 0.5:
        white = np.fft.rfft(rng.normal(size=len(audio)))
        noise = np.fft.irfft(white / np.arange(20, len(white) + 20) ** rng.random(), len(audio))
        audio = audio + noise / noise.std() * audio.std() * 10 ** (-rng.uniform(8, 30) / 20)
    if rng.random() < 0.35:
        audio = sosfilt(butter(2, rng.uniform(100, 350), "highpass", fs=SAMPLE_RATE, output="sos"), audio)
        audio = soxr.resample(soxr.resample(audio, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)
    elif rng.random() < 0.3:
        audio = sosfilt(butter(rng.integers(2, 10), rng.uniform(3000, 7000), fs=SAMPLE_RATE, output="sos"), audio)
    return np.round(audio / audio.std() * rng.uniform(300, 3000)) / 32768


def embeddings_of(path: Path, embedder: Embedder, responses: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """(windows, 192) of one reader, each window mostly speech and in conditions of its own."""
    audio = soundfile.read(path, dtype="float32")[0]
    power = np.exp(spectrogram(audio, PLAN)).sum(axis=1)
    is_speech = power > 0.003 * np.percentile(power, 90)
    embeddings = []
    for frames in rng.choice(WINDOW_FRAMES, WINDOWS):
        spoken = np.convolve(is_speech, np.ones(frames), "valid")
        start = rng.choice(np.flatnonzero(spoken >= 0.75 * spoken.max()))
        embeddings.append(embedder.direction(spectrogram(degraded(audio, responses, rng), PLAN)[start:][:frames]))
    return np.array(embeddings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("models", "readers", "responses"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    embedder, rng = Embedder(arguments.models / EMBEDDING.name), np.random.default_rng(0)
    responses = [soundfile.read(path)[0] for path in sorted(arguments.responses.iterdir())]
    clips = [min(reader.rglob("*.flac")) for reader in sorted(arguments.readers.iterdir())]
    embeddings = np.array([embeddings_of(clip, embedder, responses, rng) for clip in clips])
    within = np.concatenate(embeddings - embeddings.mean(axis=1, keepdims=True))
    variances, directions = np.linalg.eigh(within.T @ within)
    matrix = directions / np.sqrt(variances / variances.mean() + SHRINKAGE)
    np.savez(WHITENING, mean=embeddings.mean(axis=(0, 1)), matrix=matrix.astype(np.float16))


if __name__ == "__main__":
    main()
