import argparse

from edgeidx.audio.devices import input_devices
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError


def run(_arguments: argparse.Namespace, _config: Config) -> None:
    devices = input_devices()
    if not devices:
        raise AudioError("no audio input was found; one that another program holds is not listed")
    for device in devices:
        channels = device.source.channels if device.source else device.channels
        columns = [device.name, f"{device.rate} Hz", "1 channel" if channels == 1 else f"{channels} channels"]
        notes = {"default": device.is_default, "exclusive": device.is_direct, "monitor": device.is_monitor}
        print(*columns, *(note for note, holds in notes.items() if holds), sep="\t")
