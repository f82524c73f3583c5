"""What a model's Gaussians describe: cepstra, and optionally energy and deltas."""

import numpy as np

from edgeidx.config.settings import Features
from edgeidx.kernels.dense import affine, pack
from edgeidx.kernels.mfcc import MelPlan, cosine_basis, log_mel, mel_plan
from edgeidx.kernels.simd import padded
from edgeidx.timing import FRAME_SAMPLES, SAMPLE_RATE

_DELTA_TAPS = np.array([-2, -1, 0, 1, 2]) / 10


def plan_for(features: Features) -> MelPlan:
    return mel_plan(features.window_ms * SAMPLE_RATE // 1000, features.mel_bands, features.pre_emphasis)


def spectrogram(audio: np.ndarray, plan: MelPlan) -> np.ndarray:
    """(frames, bands) of log-mel from (samples,), as the engine makes them: frame f ends at sample 160 (f + 1)."""
    mel = np.empty((len(audio) // FRAME_SAMPLES, len(plan.filters)), np.float32)
    history = np.zeros(len(plan.window) - FRAME_SAMPLES + 1, np.float32)
    log_mel(np.concatenate([history, audio], dtype=np.float32), plan, mel)
    return mel


def context_frames(features: Features) -> int:
    """How many earlier log-mel frames one frame of features needs."""
    return len(_DELTA_TAPS) - 1 if features.deltas else 0


def cepstral_transform(features: Features) -> np.ndarray:
    """Cepstra, energy (the zeroth cepstrum) and deltas are together one packed map of log-mel frames."""
    basis = np.roll(cosine_basis(features.mel_bands, features.cepstra + 1), -1, axis=1)
    basis = basis[:, : features.cepstra + features.energy]
    if features.deltas:
        basis = np.concatenate([np.hstack([basis * (tap == 0), basis * tap]) for tap in _DELTA_TAPS])
    return pack(basis)


def cepstra(mel: np.ndarray, features: Features, transform: np.ndarray) -> np.ndarray:
    """From `mel` (frames, bands), the features as (frames, columns), padded for the kernels."""
    out = np.empty((len(mel), padded(features.size)), np.float32)
    affine(np.pad(mel, ((context_frames(features) // 2,) * 2, (0, 0)), "edge"), 1, transform, -np.inf, out)
    return out
