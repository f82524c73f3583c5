"""How much of what the microphone hears is the loudspeaker's echo.

Each band's power is predicted from the loudspeaker's recent powers in that band. Working on power, not on
samples, makes it indifferent to a drift between the two signals and to the loudspeaker's distortion.
"""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.dense import shift
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import WIDTH, Lanes, aligned_zeros, exp, load, log, maximum, splat, store, total
from edgeidx.timing import TICK_FRAMES

# The sound's delay and the room's reverberation must fit in this many ticks.
LAGS = 20
# Too high a prediction only hides people in the room, so it starts high and is learnt downwards.
FIRST_GAIN, LEAST_GAIN = 10.0, 1e-7
FALL, RISE = 0.5, 0.15
NOISE_RISE = 1.01
# A band holds another sound if it is this many nepers above the prediction (7 dB).
MARGIN = 1.6


class Echo(NamedTuple):
    played: np.ndarray  # (lags, bands) of power, the newest last
    gains: np.ndarray  # (lags, bands) from that to the microphone's power
    noise: np.ndarray  # (bands,) the microphone's least power


def new_echo(bands: int) -> Echo:
    echo = Echo(aligned_zeros(LAGS, bands), aligned_zeros(LAGS, bands), aligned_zeros(bands))
    echo.gains[:], echo.noise[:] = FIRST_GAIN, 1
    return echo


@helper
def _between(x: Lanes, low: float, high: float) -> Lanes:
    return 0 - maximum(0 - maximum(x, low), -high)


@helper
def _power(mel: np.ndarray, tick: int, band: int) -> Lanes:
    power = splat(0)
    for frame in range(tick * TICK_FRAMES, (tick + 1) * TICK_FRAMES):
        power += exp(load(mel[frame], band))
    return power


@kernel
def weigh_echo(heard_mel: np.ndarray, played_mel: np.ndarray, echo: Echo, out: np.ndarray) -> None:
    """From two (frames, bands), `out` (ticks, 2): the shares of bands that echo fills, and that hold other sound."""
    bands = len(echo.noise)
    for tick in range(len(out)):
        shift(echo.played, 1)
        filled = other = splat(0)
        for band in range(0, bands, WIDTH):
            store(echo.played[-1], band, _power(played_mel, tick, band))
            heard, predicted = _power(heard_mel, tick, band), splat(0)
            noise = 0 - maximum(0 - heard, load(echo.noise, band) * -NOISE_RISE)
            store(echo.noise, band, noise)
            for lag in range(LAGS):
                predicted += load(echo.gains[lag], band) * load(echo.played[lag], band)
            expected = predicted + 3 * noise
            surprise = log(heard / expected)
            other += _between(surprise - MARGIN + 0.5, 0.0, 1.0)
            filled += _between(predicted / (heard + 10 * noise) * 2, 0.0, 1.0)
            # Steps are bounded, and smaller upwards, so that talking over the loudspeaker teaches little.
            step = (_between(surprise, -1.0, 0.0) * FALL + _between(surprise, 0.0, 1.0) * RISE) / expected
            for lag in range(LAGS):
                gain = load(echo.gains[lag], band)
                gain += gain * step * gain * load(echo.played[lag], band)
                store(echo.gains[lag], band, _between(gain, LEAST_GAIN, 100 * FIRST_GAIN))
        out[tick, 0], out[tick, 1] = total(filled) / bands, total(other) / bands
