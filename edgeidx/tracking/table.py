"""What a meeting remembers: its speakers with a centroid each, and short segments with an embedding each."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.dense import add_scaled, shift
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import aligned_zeros, resident_zeros
from edgeidx.timing import NEVER
from edgeidx.tracking.timeline import NOBODY, Timeline

SEGMENT_TICKS = 30

# `seconds` counts only speech that is surely one person's; an embedding is as long as that at most.
SEGMENT = np.dtype([("start", "i8"), ("end", "i8"), ("first", "i8"), ("second", "i8"), ("seconds", "f8")])
# Speakers who are known to be different people (`person`, 0 if unknown) are not merged, and one who
# was `joined` from two on such knowledge is not split.
SPEAKER = np.dtype([("number", "i8"), ("seconds", "f8"), ("last_tick", "i8"), ("person", "i8"), ("joined", "i8")])
# No speaker is added at or above the `limit`. Segments between the `changed` ticks have been given other talkers.
COUNTS = np.dtype(
    [(name, "i8") for name in ("speakers", "limit", "segments", "merges", "changed_from", "changed_to", "rounds")]
)


class SpeakerTable(NamedTuple):
    """The row of `speakers` after the last in use holds the number that the next newcomer will get."""

    counts: np.ndarray  # (1,) of COUNTS
    speakers: np.ndarray  # (most speakers + 1,) of SPEAKER
    centroids: np.ndarray  # (most speakers + 1, size) the sum of each one's segments' embeddings
    segments: np.ndarray  # (most segments,) of SEGMENT, in order of time
    embeddings: np.ndarray  # (most segments, size) sums of unit embeddings, weighted by seconds
    merges: np.ndarray  # (pairs, 2) absorbed and surviving numbers that the caller has yet to collect
    known: np.ndarray  # (enrolled people, size of the first part) unit embeddings

    def used_speakers(self) -> np.ndarray:
        return self.speakers[: self.counts["speakers"][0]]

    def used_segments(self) -> np.ndarray:
        return self.segments[: self.counts["segments"][0]]


def new_table(most_speakers: int, most_segments: int, size: int) -> SpeakerTable:
    counts = np.zeros(1, COUNTS)
    counts["limit"] = most_speakers
    counts["changed_from"] = NEVER
    speakers = np.zeros(most_speakers + 1, SPEAKER)
    speakers["number"][0] = 1
    return SpeakerTable(
        counts=counts,
        speakers=speakers,
        centroids=aligned_zeros(most_speakers + 1, size),
        segments=resident_zeros(most_segments, dtype=SEGMENT),
        embeddings=resident_zeros(most_segments, size),
        merges=np.zeros((2 * most_speakers + 8, 2), np.int64),
        known=aligned_zeros(0, size),
    )


@kernel
def find(table: SpeakerTable, number: int) -> int:
    """The row of the speaker with this number, or -1."""
    for index in range(table.counts[0].speakers):
        if table.speakers[index].number == number:
            return index
    return -1


@kernel
def admit(table: SpeakerTable) -> int:
    """Make the newcomer a speaker, and return their row."""
    index = table.counts[0].speakers
    table.counts[0].speakers = index + 1
    newcomer = table.speakers[index + 1]
    newcomer.number = table.speakers[index].number + 1
    newcomer.seconds = 0
    newcomer.person = newcomer.joined = 0
    table.centroids[index + 1][:] = 0
    return index


@helper
def note_change(table: SpeakerTable, start: int, end: int) -> None:
    counts = table.counts[0]
    counts.changed_from, counts.changed_to = min(counts.changed_from, start), max(counts.changed_to, end)


@helper
def note_merge(table: SpeakerTable, absorbed: int, survivor: int) -> None:
    counts = table.counts[0]
    table.merges[counts.merges, 0], table.merges[counts.merges, 1] = absorbed, survivor
    counts.merges += 1


@helper
def _credit(table: SpeakerTable, number: int, embedding: np.ndarray, seconds: float, share: float) -> None:
    index = find(table, number)
    add_scaled(table.centroids[index], embedding, share)
    table.speakers[index].seconds = max(table.speakers[index].seconds + share * seconds, 0.0)


@kernel
def record(table: SpeakerTable, tick: int, first: int, second: int, embedding: np.ndarray, seconds: float) -> None:
    """Add one tick of speech, which brings `seconds` of the unit `embedding`. The caller keeps room in the table."""
    counts = table.counts[0]
    row = table.segments[max(counts.segments - 1, 0)]
    if (row.end, row.first, row.second) != (tick, first, second) or tick - row.start >= SEGMENT_TICKS:
        row = table.segments[counts.segments]
        row.start = tick
        row.first, row.second = first, second
        row.seconds = 0
        table.embeddings[counts.segments][:] = 0
        counts.segments += 1
    row.end = tick + 1
    row.seconds += seconds
    add_scaled(table.embeddings[counts.segments - 1], embedding, seconds)
    _credit(table, first, embedding, 1.0, seconds)
    table.speakers[find(table, first)].last_tick = tick


@kernel
def drop_segments(table: SpeakerTable, count: int) -> None:
    """The oldest segments leave the table. What was learnt from them stays in their speakers' centroids."""
    shift(table.segments, count)
    shift(table.embeddings, count)
    table.counts[0].segments -= count


@kernel
def relabel(table: SpeakerTable, index: int, first: int, second: int, timeline: Timeline, now: int) -> None:
    """Give a segment these talkers, in the timeline too if that still reaches it."""
    row = table.segments[index]
    if row.first != first:
        _credit(table, row.first, table.embeddings[index], row.seconds, -1.0)
        _credit(table, first, table.embeddings[index], row.seconds, 1.0)
    row.first, row.second = first, second
    note_change(table, row.start, row.end)
    origin = now - len(timeline.talkers)
    for at in range(max(row.start - origin, 0), row.end - origin):
        timeline.talkers[at, 0], timeline.talkers[at, 1] = first, second


@kernel
def reassign(table: SpeakerTable, index: int, number: int, timeline: Timeline, now: int) -> None:
    """Make this speaker a segment's first talker. If they were its second, the two change places."""
    row = table.segments[index]
    if row.first != number:
        relabel(table, index, number, row.first if row.second == number else row.second, timeline, now)


@helper
def _renamed(first: int, second: int, absorbed: int, survivor: int) -> tuple[int, int]:
    first = survivor if first == absorbed else first
    second = survivor if second == absorbed else second
    return first, NOBODY if second == first else second


@kernel
def merge(table: SpeakerTable, gone: int, kept: int, timeline: Timeline) -> None:
    """Make the speaker in row `gone` part of the one in row `kept`."""
    speakers, counts, talkers = table.speakers, table.counts[0], timeline.talkers
    absorbed, survivor = speakers[gone].number, speakers[kept].number
    add_scaled(table.centroids[kept], table.centroids[gone], 1.0)
    speakers[kept].seconds += speakers[gone].seconds
    speakers[kept].last_tick = max(speakers[kept].last_tick, speakers[gone].last_tick)
    if not speakers[kept].person:
        speakers[kept].person = speakers[gone].person
    shift(speakers[gone:], 1)
    shift(table.centroids[gone:], 1)
    counts.speakers -= 1
    for row in table.segments[: counts.segments]:
        if absorbed in (row.first, row.second):
            row.first, row.second = _renamed(row.first, row.second, absorbed, survivor)
            note_change(table, row.start, row.end)
    for at in range(len(talkers)):
        talkers[at, 0], talkers[at, 1] = _renamed(talkers[at, 0], talkers[at, 1], absorbed, survivor)
    note_merge(table, absorbed, survivor)
