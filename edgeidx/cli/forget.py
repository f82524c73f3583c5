import argparse

from edgeidx.settings import Config
from edgeidx.speakers.store import VoiceStore, clean_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def run(arguments: argparse.Namespace, config: Config) -> None:
    name = clean_name(arguments.name)
    VoiceStore(config.voices).forget(name)
    print(f"Forgot {name}.")
