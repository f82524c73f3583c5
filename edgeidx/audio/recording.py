"""Audio files, streamed in fixed memory."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from edgeidx.audio.convert import Block, Converter
from edgeidx.audio.decoding import Decoder
from edgeidx.errors import AudioError
from edgeidx.timing import SAMPLE_RATE

# In a folder, a file with one of these is meant as a recording, so it is a fault if it cannot be read.
USUAL_SUFFIXES = {".aac", ".aiff", ".flac", ".m4a", ".mkv", ".mov", ".mp3", ".mp4", ".ogg", ".opus", ".wav", ".webm"}


class Recording:
    """Any audio or video file that FFmpeg reads. It can be read once."""

    def __init__(self, path: Path, channel: int = 0, reference_channel: int = 0) -> None:
        self.path = path
        self._decoder = Decoder(path)
        self._converter = partial(Converter, str(path), channel=channel, reference_channel=reference_channel)
        self._converter(self._decoder.rate, self._decoder.channels)  # refuses a channel that the file lacks
        # By the header, or 0 if that does not say. Reading can give more.
        self.seconds = self._decoder.stated_seconds
        # After `blocks` has ended, this says what is wrong with a file that gave only part of its audio.
        self.damage: str | None = None

    def _damage_so_far(self) -> str | None:
        at = self._decoder.damaged_at
        return None if at is None else f"{self.path}: cut off or damaged after {at:.1f} s"

    def blocks(self, seconds: float = 1.0) -> Iterator[Block]:
        """All that can be decoded, in blocks of up to about `seconds`."""
        runs = groupby(self._decoder.pieces(seconds), lambda piece: (piece.rate, piece.frames.shape[1]))
        for (rate, channels), pieces in runs:
            convert = self._converter(rate, channels)
            for piece in pieces:
                yield convert(piece.frames)
            yield convert(np.zeros((0, channels), np.float32), last=True)
        if not self._decoder.position:
            raise AudioError(f"{self.path}: the file holds no audio")
        self.damage = self._damage_so_far()

    def start(self, most_seconds: float) -> Iterator[Block]:
        """The blocks that cover so many seconds from the start, of a file that must be sound that far."""
        wanted = most_seconds * SAMPLE_RATE
        for block in self.blocks():
            yield block
            wanted -= len(block.samples)
            if wanted <= 0:
                break
        if damage := self._damage_so_far():
            raise AudioError(damage)

    def whole(self, most_seconds: float) -> np.ndarray:
        """The room's (samples,) at 16 kHz, up to so many seconds, of a file that must be sound that far."""
        samples = np.concatenate([block.samples for block in self.start(most_seconds)])
        return samples[: round(most_seconds * SAMPLE_RATE)]


def _is_recording(path: Path) -> bool:
    if path.name.startswith(".") or not path.is_file():
        return False
    if path.suffix.lower() not in USUAL_SUFFIXES:
        try:
            Decoder(path)
        except AudioError:
            return False
    return True


def recordings_among(paths: Iterable[Path]) -> list[Path]:
    """Each file once, with the recordings that lie directly in a folder in place of that folder."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := sorted(filter(_is_recording, path.iterdir())):
            found += inside
        else:
            raise AudioError(f"{path}: the folder holds no recordings")
    return list(dict.fromkeys(found))
