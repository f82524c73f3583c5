"""Labelled recordings as worse microphones and fidgeting people would give them."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter

from bench.running import Labelled
from edgeidx.evaluation.scoring import within
from edgeidx.formats.labels import Stretch
from edgeidx.timing import FRAME_SAMPLES, SAMPLE_RATE


def _as_16_bit(audio: np.ndarray) -> np.ndarray:
    return (np.rint(np.clip(audio, -1, 1) * 32767) / 32768).astype(np.float32)


def quieter(recording: Labelled) -> Labelled:
    return replace(recording, audio=_as_16_bit(recording.audio / 10))


def muted(recording: Labelled) -> Labelled:
    """A minute of digital zeros, a third of the way in."""
    at = len(recording.audio) // 3 // SAMPLE_RATE

    def moved(stretches: list[Stretch]) -> list[Stretch]:
        later = within(stretches, [(at, np.inf)])
        return within(stretches, [(0, at)]) + [Stretch(start + 60, end + 60, speaker) for start, end, speaker in later]

    scored = [(start, end) for start, end, _ in moved([Stretch(*span, "") for span in recording.scored])]
    audio = np.insert(recording.audio, at * SAMPLE_RATE, np.zeros(60 * SAMPLE_RATE))
    return Labelled(audio, moved(recording.truth), [*scored, (at, at + 60)])


def conference(recording: Labelled) -> Labelled:
    """Up to 20 dB of automatic gain with a half-second memory, and a gate that takes 30 dB off the pauses."""
    frames = recording.audio[: len(recording.audio) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    power = (frames.astype(float) ** 2).mean(axis=1) + 1e-12
    floor, loud = np.percentile(power[power > 2e-12], [10, 90])
    gain = 0.05 / np.sqrt(np.maximum(lfilter([0.02], [1, -0.98], power), loud / 100))
    is_open = maximum_filter1d(power > min(floor * 4, loud / 30), 21, origin=10)
    gain = np.interp(np.arange(frames.size) / FRAME_SAMPLES, np.arange(len(gain)), gain * np.where(is_open, 1, 0.03))
    return replace(recording, audio=_as_16_bit(frames.ravel() * gain))


def nearer(recording: Labelled) -> Labelled:
    """From half way, the person who talks most is 10 dB louder wherever they talk."""
    speakers = {stretch.speaker for stretch in recording.truth}
    mover = max(speakers, key=lambda who: sum(end - start for start, end, speaker in recording.truth if speaker == who))
    audio = recording.audio / 10**0.5
    for start, end, speaker in within(recording.truth, [(len(audio) / 2 / SAMPLE_RATE, np.inf)]):
        if speaker == mover:
            span = slice(int(start * SAMPLE_RATE), int(end * SAMPLE_RATE))
            audio[span] = recording.audio[span]
    return replace(recording, audio=_as_16_bit(audio))


CONDITIONS = {
    "20 dB quieter": quieter,
    "a minute muted": muted,
    "automatic gain and a gate": conference,
    "one voice 10 dB louder": nearer,
}
