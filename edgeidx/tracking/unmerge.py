"""Takes a merge of two speakers back, however much has been said since."""

from typing import NamedTuple

import numpy as np

from edgeidx.tracking.table import SpeakerTable, find, relabel
from edgeidx.tracking.timeline import NOBODY, Timeline


class Absorbed(NamedTuple):
    """A speaker as they were just before their merge."""

    speaker: np.ndarray  # (1,) of SPEAKER
    centroid: np.ndarray  # (size,)
    segments: np.ndarray  # of SEGMENT: those in which they talked
    survivor: int
    was_survivor_joined: bool
    own: object = None  # whatever else their tracker kept of them

    @property
    def number(self) -> int:
        return int(self.speaker["number"][0])


def remember(table: SpeakerTable, absorbed: int, survivor: int) -> Absorbed:
    row, segments = find(table, absorbed), table.used_segments()
    return Absorbed(
        speaker=table.speakers[row : row + 1].copy(),
        centroid=table.centroids[row].copy(),
        segments=segments[(segments["first"] == absorbed) | (segments["second"] == absorbed)],
        survivor=survivor,
        was_survivor_joined=bool(table.speakers["joined"][find(table, survivor)]),
    )


def _readmit(table: SpeakerTable, speaker: np.ndarray) -> int:
    """With nothing learnt yet. The newcomer, who may be in use already, moves down a row."""
    row = len(table.used_speakers())
    table.speakers[row + 1] = table.speakers[row]
    table.speakers[row : row + 1] = speaker
    table.speakers["seconds"][row] = 0
    table.centroids[row : row + 2] = 0
    table.counts["speakers"] += 1
    return row


def unmerge(table: SpeakerTable, before: Absorbed, survivor: int, timeline: Timeline, now: int) -> None:
    """`survivor` is the number that the surviving speaker goes by now. The table must have room for one more."""
    number, segments = before.number, table.used_segments()
    kept, row = find(table, survivor), _readmit(table, before.speaker)
    table.speakers["joined"][kept] = before.was_survivor_joined
    # What is left of these in the end was learnt from segments that have left the table.
    centroid = before.centroid.copy()
    seconds = float(before.speaker["seconds"][0])
    for start, _, first, second, old_seconds in before.segments.tolist():
        index = int(np.searchsorted(segments["start"], start))
        if index == len(segments) or segments["start"][index] != start:
            continue
        if first == number:
            centroid -= table.embeddings[index] * old_seconds / max(segments["seconds"][index], 1e-9)
            seconds -= old_seconds
        talkers = [int(segments["first"][index]), int(segments["second"][index])]
        if before.survivor in (first, second) and talkers == [survivor, NOBODY]:
            talkers = [number, survivor] if first == number else [survivor, number]
        else:
            talkers = [number if talker == survivor else talker for talker in talkers]
        relabel(table, index, talkers[0], talkers[1], timeline, now)
    moved = np.clip(seconds, 0, table.speakers["seconds"][kept])
    for target, sign in ((row, 1), (kept, -1)):
        table.centroids[target] += sign * centroid
        table.speakers["seconds"][target] += sign * moved
