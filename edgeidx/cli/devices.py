import argparse

from edgeidx.audio.microphone import input_devices
from edgeidx.errors import AudioError
from edgeidx.settings import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Put a name, or a part of one that no other shares, in [audio] device."


def run(_arguments: argparse.Namespace, _config: Config) -> None:
    devices = input_devices()
    if not devices:
        raise AudioError("no audio input was found; one that another program holds is not listed")
    for device in devices:
        channels = f"{device.channels} channel{'s' * (device.channels != 1)}"
        print(f"{device.name}\t{device.rate} Hz\t{channels}" + "\tdefault" * device.is_default)
