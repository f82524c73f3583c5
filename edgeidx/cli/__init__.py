"""The command line. Each command is a module with `add_arguments` and `run`, imported only when it is used."""

import argparse
import importlib
import io
import os
import sys
from pathlib import Path

from edgeidx.config import SYSTEM_CONFIG, load_config
from edgeidx.errors import EdgeidxError

COMMANDS = {
    "demo": "run the daemon on a bundled recording and show what a subscriber receives",
    "run": "the daemon: listen, and publish who is speaking",
    "watch": "subscribe to a daemon and show its events",
    "ctl": "ask a running daemon for its status",
    "index": "write who spoke when in recordings",
    "devices": "list the audio inputs",
    "check": "check the config, the model and the microphone",
    "enroll": "make a voice known, from recordings or the microphone",
    "voices": "list, export or import the known voices",
    "forget": "delete a known voice",
    "identify": "say which known voice each recording holds",
    "train": "build a model from a table of audio files",
}


def complain(message: object) -> None:
    print(f"edgeidx: {message}", file=sys.stderr)


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("edgeidx", description="Tells other programs who is speaking in a room.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        command.add_argument("--config", type=Path, metavar="FILE", help=f"default: {SYSTEM_CONFIG}, if it exists")
        if name == chosen:
            module = importlib.import_module(f"edgeidx.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name is printed as it is, even if it is not UTF-8
        sys.stdout.reconfigure(errors="surrogateescape")
    try:
        arguments = _parser(argv[0] if argv else None).parse_args(argv)
        return arguments.run(arguments, load_config(arguments.config)) or 0
    except EdgeidxError as error:
        complain(error)
        return error.exit_code
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except KeyboardInterrupt:
        return 130
