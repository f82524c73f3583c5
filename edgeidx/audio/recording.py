"""Audio files, streamed in fixed memory."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

from edgeidx.audio.convert import Block, Converter
from edgeidx.errors import AudioError

# Programs that write a WAV to a pipe declare about 2 or 4 GB, as they cannot know its length.
_UNKNOWN_LENGTH = 0x7FFF0000


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """soundfile seeks after each read if it may, and each seek costs an MP3 a few frames."""
        return False


class Recording:
    """WAV, FLAC, Ogg, MP3 or whatever else libsndfile reads."""

    def __init__(self, path: Path, channel: int = 0, reference_channel: int = 0) -> None:
        self.path = path
        # After `blocks` has ended, this says what is wrong with a file that gave only part of its audio.
        self.damage: str | None = None
        try:
            with path.open("rb"):
                if path.is_file() and path.stat().st_size == 0:
                    raise AudioError(f"{path}: the file is empty")
            self._file = _Stream(bytes(path))
        except OSError as error:
            raise AudioError(f"{path}: {error.strerror}") from None
        except soundfile.LibsndfileError as error:
            raise AudioError(
                f"{path}: not readable as WAV, FLAC, Ogg or MP3 ({error.error_string.rstrip('.')})"
            ) from None
        self._convert = Converter(str(path), self._file.samplerate, self._file.channels, channel, reference_channel)
        self.seconds: float = self._file.frames / self._file.samplerate

    def _ends_early(self, frames: int) -> bool:
        log = self._file.extra_info
        declared = re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", log, re.MULTILINE)
        if declared:
            return int(declared[2]) < int(declared[1]) < _UNKNOWN_LENGTH
        # An MP3 without a header has only an estimate of its length.
        slack = 0.02 * self._file.frames if self._file.format == "MP3" else 0
        return "lacks an end-of-stream bit" in log or frames + slack < self._file.frames < 2**62

    def blocks(self, seconds: float = 1.0) -> Iterator[Block]:
        frames, rate, broken = 0, self._file.samplerate, False
        with self._file:
            try:
                while len(block := self._file.read(int(seconds * rate), "float32", always_2d=True)):
                    frames += len(block)
                    yield self._convert(block)
            except soundfile.LibsndfileError:
                broken = True
            if frames == 0:
                raise AudioError(f"{self.path}: the file holds no audio")
            if broken or self._ends_early(frames):
                self.damage = f"{self.path}: cut off or damaged after {frames / rate:.1f} s"
            yield self._convert(np.zeros((0, self._file.channels), np.float32), last=True)

    def whole(self, most_seconds: int) -> np.ndarray:
        """Up to so many seconds from the start, of a file that must be sound that far."""
        samples = np.concatenate([block.samples for block in islice(self.blocks(1.0), most_seconds)])
        if self.damage:
            raise AudioError(self.damage)
        return samples
