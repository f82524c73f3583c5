"""Capture through PortAudio."""

import os
import select
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeidx.audio.convert import Converter
from edgeidx.audio.ring import RingBuffer
from edgeidx.audio.sources import Delivery
from edgeidx.errors import AudioError
from edgeidx.settings import Audio
from edgeidx.timing import SAMPLE_RATE

BLOCK_SECONDS = 0.1
STALL_SECONDS = 5.0
# Sound servers and ALSA's converting devices offer this many channels or more, whatever lies behind them.
_ANY_CHANNELS = 32


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    rate: int
    channels: int
    is_default: bool


def _portaudio() -> Any:
    """Importing sounddevice starts PortAudio, which commands without a microphone must not need."""
    try:
        import sounddevice
    except OSError as error:
        raise AudioError("PortAudio is not installed; on Debian, run: sudo apt install libportaudio2") from error
    return sounddevice


def input_devices() -> list[Device]:
    portaudio = _portaudio()
    default = portaudio.default.device[0]
    return [
        Device(
            each["index"],
            each["name"],
            int(each["default_samplerate"]),
            each["max_input_channels"],
            each["index"] == default,
        )
        for each in portaudio.query_devices()
        if each["max_input_channels"]
    ]


def choose_device(name: str, devices: list[Device]) -> Device:
    """The one device with this name, or with this text in its name. No name means the system's default."""
    exact = [device for device in devices if (device.name.casefold() == name.casefold() if name else device.is_default)]
    matches = exact or [device for device in devices if name and name.casefold() in device.name.casefold()]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(repr(device.name) for device in matches or devices) or "none"
    if matches:
        raise AudioError(f"[audio] device {name!r} matches several inputs: {listed}")
    raise AudioError(
        f"no input matches [audio] device {name!r}; found: {listed}" if name else f"no default input; found: {listed}"
    )


class Microphone:
    """An open input. Its `descriptor` becomes readable when there are samples."""

    name, live = "microphone", True

    def __init__(self, settings: Audio) -> None:
        self.device = device = choose_device(settings.device, input_devices())
        channels = device.channels if device.channels < _ANY_CHANNELS else max(settings.channel, 2)
        self._convert = Converter(device.name, device.rate, channels, settings.channel)
        self._ring = RingBuffer(int(settings.buffer_seconds * device.rate), channels)
        self._overflows: deque[float] = deque(maxlen=1000)
        self._heard_at = time.monotonic()
        self._wake = os.eventfd(0, os.EFD_NONBLOCK)
        self.descriptor: int | None = self._wake
        portaudio = _portaudio()
        try:
            self._stream = portaudio.InputStream(
                device.rate, int(BLOCK_SECONDS * device.rate), device.index, channels, "float32", callback=self._capture
            )
            self._stream.start()
        except portaudio.PortAudioError as error:
            os.close(self._wake)
            raise AudioError(f"cannot open {device.name!r}: {error}") from None

    def _capture(self, frames: np.ndarray, count: int, _timing: Any, status: Any) -> None:
        """PortAudio's thread: it must not block, and an exception would silently end the stream."""
        now = time.monotonic()
        if status.input_overflow:  # the flag does not say how much was lost, but the clock does
            self._overflows.append(max(now - self._heard_at - count / self.device.rate, 0))
        self._heard_at = now
        self._ring.write(frames)
        os.eventfd_write(self._wake, 1)

    def delay(self) -> float:
        if time.monotonic() - self._heard_at > STALL_SECONDS:
            raise AudioError(f"{self.device.name!r} has stopped sending audio")
        return 0.0

    def read(self) -> Delivery:
        os.eventfd_read(self._wake)
        lost, frames = self._ring.read()
        overflowed = sum(self._overflows.popleft() for _ in range(len(self._overflows)))
        return Delivery(self._convert(frames), lost / self.device.rate + overflowed)

    def listen(self, seconds: float) -> Iterator[np.ndarray]:
        """Block after block, for commands that have nothing else to wait for."""
        while seconds > 0:
            if not select.select([self._wake], [], [], STALL_SECONDS)[0]:
                raise AudioError(f"{self.device.name!r} opens, but sends no audio")
            samples = self.read().samples
            seconds -= len(samples) / SAMPLE_RATE
            yield samples

    def close(self) -> None:
        self._stream.close()
        os.close(self._wake)
