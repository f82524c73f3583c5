"""The arguments of the commands that set a box up."""

import argparse
from pathlib import Path

from edgeidx.cli.arguments.common import DEFAULT, Parser, add_config, between


def devices(parser: Parser) -> None:
    """list the audio inputs"""
    parser.epilog = (
        "Put a name, or a part of one that no other shares, in [audio] device. A monitor carries what a loudspeaker"
        " plays, and is used only if its whole name is given."
    )


def check(parser: Parser) -> None:
    """check the config, the model and the microphone"""
    parser.add_argument("--seconds", type=between(1.0, 60.0), default=4, help=f"how long to listen; {DEFAULT}")
    parser.add_argument("--no-microphone", action="store_true", help="check only the config and the model")
    parser.add_argument("--compile", action="store_true", help="also compile the kernels, and try them on the demo")


def models(parser: Parser) -> None:
    """say which models are in use, or get the large ones"""
    summary = "download the large models from huggingface.co, and check them"
    get = parser.add_subparsers(dest="action", metavar="[ACTION]").add_parser("get", help=summary, description=summary)
    add_config(get, argparse.SUPPRESS)
    get.add_argument("--from", dest="source", type=Path, metavar="FOLDER", help="take the two files from here instead")
    get.add_argument("--if-fast-enough", action="store_true", help="only if they need under half of real time here")


COMMANDS = (devices, check, models)
