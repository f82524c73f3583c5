"""What a source of evidence is given, what it gives, and what it must declare."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeidx.kernels.tables import Tables
from edgeidx.timing import STEP_TICKS

NO_ROW = -1
MOST_THROTTLE = 3
# What one source says of one block.
BLOCK = np.dtype(
    [
        ("first", "i4"),  # the row of its embeddings that describes the main talker, or NO_ROW for no news
        ("second", "i4"),  # the row for someone who talks over them, or NO_ROW
        ("first_fullness", "f4"),  # how much speech each embedding is from, against 1 for as much as it ever is
        ("second_fullness", "f4"),
        ("clarity", "f8"),  # how much the block counts, against 1 for usual speech
        ("change", "f8"),  # rises with the logit of a speaker change at its start; 0 is usual, and NaN is no news
    ]
)


class Spec(NamedTuple):
    """The shapes of what a source gives, and how late."""

    name: str
    ticks: int = 0  # of activity. A source that gives any is a detector, and runs before the others
    size: int = 0  # of an embedding: a multiple of 16, or 0 for none
    rows: int = 1  # embeddings in each step
    blocks: int = 1  # how many blocks it speaks of in each step
    delay: int = 0  # blocks between the last of those and the latest
    # These two stand in for a model's constants, if those were fitted without this source.
    share: float = 1.0
    change_weight: float = 1.0


class Observation(NamedTuple):
    """One source's part of the evidence. Nothing else writes to it, and it keeps its values between steps."""

    activity: np.ndarray  # (ticks, 3) probabilities of nobody, one talker and several, up to the audio's end
    weights: np.ndarray  # (ticks,) how much each counts against the other detectors'; 1 at first
    embeddings: np.ndarray  # (rows, size), of any length
    blocks: np.ndarray  # (blocks,) of BLOCK, oldest first


@dataclass(slots=True)
class Step:
    """The latest 200 ms. A detector finds the activity and what follows from it as the step before left them."""

    samples: np.ndarray  # (3200,) finite, with a full scale of 1
    mel: np.ndarray  # (20 frames, bands) natural logarithms of power
    filter_banks: np.ndarray  # (20 frames, 80) as Kaldi makes them; no columns without the large models
    levels: np.ndarray  # (5 ticks, 3), as `kernels.energy.track_levels` gives them
    activity: np.ndarray  # (ticks, 3) of all the detectors together, without the loudspeaker's voice
    cepstra: np.ndarray  # (frames, columns) of the speech in the latest block
    within: tuple[int, int] = (0, STEP_TICKS)  # the meeting's first and past-the-end tick, from that block's start
    resting: bool = False  # the room has been silent for so long that costly work can be skipped
    throttle: int = 0  # up to MOST_THROTTLE: the higher, the less costly work the machine has time for


class Source(ABC):
    spec: Spec

    @abstractmethod
    def process(self, step: Step, out: Observation) -> None:
        """Hear one step."""

    def state(self) -> Tables:
        """The arrays to save and refill, so that a meeting survives a crash. None may hold audio."""
        return {}

    def forget(self) -> None:  # noqa: B027 (most sources keep no voice)
        """The meeting is over: drop all that tells of its voices."""
