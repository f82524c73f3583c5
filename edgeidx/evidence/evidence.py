"""All that the sources say in one step, as the trackers read it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeidx.evidence.source import BLOCK, NO_ROW, Spec
from edgeidx.timing import BLOCK_TICKS, REACH_BLOCKS

# Where one source's embeddings lie in `Evidence.embeddings`, and which columns they fill in a joined embedding.
PART = np.dtype([("offset", "i8"), ("size", "i8"), ("column", "i8")])


class Evidence(NamedTuple):
    """Its arrays are overwritten by the next step. The latest block ends `DELAY_TICKS` before the audio does."""

    activity: np.ndarray  # (ticks, 3) probabilities of nobody, one talker and several, up to the audio's end
    embeddings: np.ndarray  # (values,) each source's, as `parts_of` lays them out
    blocks: np.ndarray  # (sources, REACH_BLOCKS) of BLOCK, oldest first
    clean: bool  # false if the loudspeaker may be in the latest block, so that nothing is learnt from it
    remote: np.ndarray | None  # (5,) which of that block's ticks are the loudspeaker's speech, if one is known of
    cepstra: np.ndarray  # (frames, columns) of that block's speech
    spectra: np.ndarray  # (5 ticks, 4 frames, bands) of that block, for known voices: log-mel, then any filter banks

    def clean_speech(self) -> np.ndarray:
        """(5,) which ticks of the latest block are speech that can be learnt from."""
        return block_speech(self.activity) & self.clean


def block_speech(activity: np.ndarray) -> np.ndarray:
    """(5,) which ticks of the latest block are speech."""
    return activity[BLOCK_TICKS, 0] < 0.5


def parts_of(specs: Sequence[Spec]) -> np.ndarray:
    """(sources,) of PART."""
    parts = np.zeros(len(specs), PART)
    parts["size"] = [spec.size for spec in specs]
    parts["offset"][1:] = np.cumsum([spec.size * spec.rows for spec in specs])[:-1]
    parts["column"][1:] = np.cumsum(parts["size"])[:-1]
    return parts


def blank_blocks(sources: int) -> np.ndarray:
    """(sources, REACH_BLOCKS) of BLOCK, with no news in any."""
    return np.full((sources, REACH_BLOCKS), np.array((NO_ROW, NO_ROW, 1, 1, 1, np.nan), BLOCK))
