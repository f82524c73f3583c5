"""One step of audio to what the trackers reason about: activity, a voice vector and a GLR score."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.dense import add_scaled, affine, copy, shift
from edgeidx.kernels.energy import decide_by_energy, track_levels
from edgeidx.kernels.glr import GlrPlan, glr
from edgeidx.kernels.gmm import accumulate, project, score_frames
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.mfcc import MelPlan, log_mel
from edgeidx.kernels.tdnn import ActivityNetwork, VoiceNetwork, detect, embed
from edgeidx.timing import DELAY_TICKS, STEP_FRAMES, STEP_SAMPLES, STEP_TICKS, TICK_FRAMES

# GLR judges the boundary at the start of the block that is this many from the end.
BOUNDARY_BLOCKS = 4
# Its score depends on how many frames it sees, so each side has the same number every time.
BOUNDARY_FRAMES = 60
# The voice network rests once the chance of speech has been this low for so many steps. What it has then last
# heard is the same quiet room as what it misses, so it needs no catching up.
FAINT_SPEECH, RESTING_STEPS = 0.05, 10


class Evidence(NamedTuple):
    """What is known of the latest block. A block is five ticks, and ends `DELAY_TICKS` before the audio does."""

    activity: np.ndarray  # probabilities of nobody, one and several, for the latest ticks up to the audio's end
    vector: np.ndarray  # the voice network's part, then the eigenvoices' part
    boundary: np.ndarray  # one GLR score, or NaN where there is too little speech for one
    speech: np.ndarray  # the features of the latest frames of speech, pauses left out
    spoken: np.ndarray  # how many of those each of the latest blocks gave, after the total before them
    clean: np.ndarray  # one flag: false if the loudspeaker may be in the block, so that nothing is learnt from it


class Spectra(NamedTuple):
    samples: np.ndarray
    plan: MelPlan
    mel: np.ndarray
    levels: np.ndarray
    tick_levels: np.ndarray
    transform: np.ndarray
    cepstra: np.ndarray


class Voices(NamedTuple):
    network: VoiceNetwork
    tick_vectors: np.ndarray
    mixture: np.ndarray
    means: np.ndarray
    basis: np.ndarray
    powers: np.ndarray
    posteriors: np.ndarray
    likelihoods: np.ndarray
    counts: np.ndarray
    sums: np.ndarray
    glr: GlrPlan
    quiet_steps: np.ndarray


@helper
def _keep_speech(spectra: Spectra, block_activity: np.ndarray, evidence: Evidence) -> int:
    frames = 0
    for tick in range(STEP_TICKS):
        if block_activity[tick, 0] < 0.5:
            copy(spectra.cepstra[frames:], spectra.cepstra[tick * TICK_FRAMES : (tick + 1) * TICK_FRAMES])
            frames += TICK_FRAMES
    shift(evidence.speech, frames)
    copy(evidence.speech[len(evidence.speech) - frames :], spectra.cepstra[:frames])
    earlier = min(evidence.spoken[0] + evidence.spoken[1], BOUNDARY_FRAMES)
    shift(evidence.spoken, 1)
    evidence.spoken[0], evidence.spoken[-1] = earlier, frames
    return frames


@helper
def _describe_voice(voices: Voices, frames: np.ndarray, block_activity: np.ndarray, vector: np.ndarray) -> None:
    vector[:] = 0
    for tick in range(STEP_TICKS):
        add_scaled(vector, voices.tick_vectors[tick], 1 - block_activity[tick, 0])
    if len(frames):
        voices.counts[:] = 0
        voices.sums.reshape(-1)[:] = 0
        score_frames(frames, voices.mixture, voices.powers, voices.posteriors, voices.likelihoods)
        accumulate(frames, voices.posteriors, voices.counts, voices.sums)
        project(voices.counts, voices.sums, voices.means, voices.basis, vector[voices.tick_vectors.shape[1] :])


@kernel
def hear(
    samples: np.ndarray, spectra: Spectra, detector: ActivityNetwork, energy_margin_db: float, activity: np.ndarray
) -> None:
    """Take one step of samples. A margin above zero selects the energy detector in place of the network."""
    shift(spectra.samples, STEP_SAMPLES)
    fresh = spectra.samples[-STEP_SAMPLES:]
    for index in range(STEP_SAMPLES):
        # NaN or infinity would stay in the networks' memory for ever.
        fresh[index] = samples[index] if abs(samples[index]) < 1e6 else 0
    shift(spectra.mel, STEP_FRAMES)
    mel = spectra.mel[-STEP_FRAMES:]
    log_mel(spectra.samples, spectra.plan, mel)
    track_levels(mel, spectra.levels, spectra.tick_levels)
    if energy_margin_db > 0:
        shift(activity, STEP_TICKS)
        decide_by_energy(spectra.tick_levels, energy_margin_db, activity[-STEP_TICKS:])
    else:
        detect(detector, mel, spectra.tick_levels, activity)


@kernel
def describe(spectra: Spectra, voices: Voices, evidence: Evidence) -> None:
    """Fill in the rest of the evidence, for the ticks that its activity calls speech."""
    voices.quiet_steps[0] += 1
    for nobody in evidence.activity[-STEP_TICKS - DELAY_TICKS :, 0]:
        if nobody < 1 - FAINT_SPEECH:
            voices.quiet_steps[0] = 0
    if voices.quiet_steps[0] <= RESTING_STEPS:
        embed(voices.network, spectra.mel[-STEP_FRAMES:], voices.tick_vectors)
    affine(spectra.mel, 1, spectra.transform, -np.inf, spectra.cepstra)
    block_activity = evidence.activity[-STEP_TICKS - DELAY_TICKS : -DELAY_TICKS]
    frames = _keep_speech(spectra, block_activity, evidence)
    _describe_voice(voices, spectra.cepstra[:frames], block_activity, evidence.vector)
    left, right = evidence.spoken[0], evidence.spoken[1:].sum()
    evidence.boundary[0] = np.nan
    if evidence.spoken[1] and min(left, right) >= BOUNDARY_FRAMES:
        evidence.boundary[0] = glr(evidence.speech[-left - right :][: 2 * left], left, voices.glr)
