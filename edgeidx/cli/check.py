import argparse
from contextlib import closing

import numpy as np

from edgeidx.audio.convert import level_db
from edgeidx.audio.microphone import Microphone
from edgeidx.errors import AudioError
from edgeidx.service.daemon import NO_SIGNAL_DB
from edgeidx.settings import Config
from edgeidx.speakers.model import BUNDLED, load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-microphone", action="store_true", help="check only the config and the model")


def run(arguments: argparse.Namespace, config: Config) -> None:
    print("config: good")
    load_model(config.model.path)
    print(f"model: good ({config.model.path or BUNDLED})", flush=True)
    if arguments.no_microphone:
        return
    with closing(Microphone(config.audio)) as microphone:
        level = level_db(np.concatenate(list(microphone.listen(2.0))))
    if level <= NO_SIGNAL_DB:
        raise AudioError(f"{microphone.device.name!r} opens, but is silent; is it muted?")
    print(f"microphone: good ({microphone.device.name}, {microphone.device.rate} Hz, {level:.0f} dB)")
