"""How loud an input is, and what is wrong with it in plain words."""

from typing import NamedTuple

import numpy as np

LOWEST_DB = -120.0
NO_SIGNAL_DB = -90.0
QUIET_DB = -50.0
NOISY_DB = -45.0
CLIPPED_LEVEL = 0.98
CLIPPED_SHARE = 0.001
# Speech that stands less than this above the noise is hard to tell from it.
CLEAR_DB = 12.0


def decibels(power: float) -> float:
    return float(10 * np.log10(max(power, 10 ** (LOWEST_DB / 10))))


def power_of(samples: np.ndarray) -> float:
    """A constant offset is not sound, and nor is what is not finite."""
    with np.errstate(all="ignore"):
        centred = samples - samples.sum() / max(len(samples), 1)
        power = float(centred @ centred) / max(len(samples), 1)
    if np.isfinite(power):
        return power
    return power_of(samples[np.abs(samples) < 1e6])


def clipped_samples(samples: np.ndarray) -> int:
    return int(np.count_nonzero(np.abs(samples) >= CLIPPED_LEVEL))


class Levels(NamedTuple):
    """Of one channel, over tenths of a second."""

    loud_db: float
    floor_db: float
    clipping: float

    @classmethod
    def of(cls, samples: np.ndarray, rate: int) -> "Levels":
        tenths = [decibels(power_of(part)) for part in np.array_split(samples, max(10 * len(samples) // rate, 1))]
        loud, floor = np.percentile(tenths, [95, 5]).tolist()
        return cls(loud, floor, clipped_samples(samples) / max(len(samples), 1))

    @property
    def verdict(self) -> tuple[str, str]:
        """A word, and what to do about it."""
        if self.clipping > CLIPPED_SHARE:
            return "clipping", "lower the gain"
        if self.loud_db <= NO_SIGNAL_DB:
            return "silent", "is it muted?"
        if self.loud_db < QUIET_DB:
            return "quiet", "if someone was talking, raise the gain or move it closer"
        if self.floor_db > NOISY_DB or self.loud_db - self.floor_db < CLEAR_DB:
            return "noisy", "if someone was talking, move it closer to them and away from fans"
        return "good", ""
