"""Log-mel frames, levels and cepstra, which the sources share."""

import numpy as np

from edgeidx.config.settings import Features
from edgeidx.kernels.dense import affine, copy, shift
from edgeidx.kernels.energy import new_levels, track_levels
from edgeidx.kernels.jit import kernel, steady
from edgeidx.kernels.mfcc import FFT_SIZE, POWER_FLOOR, MelPlan, kaldi_plan, log_mel
from edgeidx.kernels.simd import aligned_zeros, padded
from edgeidx.models.features import cepstral_transform, context_frames, plan_for
from edgeidx.models.large import FILTER_BANDS
from edgeidx.timing import DELAY_TICKS, FRAME_SAMPLES, STEP_FRAMES, STEP_SAMPLES, STEP_TICKS, TICK_FRAMES


@kernel
def _add_frames(samples: np.ndarray, plan: MelPlan, frames: np.ndarray) -> None:
    """The last of a step's frames ends where the samples do."""
    shift(frames, STEP_FRAMES)
    log_mel(samples[FRAME_SAMPLES - STEP_SAMPLES - len(plan.window) - 1 :], plan, frames[-STEP_FRAMES:])


@kernel
def _analyse(
    fresh: np.ndarray, samples: np.ndarray, plan: MelPlan, mel: np.ndarray, range_db: np.ndarray, levels: np.ndarray
) -> None:
    shift(samples, STEP_SAMPLES)
    latest = samples[-STEP_SAMPLES:]
    for index in range(STEP_SAMPLES):
        # NaN or infinity would stay in the networks' memory for ever.
        latest[index] = fresh[index] if abs(fresh[index]) < 1e6 else 0
    _add_frames(samples, plan, mel)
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

    def __init__(self, features: Features, with_filter_banks: bool = False) -> None:
        self._plan = plan_for(features)
        self._transform = cepstral_transform(features)
        self._kaldi_plan = kaldi_plan(FILTER_BANDS) if with_filter_banks else None
        self._samples = aligned_zeros(FFT_SIZE + STEP_SAMPLES)
        context = context_frames(features) // 2
        self._mel = aligned_zeros(context + DELAY_TICKS * TICK_FRAMES + STEP_FRAMES, features.mel_bands)
        self._filter_banks = aligned_zeros(len(self._mel) - context, FILTER_BANDS if with_filter_banks else 0)
        self._mel[:] = self._filter_banks[:] = np.log(POWER_FLOOR)
        self._cepstra = aligned_zeros(STEP_FRAMES, padded(features.size))
        self._analyse = steady(_analyse)
        self._speech_cepstra = steady(_speech_cepstra)
        self.range_db = new_levels()
        self.samples = self._samples[-STEP_SAMPLES:]
        self.mel = self._mel[-STEP_FRAMES:]
        self.filter_banks = self._filter_banks[-STEP_FRAMES:]
        self._block_mel = self._mel[context:][:STEP_FRAMES].reshape(STEP_TICKS, TICK_FRAMES, -1)
        self.levels = aligned_zeros(STEP_TICKS, 3)

    def process(self, samples: np.ndarray) -> None:
        """`samples` is (3200,) contiguous float32."""
        self._analyse(samples, self._samples, self._plan, self._mel, self.range_db, self.levels)
        if self._kaldi_plan:
            _add_frames(self._samples, self._kaldi_plan, self._filter_banks)

    def block(self) -> np.ndarray:
        """(5 ticks, 4 frames, bands) of the latest block: log-mel, then any filter banks."""
        if not self._kaldi_plan:
            return self._block_mel
        return np.dstack([self._block_mel, self._filter_banks[:STEP_FRAMES].reshape(STEP_TICKS, TICK_FRAMES, -1)])

    def speech_cepstra(self, activity: np.ndarray) -> np.ndarray:
        """(frames, columns) for the latest block's ticks that `activity` calls speech."""
        return self._cepstra[: self._speech_cepstra(self._mel, self._transform, activity, self._cepstra)]
