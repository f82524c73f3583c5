"""The inputs that PortAudio knows, and which of them the config means."""

import re
import sys
from dataclasses import dataclass, replace
from typing import Any

from edgeidx.errors import AudioError, EdgeidxError

# What sound servers and dsnoop run at. PortAudio would ask them for 44.1 kHz, which costs a second conversion.
SERVER_RATE = 48000


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    rate: int
    channels: int
    is_default: bool

    @property
    def converts(self) -> bool:
        """Sound servers and ALSA's `plug` offer this many channels or more, whatever lies behind them."""
        return self.channels >= 32 and not self.is_direct

    @property
    def is_direct(self) -> bool:
        """Such a device admits one program at a time."""
        return "(hw:" in self.name


def portaudio() -> Any:
    """Importing sounddevice starts PortAudio, which commands without a microphone must not need."""
    try:
        import sounddevice
    except OSError as error:
        raise EdgeidxError("PortAudio is not installed; on Debian, run: sudo apt install libportaudio2") from error
    except Exception as error:  # its own error type cannot be imported without it
        raise AudioError(f"cannot start PortAudio: {error}") from None
    return sounddevice


def input_devices() -> list[Device]:
    """As they are now. No stream may be open, as PortAudio only looks for devices when it starts."""
    is_stale, library = "sounddevice" in sys.modules, portaudio()
    try:
        if is_stale:
            if library._initialized:
                library._terminate()
            library._initialize()
        default, found = library.default.device[0], library.query_devices()
        # When ALSA's default is missing or busy, PortAudio offers the first other microphone in its place.
        if default >= 0 and library.query_hostapis(found[default]["hostapi"])["name"] == "ALSA":
            default = default if found[default]["name"] == "default" else -1
    except library.PortAudioError as error:
        raise AudioError(f"cannot start PortAudio: {error}") from None
    devices = (
        Device(at, each["name"], int(each["default_samplerate"]), each["max_input_channels"], at == default)
        for at, each in enumerate(found)
    )
    return [replace(each, rate=SERVER_RATE) if each.converts else each for each in devices if each.channels]


def _on_any_card(name: str) -> str:
    return re.sub(r"(?<=\S) \(hw:\d+,", " (hw:,", name.casefold())


def choose_device(name: str, devices: list[Device]) -> Device:
    """The one device with this name, or with this text in its name. No name means the system's default."""
    if name:
        matches = (
            [device for device in devices if device.name.casefold() == name.casefold()]
            or [device for device in devices if name.casefold() in device.name.casefold()]
            # A card's number changes when it is plugged in again.
            or [device for device in devices if _on_any_card(name) == _on_any_card(device.name)]
        )
    else:
        matches = [device for device in devices if device.is_default]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(repr(device.name) for device in matches or devices) or "none"
    if matches:
        raise AudioError(f"[audio] device {name!r} matches several inputs: {listed}")
    missing = f"no input matches [audio] device {name!r}" if name else "no default input"
    raise AudioError(f"{missing}; found: {listed} (one that is busy is not listed)")
