import argparse

from edgeidx.config.settings import Config
from edgeidx.voices.store import VoiceStore


def run(arguments: argparse.Namespace, config: Config) -> None:
    VoiceStore(config.voices).forget(arguments.name)
    print(f"Forgot {arguments.name.strip()}.")
