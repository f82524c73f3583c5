"""Turns, read off the table of segments."""

import numpy as np

from edgeidx.kernels.jit import helper, kernel
from edgeidx.tracking.timeline import NOBODY


@helper
def _continues(segments: np.ndarray, index: int, speaker: int, cut: int) -> bool:
    """Does `speaker` talk straight through from the segment before this one into it?"""
    if not 0 < index < len(segments):
        return False
    before, row = segments[index - 1], segments[index]
    return (
        before.end == row.start != cut
        and speaker in (before.first, before.second)
        and speaker in (row.first, row.second)
    )


@kernel
def list_turns(segments: np.ndarray, low: int, high: int, settled: int, cut: int, out: np.ndarray) -> int:
    """Write (start, end, speaker) for each turn that touches ticks `low` to `high` and ends before `settled`.

    No turn runs across tick `cut`. Returns how many there are, in order of their ends.
    """
    first, count = len(segments), 0
    while first > 0 and segments[first - 1].end >= low:
        first -= 1
    for last in range(first, len(segments)):
        row = segments[last]
        for speaker in (row.first, row.second):
            if speaker != NOBODY and row.end < settled and not _continues(segments, last + 1, speaker, cut):
                start = last
                while _continues(segments, start, speaker, cut):
                    start -= 1
                if segments[start].start <= high:
                    out[count, 0], out[count, 1], out[count, 2] = segments[start].start, row.end, speaker
                    count += 1
    return count
