"""The front end's buffers, set up from a model."""

import numpy as np

from edgeidx.config.settings import Speech
from edgeidx.kernels.energy import new_levels
from edgeidx.kernels.evidence import (
    BOUNDARY_BLOCKS,
    BOUNDARY_FRAMES,
    RESTING_STEPS,
    Evidence,
    Spectra,
    Voices,
    describe,
    hear,
)
from edgeidx.kernels.glr import glr_plan
from edgeidx.kernels.jit import steady
from edgeidx.kernels.mfcc import POWER_FLOOR
from edgeidx.kernels.simd import aligned_zeros, padded
from edgeidx.kernels.tdnn import activity_network, voice_network
from edgeidx.models.features import cepstral_transform, context_frames, plan_for
from edgeidx.models.model import Model
from edgeidx.timing import DELAY_TICKS, FRAME_SAMPLES, STEP_FRAMES, STEP_SAMPLES, STEP_SECONDS, STEP_TICKS, TICK_FRAMES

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
    return Voices(
        network=voice_network(model.packed_voice),
        tick_vectors=aligned_zeros(STEP_TICKS, model.voice_network["output"].shape[1]),
        mixture=mixture.packed,
        means=mixture.means.astype(np.float32),
        basis=model.background.voice_basis,
        powers=aligned_zeros(STEP_FRAMES, 2 * columns),
        posteriors=aligned_zeros(STEP_FRAMES, gaussians),
        likelihoods=aligned_zeros(STEP_FRAMES),
        counts=aligned_zeros(gaussians),
        sums=aligned_zeros(gaussians, columns),
        glr=glr_plan(boundary_frames, min(BOUNDARY_CEPSTRA, model.features.cepstra), iterations=2, correlation=0),
        quiet_steps=np.zeros(1, np.int64),
    )


def block_speech(activity: np.ndarray) -> np.ndarray:
    """Which ticks of the latest block are speech."""
    return activity[-STEP_TICKS - DELAY_TICKS : -DELAY_TICKS, 0] < 0.5


class Ear:
    """Turns each step of samples into log-mel frames and `activity`."""

    def __init__(self, model: Model, speech: Speech) -> None:
        self.spectra = _spectra(model)
        self.activity = aligned_zeros(model.activity_network["output"].shape[1] // 3, 3)
        self.activity[:, 0] = 1
        # Views, which each step overwrites: of its own frames, and of the block's as (ticks, frames, bands).
        self.step_mel = self.spectra.mel[-STEP_FRAMES:]
        self.block_mel = self.spectra.mel[context_frames(model.features) // 2 :][:STEP_FRAMES].reshape(
            STEP_TICKS, TICK_FRAMES, -1
        )
        margin = float(speech.energy_margin_db) if speech.detector == "energy" else 0.0
        network = activity_network(model.packed_activity)
        # What it has learnt of the room, without any of its sound.
        self.memory = [self.spectra.levels, network.memory, network.cell]
        self._state = self.spectra, network, margin, self.activity
        self._hear = steady(hear)

    def hear(self, samples: np.ndarray) -> None:
        """`samples` is one step of contiguous float32."""
        self._hear(samples, *self._state)


class Listener(Ear):
    """Adds the rest of the `evidence`, which it overwrites at each step."""

    def __init__(self, model: Model, speech: Speech) -> None:
        super().__init__(model, speech)
        boundary_frames = BOUNDARY_FRAMES + BOUNDARY_BLOCKS * STEP_FRAMES
        self._voices = voices = _voices(model, boundary_frames)
        self.evidence = Evidence(
            activity=self.activity,
            vector=aligned_zeros(voices.tick_vectors.shape[1] + voices.basis.shape[2]),
            boundary=aligned_zeros(1),
            speech=aligned_zeros(boundary_frames, self.spectra.cepstra.shape[1]),
            spoken=np.zeros(1 + BOUNDARY_BLOCKS, np.int64),
            clean=np.ones(1, bool),
        )
        self._describe = steady(describe)

    @property
    def rested_seconds(self) -> float:
        return max(int(self._voices.quiet_steps[0]) - RESTING_STEPS, 0) * STEP_SECONDS

    def describe(self) -> None:
        """After `hear`, and after any change to the activity."""
        self._describe(self.spectra, self._voices, self.evidence)

    def silence_outside(self, first: int, end: int) -> None:
        """Rule out speech beyond these ticks, which count from the audio's end, backwards if negative."""
        activity = self.evidence.activity
        if first > -len(activity):
            activity[: len(activity) + first] = 1, 0, 0
        if end < 0:
            activity[end:] = 1, 0, 0

    def forget(self) -> None:
        """Wipe the speech that is kept for GLR, and wake the voice network, so that quiet replaces what it holds."""
        self.evidence.speech[:], self.evidence.spoken[:], self._voices.quiet_steps[:] = 0, 0, 0
