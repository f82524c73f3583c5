"""The arguments of the commands that work on files."""

import argparse
import re
from pathlib import Path

from edgeidx import limits
from edgeidx.cli.arguments.common import DEFAULT, Parser, add_force, between


def _speaker_range(text: str) -> tuple[int, int]:
    if parts := re.fullmatch(r"\s*(\d{1,3})\s*(?:[-\u2013]\s*(\d{1,3})\s*)?", text):
        least, most = int(parts[1]), int(parts[2] or parts[1])
        if 1 <= least <= most <= limits.MOST_SPEAKERS:
            return least, most
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a number or a range such as 2-5, from 1 to {limits.MOST_SPEAKERS}"
    )


def _add_speakers(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--speakers", type=_speaker_range, metavar="N|MIN-MAX", help="how many people a recording has")


def index(parser: Parser) -> None:
    """write who spoke when in recordings"""
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a recording, or a folder of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets <stem>.rttm for each file")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--live", action="store_true", help="write what was decided at the time, not the revised index")
    _add_speakers(view)
    parser.add_argument(
        "--format", choices=limits.INDEX_SUFFIXES, action="append", help="may be given more than once; default: rttm"
    )
    parser.add_argument("--jobs", type=between(1, 1024), metavar="N", help="files at once; default: one for each core")
    add_force(parser)


def report(parser: Parser) -> None:
    """draw a meeting as one HTML page"""
    parser.add_argument(
        "source",
        nargs="?",
        type=Path,
        metavar="FILE",
        help=f"a recording, or a .json of up to {limits.REPORT_SPEAKERS} speakers; default: the running meeting",
    )
    parser.add_argument("--out", type=Path, default=Path("report.html"), metavar="FILE", help=DEFAULT)
    _add_speakers(parser)
    add_force(parser)


def record(parser: Parser) -> None:
    """save so many seconds of the input, with all its channels"""
    parser.add_argument("file", type=Path, metavar="FILE", help="a .flac or .wav")
    parser.add_argument("--seconds", type=between(0.1, limits.RECORDING_SECONDS), required=True)
    add_force(parser)


def tune(parser: Parser) -> None:
    """fit the settings to a room, from labelled recordings"""
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="recordings of the room, and any labels")
    parser.add_argument("--labels", type=Path, metavar="FILE|DIR", help="default: beside each recording")
    parser.epilog = (
        "The labels of NAME.wav are NAME.rttm, or Audacity's NAME.labels.txt or NAME.txt."
        " If there is a NAME.uem, only its spans are scored."
    )


def train(parser: Parser) -> None:
    """build a model from a table of audio files"""
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="a tab-separated table of audio files")
    parser.add_argument("--out", type=Path, default=Path("model.npz"), metavar="FILE", help=DEFAULT)
    parser.add_argument("--seed", type=between(0, 2**31), default=0, help=DEFAULT)
    parts = limits.MODEL_PARTS
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="take the rest from the config's model")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the decoded audio here, for the next run")
    add_force(parser)


COMMANDS = (index, report, record, tune, train)
