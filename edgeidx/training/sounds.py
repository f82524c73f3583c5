"""Synthetic sounds that are not speech, of kinds that open recordings lack."""

import numpy as np
from scipy import fft, signal

from edgeidx.timing import SAMPLE_RATE


def _seconds(length: float) -> np.ndarray:
    return np.arange(int(length * SAMPLE_RATE) + 2, dtype=np.float32) / SAMPLE_RATE


def _resonant_noise(samples: int, centres: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    size = fft.next_fast_len(samples, real=True)
    hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE)
    gains = sum(rng.uniform(0.2, 1) / (1 + ((hertz - centre) / width) ** 2) for centre in centres)
    return fft.irfft(fft.rfft(rng.normal(size=size)) * gains, size)[:samples]


def breath(rng: np.random.Generator) -> np.ndarray:
    """In through the mouth, or out on to a close microphone."""
    time = _seconds(rng.uniform(0.25, 1.6))
    centres = (
        rng.uniform([400, 1200, 2300, 3300], [900, 2000, 3200, 6000]) if rng.random() < 0.6 else rng.uniform(20, 300, 2)
    )
    envelope = np.abs(np.sin(np.pi * (time / time[-1]) ** rng.uniform(0.4, 1.5))) ** rng.uniform(0.7, 2)
    return _resonant_noise(len(time), centres, rng.uniform(60, 400), rng) * envelope


def impacts(rng: np.random.Generator) -> np.ndarray:
    """Knocks, steps, keys, cups or a door: a run of strikes on one object."""
    pitch, time = np.exp(rng.uniform(np.log(70), np.log(3000))), _seconds(0.4)
    modes = np.minimum(pitch * rng.uniform(1, 6, 6), 7800)
    strike = _resonant_noise(len(time), modes, pitch * 10 ** rng.uniform(-2, 0), rng)
    strike *= np.exp(-time / 10 ** rng.uniform(-2.5, -1))
    gaps = rng.uniform(0.07, 0.5) * rng.lognormal(0, rng.uniform(0, 0.6), rng.integers(1, 16))
    out = np.zeros(int(gaps.sum() * SAMPLE_RATE) + len(time))
    for start in ((np.cumsum(gaps) - gaps[0]) * SAMPLE_RATE).astype(int):
        out[start : start + len(time)] += strike * rng.lognormal(0, 0.4)
    return out


def rustle(rng: np.random.Generator) -> np.ndarray:
    """Paper or cloth."""
    time = _seconds(rng.uniform(0.3, 3))
    knots = rng.lognormal(0, 1.2, int(time[-1] * rng.uniform(5, 60)) + 2)
    envelope = np.interp(time, np.linspace(0, time[-1], len(knots)), knots) * np.hanning(len(time))
    return _resonant_noise(len(time), rng.uniform(100, 7000, 3), rng.uniform(300, 3000), rng) * envelope


def notes(rng: np.random.Generator) -> np.ndarray:
    """A tune, a ring tone or beeps, on one made-up instrument."""
    beat = rng.uniform(0.1, 0.6)
    root = np.exp(rng.uniform(np.log(80), np.log(700)))
    time = _seconds(beat * rng.uniform(0.6, 3))
    cycle = fft.irfft(np.r_[0, rng.lognormal(0, 1, 14) / np.arange(1, 15) ** rng.uniform(0.3, 2.5)], 1024)
    envelope = np.exp(-time * rng.uniform(0, 8)) * signal.windows.tukey(len(time), rng.uniform(0.01, 0.5))
    vibrato = time + rng.choice([0, 0, 5e-4]) * np.sin(2 * np.pi * rng.uniform(4, 7) * time)
    count = rng.integers(3, 16)
    out = np.zeros(int(count * beat * SAMPLE_RATE) + len(time))
    for start in (np.repeat(np.arange(count), rng.integers(1, 4)) * beat * SAMPLE_RATE).astype(int):
        phase = root * 2 ** (rng.integers(-5, 13) / 12) * vibrato
        out[start : start + len(time)] += cycle[(phase * 1024).astype(int) % 1024] * envelope
    return out


def laugh(vowel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Someone's vowel, raised in pitch and repeated in breathy bursts that fall and fade."""
    period = rng.uniform(0.16, 0.26)
    speed = rng.uniform(1.05, 1.6)
    breathiness = 10 ** rng.uniform(-1, 0.3)
    bursts = []
    for index in range(rng.integers(3, 9)):
        air = breath(rng)
        air = np.resize(air[len(air) // 3 :], int(period * rng.uniform(0.9, 1.1) * SAMPLE_RATE))
        burst = air / air.std() * np.hanning(len(air)) * breathiness * 0.5
        voiced = np.interp(np.arange(0, len(vowel), speed), np.arange(len(vowel)), vowel)[
            : int(len(air) * rng.uniform(0.3, 0.55))
        ]
        burst[len(air) // 3 :][: len(voiced)] += voiced / (voiced.std() + 1e-6) * np.hanning(len(voiced))
        bursts.append(burst * rng.uniform(0.7, 1) * 0.85**index)
        speed *= rng.uniform(0.93, 1.02)
    return np.concatenate(bursts)


SYNTHESIZERS = (breath, breath, breath, impacts, impacts, rustle, notes)
