"""Finds the speech in one person's recording."""

import numpy as np

from edgeidx.evidence.activity import ActivitySource
from edgeidx.evidence.front_end import FrontEnd
from edgeidx.models.model import Model
from edgeidx.timing import STEP_SAMPLES

# Less speech than this says nothing of a voice.
FEWEST_FRAMES = 50


def speech_in(audio: np.ndarray, model: Model) -> np.ndarray:
    """(frames, bands) of spectra in which someone talks, from (samples,) at 16 kHz."""
    front_end = FrontEnd(model, [ActivitySource(model)])
    padded = np.pad(audio.astype(np.float32), (0, -len(audio) % STEP_SAMPLES + STEP_SAMPLES))
    steps = map(front_end.process, padded.reshape(-1, STEP_SAMPLES))
    ticks = np.concatenate([evidence.spectra[evidence.clean_speech()] for evidence in steps])
    return ticks.reshape(-1, ticks.shape[2])
