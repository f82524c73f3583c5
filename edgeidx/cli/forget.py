import argparse

from edgeidx.config.settings import Config
from edgeidx.names import clean_name
from edgeidx.voices.store import VoiceStore


def run(arguments: argparse.Namespace, config: Config) -> None:
    name = clean_name(arguments.name)
    VoiceStore(config.voices).forget(name)
    print(f"Forgot {name}.")
