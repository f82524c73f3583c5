"""The inputs that PortAudio and the sound server know, and which of them the config means."""

import re
import sys
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from edgeidx.audio.server import SoundServer, Source
from edgeidx.errors import AudioError, EdgeidxError

# What sound servers and dsnoop run at. PortAudio would ask them for 44.1 kHz, which costs a second conversion.
SERVER_RATE = 48000
# The ALSA devices through which any source of the sound server can be opened, the better first.
SERVER_PCMS = ("pulse", "pipewire")


@dataclass(frozen=True)
class Device:
    """One of PortAudio's, or with a `source`, that source as reached through one."""

    index: int
    pcm: str
    rate: int
    channels: int
    is_default: bool
    is_alsa: bool = True
    source: Source | None = None

    @property
    def name(self) -> str:
        return self.source.name if self.source else self.pcm

    @property
    def is_monitor(self) -> bool:
        return bool(self.source and self.source.monitor_of)

    @property
    def converts(self) -> bool:
        """Sound servers and ALSA's `plug` offer this many channels or more, whatever lies behind them."""
        return self.is_alsa and self.channels >= 32 and not self.is_direct

    @property
    def is_direct(self) -> bool:
        """Such a device admits one program at a time."""
        return "(hw:" in self.pcm


def portaudio() -> Any:
    """Importing sounddevice starts PortAudio, which commands without a microphone must not need."""
    try:
        import sounddevice
    except OSError as error:
        raise EdgeidxError("PortAudio is not installed; on Debian, run: sudo apt install libportaudio2") from error
    except Exception as error:  # its own error type cannot be imported without it
        raise AudioError(f"cannot start PortAudio: {error}") from None
    return sounddevice


def _portaudio_devices() -> list[Device]:
    is_stale = "sounddevice" in sys.modules
    library = portaudio()
    try:
        if is_stale:
            if library._initialized:
                library._terminate()
            library._initialize()
        default = library.default.device[0]
        found = library.query_devices()
        interfaces = [each["name"] for each in library.query_hostapis()]
    except library.PortAudioError as error:
        raise AudioError(f"cannot start PortAudio: {error}") from None
    devices = []
    for index, each in enumerate(found):
        interface = interfaces[each["hostapi"]]
        # Some builds list the sound server's sources themselves, but without saying which are monitors.
        if not each["max_input_channels"] or interface == "PulseAudio":
            continue
        is_alsa = interface == "ALSA"
        # When ALSA's default is missing or busy, PortAudio offers the first other microphone in its place.
        is_default = index == default and (each["name"] == "default" or not is_alsa)
        device = Device(
            index, each["name"], int(each["default_samplerate"]), each["max_input_channels"], is_default, is_alsa
        )
        devices.append(replace(device, rate=SERVER_RATE) if device.converts else device)
    return devices


def _server_devices(devices: list[Device]) -> list[Device]:
    through = next((device for pcm in SERVER_PCMS for device in devices if device.pcm == pcm), None)
    if through:
        with suppress(AudioError), closing(SoundServer()) as server:  # opening the device says what is wrong
            return [replace(through, is_default=False, source=source) for source in server.sources()]
    return []


def input_devices() -> list[Device]:
    """As they are now. No stream may be open, as PortAudio only looks for devices when it starts."""
    devices = _portaudio_devices()
    return devices + _server_devices(devices)


def _on_any_card(name: str) -> str:
    return re.sub(r"(?<=\S) \(hw:\d+,", " (hw:,", name.casefold())


def choose_device(name: str, devices: list[Device]) -> Device:
    """The one device with this name, or with this text in its name. No name means the system's default.

    A monitor must be named in full, as its name shares most of its text with that of a speakerphone's microphone.
    """
    if name:
        partly = [device for device in devices if name.casefold() in device.name.casefold() and not device.is_monitor]
        matches = (
            [device for device in devices if device.name.casefold() == name.casefold()]
            or [device for device in partly if not device.source]
            # A card's number changes when it is plugged in again.
            or [device for device in devices if _on_any_card(name) == _on_any_card(device.name)]
            or partly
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
