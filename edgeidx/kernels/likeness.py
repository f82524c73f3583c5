"""Comparing voices. A voice is a sum of unit vectors, one a block, each weighted by its seconds of speech."""

from typing import Any

import numpy as np

from edgeidx.kernels.jit import helper
from edgeidx.kernels.simd import dot

USUAL_TIGHTNESS = 0.55


@helper
def cosine(left: np.ndarray, right: np.ndarray) -> float:
    return dot(left, right) / np.sqrt(dot(left, left) * dot(right, right) + 1e-9)


@helper
def maturity(seconds: float, young_seconds: float) -> float:
    """How near a voice learnt from this much speech lies to the true one, as a cosine."""
    return np.sqrt((seconds + 1e-3) / (seconds + young_seconds))


@helper
def tight_length(voice: np.ndarray, seconds: float, tuning: Any) -> float:
    """The voice's length without the luck of a small sample. For each second, it is higher the less a person varies."""
    return np.sqrt(dot(voice, voice)) * maturity(seconds, tuning.young_seconds)


@helper
def score_stretch(similarity: float, seconds: float, known: float, threshold: float) -> float:
    """For a speaker against a newcomer. `similarity` is summed over the seconds; a barely known voice scores near 0."""
    return (similarity - threshold * seconds * known) * np.sqrt(known)


@helper
def likeness(left: np.ndarray, left_seconds: float, right: np.ndarray, right_seconds: float, tuning: Any) -> float:
    """The cosine that two voices would have if both were fully known, less what their tightness makes expected."""
    known = maturity(left_seconds, tuning.merge_young_seconds) * maturity(right_seconds, tuning.merge_young_seconds)
    lengths = tight_length(left, left_seconds, tuning) + tight_length(right, right_seconds, tuning)
    tightness = lengths / (left_seconds + right_seconds + 1e-3)
    return cosine(left, right) / known - tuning.merge_tightness_slope * (tightness - USUAL_TIGHTNESS)
