"""What the daemon reads from, and the two sources that stand in for a microphone."""

import os
import time
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from edgeidx.audio.convert import Block, Converter
from edgeidx.config.settings import Audio
from edgeidx.errors import AudioError
from edgeidx.limits import PCM_FORMATS
from edgeidx.timing import SAMPLE_RATE, STEP_SECONDS


class Delivery(NamedTuple):
    block: Block | None
    lost_seconds: float = 0.0  # just before the block
    captured_at: float | None = None  # the `uptime` of its end, if it is being made now


class Source(Protocol):
    name: str
    # Why there is no audio, if that is a fault.
    problem: str | None
    # The daemon calls `read` once `delay` has run out and `descriptor`, if there is one, is readable.
    descriptor: int | None

    def delay(self) -> float: ...

    def read(self) -> Delivery | None:
        """None at the end."""

    def wake_after(self, seconds: float) -> None:
        """Less audio than this is not worth waking for."""

    def pause(self, paused: bool) -> None: ...

    def close(self) -> None: ...


class _Paced:
    """Hands samples over no faster than `speed` times real time; 0 is no limit."""

    problem: str | None = None

    def __init__(self, speed: float) -> None:
        self._speed = speed
        self._due = 0.0
        self._paused = False

    def delay(self) -> float:
        return max(self._due - time.monotonic(), 0)

    def _deliver(self, block: Block) -> Delivery:
        seconds = len(block.samples) / SAMPLE_RATE
        if self._speed:
            self._due = (self._due or time.monotonic()) + seconds / self._speed
        return Delivery(None, seconds) if self._paused else Delivery(block)

    def wake_after(self, seconds: float) -> None:
        pass

    def pause(self, paused: bool) -> None:
        """The input runs on, unheard."""
        self._paused = paused

    def close(self) -> None:
        pass


class FileSource(_Paced):
    name = "file"
    descriptor: int | None = None

    def __init__(self, path: Path, settings: Audio, speed: float) -> None:
        from edgeidx.audio.recording import Recording  # a daemon on a microphone is spared FFmpeg's memory

        super().__init__(speed)
        self._recording = Recording(path, settings.channel, settings.reference_channel)
        self._blocks = self._recording.blocks(STEP_SECONDS)

    def read(self) -> Delivery | None:
        block = next(self._blocks, None)
        if self._recording.damage:
            raise AudioError(self._recording.damage)
        return None if block is None else self._deliver(block)


class PipeSource(_Paced):
    """Raw little-endian PCM with its channels interleaved."""

    name = "pipe"

    def __init__(
        self, descriptor: int, rate: int, channels: int, pcm_format: str, settings: Audio, speed: float
    ) -> None:
        # A little over the speed, or a sound card with a fast clock would fill the pipe and fall behind.
        super().__init__(speed * 1.003)
        self.descriptor: int | None = descriptor
        self._convert = Converter("standard input", rate, channels, settings.channel, settings.reference_channel)
        self._channels = channels
        self._dtype, self._full_scale = PCM_FORMATS[pcm_format]
        self._frame_bytes = channels * np.dtype(self._dtype).itemsize
        self._block_bytes = int(rate * STEP_SECONDS) * self._frame_bytes
        self._part = b""

    def read(self) -> Delivery | None:
        if self.descriptor is None:
            return None
        fresh = os.read(self.descriptor, self._block_bytes)
        if not fresh:
            self.descriptor = None
        data = self._part + fresh
        whole = len(data) - len(data) % self._frame_bytes
        frames = np.frombuffer(data[:whole], self._dtype).reshape(-1, self._channels)
        self._part = data[whole:]
        return self._deliver(self._convert(frames.astype(np.float32) / self._full_scale, last=not fresh))
