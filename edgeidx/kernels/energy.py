"""Adaptive short-time energy: each tick's level against the room's recent peak and floor."""

import numpy as np

from edgeidx.kernels.jit import kernel
from edgeidx.kernels.simd import WIDTH, exp, load, splat, total
from edgeidx.timing import TICK_FRAMES, TICK_SECONDS

PEAK_FALL_DB = 0.5 * TICK_SECONDS
FLOOR_RISE_DB = 2.0 * TICK_SECONDS
# A muted input sends zeros. They say nothing of the room, so they must not drag its floor down.
MUTED_DB = -115.0


def new_levels() -> np.ndarray:
    """The peak and the floor in dB, before any sound."""
    return np.array([-np.inf, np.inf], np.float32)


@kernel
def track_levels(mel: np.ndarray, levels: np.ndarray, out: np.ndarray) -> None:
    """For each tick of `mel` (frames, bands), fill `out` (ticks, 3), in units of 20 dB. `levels` is `new_levels`.

    They are the distance below the peak, the distance above the floor, and 1 if the input is muted.
    """
    size = TICK_FRAMES * mel.shape[1]
    for tick in range(len(out)):
        power = splat(0)
        for offset in range(tick * size, (tick + 1) * size, WIDTH):
            power += exp(load(mel, offset))
        level = 10 * np.log10(total(power) / size)
        muted = level < MUTED_DB
        if not muted:
            levels[0] = max(level, levels[0] - PEAK_FALL_DB)
            levels[1] = min(level, levels[1] + FLOOR_RISE_DB)
        out[tick, 0] = 3 if muted else min((levels[0] - level) / 20, 3)
        out[tick, 1] = 0 if muted else min((level - levels[1]) / 20, 3)
        out[tick, 2] = muted


@kernel
def decide_by_energy(tick_levels: np.ndarray, margin_db: float, activity: np.ndarray) -> None:
    """Speech stands `margin_db` above the floor, and at least a third of the way from there to the peak.

    Both arrays are (ticks, 3).
    """
    for tick in range(len(activity)):
        below_peak, above_floor = tick_levels[tick, 0], tick_levels[tick, 1]
        speech = 20 * above_floor > margin_db and 2 * above_floor > below_peak
        activity[tick, 0], activity[tick, 1], activity[tick, 2] = not speech, speech, 0
