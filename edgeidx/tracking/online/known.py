"""What enrolled voices tell the tracker. They only ever keep people apart, so they cannot lead to a wrong name."""

from typing import Any

import numpy as np

from edgeidx.kernels.jit import helper
from edgeidx.kernels.simd import dot
from edgeidx.tracking.table import SpeakerTable


@helper
def _similarity(known: np.ndarray, centroid: np.ndarray) -> float:
    """Only the first part of an embedding carries over from one room to another."""
    part = centroid[: len(known)]
    return dot(known, part) / np.sqrt(dot(part, part) + 1e-9)


@helper
def _closest(table: SpeakerTable, centroid: np.ndarray) -> tuple[int, float]:
    chosen, highest = -1, -1.0
    for index in range(len(table.known)):
        similarity = _similarity(table.known[index], centroid)
        if similarity > highest:
            chosen, highest = index, similarity
    return chosen, highest


@helper
def known_apart(table: SpeakerTable, left: np.ndarray, right: np.ndarray, constants: Any) -> float:
    """How much less alike two voices count as, because they resemble two different enrolled people."""
    (first, first_similarity) = _closest(table, left)
    (second, second_similarity) = _closest(table, right)
    apart = first != second and min(first_similarity, second_similarity) > constants.known_voice_similarity
    return constants.known_apart_margin if apart else 0.0
