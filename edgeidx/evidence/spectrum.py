"""Log-mel frames, levels and cepstra, which the small sources share."""

import numpy as np

from edgeidx.config.settings import Features
from edgeidx.kernels.dense import affine, copy, shift
from edgeidx.kernels.energy import new_levels, track_levels
from edgeidx.kernels.jit import kernel, steady
from edgeidx.kernels.mfcc import POWER_FLOOR, MelPlan, log_mel
from edgeidx.kernels.simd import aligned_zeros, padded
from edgeidx.models.features import cepstral_transform, context_frames, plan_for
from edgeidx.timing import DELAY_TICKS, FRAME_SAMPLES, STEP_FRAMES, STEP_SAMPLES, STEP_TICKS, TICK_FRAMES


@kernel
def _analyse(
    fresh: np.ndarray, samples: np.ndarray, plan: MelPlan, mel: np.ndarray, range_db: np.ndarray, levels: np.ndarray
) -> None:
    shift(samples, STEP_SAMPLES)
    latest = samples[-STEP_SAMPLES:]
    for index in range(STEP_SAMPLES):
        # NaN or infinity would stay in the networks' memory for ever.
        latest[index] = fresh[index] if abs(fresh[index]) < 1e6 else 0
    shift(mel, STEP_FRAMES)
    log_mel(samples, plan, mel[-STEP_FRAMES:])
    track_levels(mel[-STEP_FRAMES:], range_db, levels)


@kernel
def _speech_cepstra(mel: np.ndarray, transform: np.ndarray, activity: np.ndarray, out: np.ndarray) -> int:
    affine(mel, 1, transform, -np.inf, out)
    frames = 0
    for tick in range(STEP_TICKS):
        if activity[tick - STEP_TICKS - DELAY_TICKS, 0] < 0.5:
            copy(out[frames:], out[tick * TICK_FRAMES : (tick + 1) * TICK_FRAMES])
            frames += TICK_FRAMES
    return frames


class Spectrum:
    """Each step overwrites its public arrays."""

    def __init__(self, features: Features) -> None:
        self._plan = plan_for(features)
        self._transform = cepstral_transform(features)
        self._samples = aligned_zeros(len(self._plan.window) - FRAME_SAMPLES + 1 + STEP_SAMPLES)
        context = context_frames(features) // 2
        self._mel = aligned_zeros(context + DELAY_TICKS * TICK_FRAMES + STEP_FRAMES, features.mel_bands)
        self._mel[:] = np.log(POWER_FLOOR)
        self._cepstra = aligned_zeros(STEP_FRAMES, padded(features.size))
        self._analyse, self._speech_cepstra = steady(_analyse), steady(_speech_cepstra)
        self.range_db = new_levels()
        self.samples = self._samples[-STEP_SAMPLES:]
        self.mel = self._mel[-STEP_FRAMES:]
        self.block_mel = self._mel[context:][:STEP_FRAMES].reshape(STEP_TICKS, TICK_FRAMES, -1)
        self.levels = aligned_zeros(STEP_TICKS, 3)

    def process(self, samples: np.ndarray) -> None:
        """`samples` is (3200,) contiguous float32."""
        self._analyse(samples, self._samples, self._plan, self._mel, self.range_db, self.levels)

    def speech_cepstra(self, activity: np.ndarray) -> np.ndarray:
        """(frames, columns) for the latest block's ticks that `activity` calls speech."""
        return self._cepstra[: self._speech_cepstra(self._mel, self._transform, activity, self._cepstra)]
