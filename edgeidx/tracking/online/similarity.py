"""Comparing voices. A centroid is a sum of unit embeddings, one a block, each weighted by its seconds of speech."""

from typing import Any

import numpy as np

from edgeidx.kernels.jit import helper
from edgeidx.kernels.simd import dot


@helper
def cosine(left: np.ndarray, right: np.ndarray) -> float:
    return dot(left, right) / np.sqrt(dot(left, left) * dot(right, right) + 1e-9)


@helper
def maturity(seconds: float, young_seconds: float) -> float:
    """How near a centroid from this much speech lies to the true one, as a cosine."""
    return np.sqrt((seconds + 1e-3) / (seconds + young_seconds))


@helper
def unbiased_length(centroid: np.ndarray, seconds: float, constants: Any) -> float:
    """Its length without the luck of a small sample. For each second, that is the speaker's concentration."""
    return np.sqrt(dot(centroid, centroid)) * maturity(seconds, constants.young_seconds)


@helper
def score_stretch(similarity: float, seconds: float, known: float, threshold: float) -> float:
    """For a speaker against a newcomer. `similarity` is summed over the seconds; a barely known voice scores near 0."""
    return (similarity - threshold * seconds * known) * np.sqrt(known)


@helper
def centroid_similarity(
    left: np.ndarray, left_seconds: float, right: np.ndarray, right_seconds: float, constants: Any
) -> float:
    """The cosine that two centroids would have if fully known, less what their concentration makes expected."""
    young_seconds = constants.merge_young_seconds
    known = maturity(left_seconds, young_seconds) * maturity(right_seconds, young_seconds)
    lengths = unbiased_length(left, left_seconds, constants) + unbiased_length(right, right_seconds, constants)
    concentration = lengths / (left_seconds + right_seconds + 1e-3)
    expected = constants.merge_concentration_slope * (concentration - constants.usual_concentration)
    return cosine(left, right) / known - expected
