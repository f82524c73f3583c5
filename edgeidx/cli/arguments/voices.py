"""The arguments of the commands for known voices."""

from pathlib import Path

from edgeidx import limits
from edgeidx.cli.arguments.common import DEFAULT, Parser, add_force, between
from edgeidx.names import UNKNOWN


def enroll(parser: Parser) -> None:
    """make a voice known, from recordings or the microphone"""
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="this person alone; default: the input")
    parser.add_argument(
        "--seconds", type=between(3.0, limits.ENROLMENT_SECONDS), default=15, help=f"how long to record; {DEFAULT}"
    )
    parser.add_argument("--replace", action="store_true", help="replace a voice of the same name")


def voices(parser: Parser) -> None:
    """list, export or import the known voices"""
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--export", nargs=2, metavar=("NAME", "FILE"), help="write a voice and its recording to a file")
    action.add_argument("--import", dest="source", type=Path, metavar="FILE", help="enrol a voice that was exported")
    parser.add_argument("--replace", action="store_true", help="with --import, replace a voice of the same name")
    add_force(parser)


def forget(parser: Parser) -> None:
    """delete a known voice"""
    parser.add_argument("name", metavar="NAME")


def identify(parser: Parser) -> None:
    """say which known voice each recording holds"""
    used = f"one person each; only the first {limits.ENROLMENT_SECONDS} s are used"
    parser.add_argument("files", nargs="+", metavar="FILE", help=used)
    parser.epilog = f"Prints the path, the name or '{UNKNOWN}', and the score, separated by tabs."


COMMANDS = (enroll, voices, forget, identify)
