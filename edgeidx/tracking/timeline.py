"""A tracker's opinion of who talks in the latest ticks."""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.dense import shift
from edgeidx.kernels.jit import kernel
from edgeidx.timing import STEP_TICKS

NOBODY = 0
# Longer than the longest latency.
TIMELINE_TICKS = 130


class Timeline(NamedTuple):
    """Oldest first."""

    talkers: np.ndarray  # (ticks, 2) speaker numbers, the louder first
    confidence: np.ndarray  # (ticks,) the chance that the first is right


def new_timeline() -> Timeline:
    return Timeline(np.zeros((TIMELINE_TICKS, 2), np.int64), np.zeros(TIMELINE_TICKS))


@kernel
def advance(timeline: Timeline) -> None:
    """Make room for one more block."""
    shift(timeline.talkers, STEP_TICKS)
    shift(timeline.confidence, STEP_TICKS)


@kernel
def bridge_pauses(talkers: np.ndarray, start: int, longest: int) -> None:
    """From `start` on, count a short pause between two stretches of one speaker as their speech."""
    last = -1
    for at in range(max(start - longest - 1, 0), len(talkers)):
        if talkers[at, 0] != NOBODY:
            if last >= 0 and at - last - 1 <= longest and talkers[last, 0] == talkers[at, 0]:
                for between in range(max(last + 1, start), at):
                    talkers[between, 0] = talkers[at, 0]
            last = at
