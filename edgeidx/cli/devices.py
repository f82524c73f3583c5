import argparse

from edgeidx.audio.devices import input_devices
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError


def run(_arguments: argparse.Namespace, _config: Config) -> None:
    devices = input_devices()
    if not devices:
        raise AudioError("no audio input was found; one that another program holds is not listed")
    for device in devices:
        channels = f"{device.channels} channel{'s' * (device.channels != 1)}"
        notes = "\tdefault" * device.is_default + "\texclusive" * device.is_direct
        print(f"{device.name}\t{device.rate} Hz\t{channels}{notes}")
