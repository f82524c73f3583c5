"""The best way to cut one speaker in two, for a meeting that is known to have more people than were found."""

from typing import NamedTuple

import numpy as np

from edgeidx.tracking.table import SpeakerTable

# Less speech than this is too little to be a speaker by.
LEAST_SECONDS = 0.8
# Two-means starts from so many of the segments that are least like their speaker.
STARTS, ITERATIONS = 12, 8


class Halving(NamedTuple):
    gain: float
    leaving: np.ndarray  # (segments,) the rows of the smaller half


def spread(left: np.ndarray, right: np.ndarray) -> float:
    """What two centroids lose in length by being one: Ward's criterion, on the sphere."""
    return float(np.linalg.norm(left) + np.linalg.norm(right) - np.linalg.norm(left + right))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def best_halving(table: SpeakerTable, number: int) -> Halving | None:
    """None if the speaker has said too little for two."""
    segments = table.used_segments()
    rows = np.flatnonzero(segments["first"] == number)
    embeddings, seconds = table.embeddings[rows], segments["seconds"][rows]
    # A segment is judged together with its neighbours in the same turn.
    goes_on = (segments["end"][rows[:-1]] == segments["start"][rows[1:]])[:, None]
    smoothed = embeddings.copy()
    smoothed[1:] += 0.5 * goes_on * embeddings[:-1]
    smoothed[:-1] += 0.5 * goes_on * embeddings[1:]
    whole = embeddings.sum(axis=0)
    best = None
    for start in np.argsort(smoothed @ _unit(whole) - np.linalg.norm(smoothed, axis=1))[:STARTS]:
        odd = smoothed[start]
        for _ in range(ITERATIONS):
            is_odd = smoothed @ (_unit(odd) - _unit(whole - odd)) > 0
            odd = embeddings[is_odd].sum(axis=0)
        odd_seconds, rest_seconds = seconds[is_odd].sum(), seconds[~is_odd].sum()
        gain = spread(odd, whole - odd)
        if min(odd_seconds, rest_seconds) >= LEAST_SECONDS and (best is None or gain > best.gain):
            best = Halving(gain, rows[is_odd == (odd_seconds < rest_seconds)])
    return best
