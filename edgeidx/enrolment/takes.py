"""The audio that a voice is enrolled or identified from: the room's, without what its loudspeaker played."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeidx.audio.convert import Block
from edgeidx.config.settings import Audio
from edgeidx.events import REMOTE, Turn
from edgeidx.indexing.indexer import Indexer
from edgeidx.models.model import Model
from edgeidx.timing import SAMPLE_RATE

# A voice is heard a little after it begins. Its echo reaches the microphone late, and rings on in the room.
ONSET_SECONDS = 0.2
ECHO_SECONDS = 0.7


class Take(NamedTuple):
    """Both are (samples,) at 16 kHz."""

    room: np.ndarray
    reference: np.ndarray | None

    @classmethod
    def of(cls, blocks: Iterable[Block]) -> "Take":
        room = []
        reference = []
        for block in blocks:
            room.append(block.samples)
            if block.reference is not None:
                reference.append(block.reference)
        return cls(np.nan_to_num(np.concatenate(room)), np.nan_to_num(np.concatenate(reference)) if reference else None)

    @classmethod
    def read(cls, path: Path, settings: Audio, most_seconds: float) -> "Take":
        """From the start of a file. One without the reference channel was made elsewhere, and holds no loudspeaker."""
        # These load FFmpeg, which a take from the microphone does not need.
        from edgeidx.audio.decoding import Decoder
        from edgeidx.audio.recording import Recording

        reference_channel = settings.reference_channel
        if reference_channel and path.is_file() and Decoder(path).channels < max(reference_channel, 2):
            reference_channel = 0
        return cls.of(Recording(path, settings.channel, reference_channel).start(most_seconds))

    @property
    def seconds(self) -> float:
        return len(self.room) / SAMPLE_RATE

    def without_loudspeaker(self, model: Model) -> np.ndarray:
        """(samples,) of the room, less every stretch in which the far end can be heard, even under another voice."""
        if self.reference is None:
            return self.room
        indexer = Indexer(model=model, one_meeting=True)
        indexer.start_meeting()
        is_kept = np.ones(len(self.room), bool)
        for event in indexer.feed(self.room, self.reference) + indexer.finish():
            if isinstance(event, Turn) and event.speaker == REMOTE:
                start = round(max(event.start - ONSET_SECONDS, 0) * SAMPLE_RATE)
                is_kept[start : round((event.end + ECHO_SECONDS) * SAMPLE_RATE)] = False
        return self.room[is_kept]
