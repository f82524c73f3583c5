"""The front end's buffers, set up from a model."""

import numpy as np

from edgeidx.kernels.energy import new_levels
from edgeidx.kernels.evidence import BOUNDARY_BLOCKS, BOUNDARY_FRAMES, Evidence, Spectra, Voices, listen
from edgeidx.kernels.glr import glr_plan
from edgeidx.kernels.lanes import aligned_zeros, padded
from edgeidx.kernels.mfcc import POWER_FLOOR
from edgeidx.kernels.networks import activity_network, voice_network
from edgeidx.settings import Speech
from edgeidx.speakers.features import cepstral_transform, context_frames, plan_for
from edgeidx.speakers.model import Model
from edgeidx.timing import DELAY_TICKS, FRAME_SAMPLES, STEP_FRAMES, STEP_SAMPLES, STEP_TICKS, TICK_FRAMES

BOUNDARY_CEPSTRA = 19


def _spectra(model: Model) -> Spectra:
    features, plan = model.features, plan_for(model.features)
    samples = aligned_zeros(len(plan.window) - FRAME_SAMPLES + 1 + STEP_SAMPLES)
    mel = aligned_zeros(context_frames(features) // 2 + DELAY_TICKS * TICK_FRAMES + STEP_FRAMES, features.mel_bands)
    mel[:] = np.log(POWER_FLOOR)
    cepstra = aligned_zeros(STEP_FRAMES, padded(features.size))
    return Spectra(
        samples, plan, mel, new_levels(), aligned_zeros(STEP_TICKS, 3), cepstral_transform(features), cepstra
    )


def _voices(model: Model, boundary_frames: int) -> Voices:
    mixture, columns = model.background.mixture, padded(model.features.size)
    gaussians = padded(len(mixture.weights))
    basis = model.background.voice_basis()
    return Voices(
        network=voice_network(model.voice_network),
        tick_vectors=aligned_zeros(STEP_TICKS, model.voice_network["output"].shape[1]),
        mixture=mixture.packed,
        means=mixture.means.astype(np.float32),
        basis=np.add(basis, 0, out=aligned_zeros(*basis.shape)),
        powers=aligned_zeros(STEP_FRAMES, 2 * columns),
        posteriors=aligned_zeros(STEP_FRAMES, gaussians),
        likelihoods=aligned_zeros(STEP_FRAMES),
        counts=aligned_zeros(gaussians),
        sums=aligned_zeros(gaussians, columns),
        glr=glr_plan(boundary_frames, min(BOUNDARY_CEPSTRA, model.features.cepstra), iterations=2, correlation=0),
    )


class Listener:
    """Turns each step of samples into `evidence`, which it overwrites."""

    def __init__(self, model: Model, speech: Speech) -> None:
        margin = speech.energy_margin_db if speech.detector == "energy" else 0.0
        boundary_frames = BOUNDARY_FRAMES + BOUNDARY_BLOCKS * STEP_FRAMES
        spectra, voices = _spectra(model), _voices(model, boundary_frames)
        self.evidence = Evidence(
            activity=aligned_zeros(model.activity_network["output"].shape[1] // 3, 3),
            vector=aligned_zeros(voices.tick_vectors.shape[1] + voices.basis.shape[2]),
            boundary=aligned_zeros(1),
            speech=aligned_zeros(boundary_frames, spectra.cepstra.shape[1]),
            spoken=np.zeros(1 + BOUNDARY_BLOCKS, np.int64),
        )
        self.evidence.activity[:, 0] = 1
        # The latest block's log-mel, as (ticks, frames, bands). It is a view, which each step overwrites.
        self.block_mel = spectra.mel[context_frames(model.features) // 2 :][:STEP_FRAMES].reshape(
            STEP_TICKS, TICK_FRAMES, -1
        )
        self._state = spectra, activity_network(model.activity_network), float(margin), voices, self.evidence

    def step(self, samples: np.ndarray) -> None:
        listen(samples, *self._state)

    def silence_outside(self, first: int, end: int) -> None:
        """Rule out speech beyond these ticks, which count from the audio's end, backwards if negative."""
        activity = self.evidence.activity
        if first > -len(activity):
            activity[: len(activity) + first] = 1, 0, 0
        if end < 0:
            activity[end:] = 1, 0, 0

    def block_speech(self) -> np.ndarray:
        """Which ticks of the latest block are speech."""
        return self.evidence.activity[-STEP_TICKS - DELAY_TICKS : -DELAY_TICKS, 0] < 0.5

    def forget(self) -> None:
        """Wipe the frames of speech that are kept for GLR."""
        self.evidence.speech[:], self.evidence.spoken[:] = 0, 0
