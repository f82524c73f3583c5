"""What a meeting remembers: its speakers, and a table of short segments with a voice vector each."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.dense import add_scaled, shift
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import aligned_zeros, resident_zeros
from edgeidx.kernels.timeline import NOBODY, Timeline

SEGMENT_TICKS = 30
NO_TICK = 2**62

# `seconds` counts only speech that is surely one person's; a vector is as long as that at most.
SEGMENT = np.dtype([("start", "i8"), ("end", "i8"), ("first", "i8"), ("second", "i8"), ("seconds", "f8")])
# Speakers who are known to be different people (`person`, 0 if unknown) are not merged, and one who
# was `joined` from two on such knowledge is not split.
SPEAKER = np.dtype([("number", "i8"), ("seconds", "f8"), ("last_tick", "i8"), ("person", "i8"), ("joined", "i8")])
# There are never more speakers than the `limit`, except just after it has been lowered.
COUNTS = np.dtype(
    [(name, "i8") for name in ("speakers", "limit", "segments", "merges", "changed_from", "changed_to", "rounds")]
)


class Roster(NamedTuple):
    """The row of `speakers` after the last in use holds the number that the next newcomer will get."""

    counts: np.ndarray
    speakers: np.ndarray
    voices: np.ndarray  # for each speaker, the sum of their segments' vectors
    segments: np.ndarray
    vectors: np.ndarray
    merges: np.ndarray  # (absorbed, survivor) pairs that the caller has yet to collect
    known: np.ndarray  # the voice network's direction for each enrolled person


def new_roster(most_speakers: int, most_segments: int, size: int) -> Roster:
    counts, speakers = np.zeros(1, COUNTS), np.zeros(most_speakers + 1, SPEAKER)
    counts["limit"], counts["changed_from"], speakers["number"][0] = most_speakers, NO_TICK, 1
    tables = resident_zeros(most_segments, dtype=SEGMENT), resident_zeros(most_segments, size)
    return Roster(
        counts,
        speakers,
        aligned_zeros(most_speakers + 1, size),
        *tables,
        np.zeros((2 * most_speakers + 8, 2), np.int64),
        aligned_zeros(0, size),
    )


@kernel
def find(roster: Roster, number: int) -> int:
    for index in range(roster.counts[0].speakers):
        if roster.speakers[index].number == number:
            return index
    return -1


@kernel
def admit(roster: Roster) -> int:
    """Make the newcomer a speaker, and return their row."""
    index = roster.counts[0].speakers
    roster.counts[0].speakers = index + 1
    newcomer = roster.speakers[index + 1]
    newcomer.number, newcomer.seconds = roster.speakers[index].number + 1, 0
    newcomer.person = newcomer.joined = 0
    roster.voices[index + 1][:] = 0
    return index


@helper
def note_change(roster: Roster, start: int, end: int) -> None:
    counts = roster.counts[0]
    counts.changed_from, counts.changed_to = min(counts.changed_from, start), max(counts.changed_to, end)


@helper
def note_merge(roster: Roster, absorbed: int, survivor: int) -> None:
    counts = roster.counts[0]
    roster.merges[counts.merges, 0], roster.merges[counts.merges, 1] = absorbed, survivor
    counts.merges += 1


@helper
def _credit(roster: Roster, number: int, vector: np.ndarray, seconds: float, share: float) -> None:
    index = find(roster, number)
    add_scaled(roster.voices[index], vector, share)
    roster.speakers[index].seconds = max(roster.speakers[index].seconds + share * seconds, 0.0)


@kernel
def record(roster: Roster, tick: int, first: int, second: int, vector: np.ndarray, seconds: float) -> None:
    """Add one tick of speech, which brings `seconds` of the unit `vector`. The caller keeps room in the table."""
    counts = roster.counts[0]
    row = roster.segments[max(counts.segments - 1, 0)]
    if (row.end, row.first, row.second) != (tick, first, second) or tick - row.start >= SEGMENT_TICKS:
        row = roster.segments[counts.segments]
        row.start, row.first, row.second, row.seconds = tick, first, second, 0
        roster.vectors[counts.segments][:] = 0
        counts.segments += 1
    row.end, row.seconds = tick + 1, row.seconds + seconds
    add_scaled(roster.vectors[counts.segments - 1], vector, seconds)
    _credit(roster, first, vector, 1.0, seconds)
    roster.speakers[find(roster, first)].last_tick = tick


@kernel
def drop_segments(roster: Roster, count: int) -> None:
    """The oldest segments leave the table. What was learnt from them stays with their speakers."""
    shift(roster.segments, count)
    shift(roster.vectors, count)
    roster.counts[0].segments -= count


@kernel
def reassign(roster: Roster, index: int, number: int, timeline: Timeline, now: int) -> None:
    """Give a segment to another speaker, in the timeline too if that still reaches it."""
    row = roster.segments[index]
    if row.first != number:
        _credit(roster, row.first, roster.vectors[index], row.seconds, -1.0)
        _credit(roster, number, roster.vectors[index], row.seconds, 1.0)
        row.first, row.second = number, row.first if row.second == number else row.second
        note_change(roster, row.start, row.end)
        origin = now - len(timeline.talkers)
        for at in range(max(row.start - origin, 0), row.end - origin):
            timeline.talkers[at, 0], timeline.talkers[at, 1] = row.first, row.second


@helper
def _renamed(first: int, second: int, absorbed: int, survivor: int) -> tuple[int, int]:
    first, second = survivor if first == absorbed else first, survivor if second == absorbed else second
    return first, NOBODY if second == first else second


@kernel
def merge(roster: Roster, gone: int, kept: int, timeline: Timeline) -> None:
    """Make the speaker in row `gone` part of the one in row `kept`."""
    speakers, counts, talkers = roster.speakers, roster.counts[0], timeline.talkers
    absorbed, survivor = speakers[gone].number, speakers[kept].number
    add_scaled(roster.voices[kept], roster.voices[gone], 1.0)
    speakers[kept].seconds += speakers[gone].seconds
    speakers[kept].last_tick = max(speakers[kept].last_tick, speakers[gone].last_tick)
    shift(speakers[gone:], 1)
    shift(roster.voices[gone:], 1)
    counts.speakers -= 1
    for row in roster.segments[: counts.segments]:
        if absorbed in (row.first, row.second):
            row.first, row.second = _renamed(row.first, row.second, absorbed, survivor)
            note_change(roster, row.start, row.end)
    for at in range(len(talkers)):
        talkers[at, 0], talkers[at, 1] = _renamed(talkers[at, 0], talkers[at, 1], absorbed, survivor)
    note_merge(roster, absorbed, survivor)
