"""Every command's arguments. They are kept apart from the commands, so that `--help` loads none of those."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from edgeidx import limits
from edgeidx.names import UNKNOWN
from edgeidx.places import SYSTEM_CONFIG
from edgeidx.timing import SAMPLE_RATE

Number = TypeVar("Number", int, float)
Parser = argparse.ArgumentParser
COMMANDS: dict[str, Callable[[Parser], None]] = {}
_DEFAULT = "default: %(default)s"


def _command(add_arguments: Callable[[Parser], None]) -> None:
    COMMANDS[add_arguments.__name__.removeprefix("_")] = add_arguments


def _between(low: Number, high: Number) -> Callable[[str], Number]:
    """An argparse type for numbers of the same kind as the limits."""

    def number(text: str) -> Number:
        value = type(low)(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


def _add_config(parser: Parser, default: object = None) -> None:
    where = f"default: ~/.config/edgeidx/config.toml or {SYSTEM_CONFIG}, if there is one"
    parser.add_argument("--config", type=Path, default=default, metavar="FILE", help=where)


def _add_remote_daemon(parser: Parser, default: object = None) -> None:
    parser.add_argument("--endpoint", default=default, help="default: that of the config's daemon")
    parser.add_argument("--server-key", default=default, metavar="KEY", help="for CURVE: the other side's public key")
    parser.add_argument("--secret-key", default=default, metavar="FILE", help="for CURVE: your own .key_secret")


@_command
def _demo(parser: Parser) -> None:
    """run the daemon on a bundled recording and show what a subscriber receives"""
    parser.add_argument("--speed", type=_between(0.0, 1e9), default=8, metavar="N", help=f"times real time; {_DEFAULT}")
    parser.add_argument("--json", action="store_true", help="print every event as one line of JSON")


@_command
def _run(parser: Parser) -> None:
    """the daemon: listen, and publish who is speaking"""
    parser.add_argument("--input", metavar="FILE|-", help="play a file, or raw PCM from standard input, to its end")
    parser.add_argument(
        "--speed", type=_between(0.0, 1e9), default=1.0, metavar="N", help="times real time for --input; 0 is no limit"
    )
    pipe = parser.add_argument_group("raw PCM on standard input")
    pipe.add_argument("--rate", type=int, default=SAMPLE_RATE, help=f"in Hz; {_DEFAULT}")
    pipe.add_argument("--channels", type=_between(1, 64), default=1, help=_DEFAULT)
    pipe.add_argument("--format", choices=limits.PCM_FORMATS, default="s16", help=f"little-endian; {_DEFAULT}")


@_command
def _watch(parser: Parser) -> None:
    """subscribe to a daemon and show its events"""
    parser.add_argument("--json", action="store_true", help="print every event as one line of JSON")
    parser.add_argument("--room", default="", help="behind a proxy, only this room")
    _add_remote_daemon(parser)


@_command
def _ctl(parser: Parser) -> None:
    """tell a running daemon what to do"""
    _add_remote_daemon(parser)
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> Parser:
        each = actions.add_parser(name, help=summary, description=summary)
        _add_config(each, argparse.SUPPRESS)
        _add_remote_daemon(each, argparse.SUPPRESS)
        return each

    action("status", "print a status event, as JSON")
    index = action("index", "print the meeting's revised index so far")
    index.add_argument("--format", choices=limits.INDEX_SUFFIXES, default="json", help=_DEFAULT)
    meeting = action("new-meeting", "end the meeting and begin another, unless it has this label already")
    meeting.add_argument("label", nargs="?", metavar="LABEL", help="up to 200 characters")
    action("end-meeting", "end the meeting, and forget its voices")
    action("pause", "close the microphone until `resume`, even through a reboot")
    action("resume", "open the microphone again")
    naming = action("name", "name a speaker until the meeting ends")
    naming.add_argument("speaker", metavar="ID")
    naming.add_argument("name", nargs="?", metavar="NAME", help="leave it out to withdraw the name")
    merging = action("merge", "say that two ids are one person")
    merging.add_argument("speaker", metavar="ID")
    merging.add_argument("into", metavar="INTO", help="the id that stays")
    counting = action("speakers", "say how many people are in this meeting, or else the next")
    counting.add_argument("count", type=_between(0, 64), metavar="N", help="0 if that is not known")
    action("remote", "say whether the loudspeaker is talking").add_argument("talking", choices=["on", "off"])
    action("reload", "read the config again, and name the settings that need a restart")


@_command
def _index(parser: Parser) -> None:
    """write who spoke when in recordings"""
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="WAV, FLAC, Ogg or MP3; each is a meeting")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets <stem>.rttm for each file")
    parser.add_argument("--live", action="store_true", help="write what was decided at the time, not the revised index")
    parser.add_argument(
        "--format", choices=limits.INDEX_SUFFIXES, action="append", help="may be given more than once; default: rttm"
    )
    parser.add_argument("--jobs", type=_between(1, 1024), metavar="N", help="files at once; default: one for each core")


@_command
def _report(parser: Parser) -> None:
    """draw a meeting as one HTML page"""
    parser.add_argument(
        "source",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a recording or a .json; default: the running meeting",
    )
    parser.add_argument("--out", type=Path, default=Path("report.html"), metavar="FILE", help=_DEFAULT)


@_command
def _devices(parser: Parser) -> None:
    """list the audio inputs"""
    parser.epilog = "Put a name, or a part of one that no other shares, in [audio] device."


@_command
def _check(parser: Parser) -> None:
    """check the config, the model and the microphone"""
    parser.add_argument("--seconds", type=_between(1.0, 60.0), default=4, help=f"how long to listen; {_DEFAULT}")
    parser.add_argument("--no-microphone", action="store_true", help="check only the config and the model")
    parser.add_argument("--compile", action="store_true", help="also compile the kernels, and try them on the demo")


@_command
def _record(parser: Parser) -> None:
    """save so many seconds of the input, with all its channels"""
    parser.add_argument("file", type=Path, metavar="FILE", help="a new .flac or .wav")
    parser.add_argument("--seconds", type=_between(0.1, limits.RECORDING_SECONDS), required=True)


@_command
def _tune(parser: Parser) -> None:
    """fit the settings to a room, from labelled recordings"""
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="recordings of the room")
    parser.add_argument("--labels", type=Path, metavar="FILE|DIR", help="default: beside each recording")
    parser.epilog = "The labels of NAME.wav are NAME.rttm, or Audacity's NAME.labels.txt or NAME.txt."


@_command
def _enroll(parser: Parser) -> None:
    """make a voice known, from recordings or the microphone"""
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="this person alone; default: the input")
    parser.add_argument(
        "--seconds", type=_between(3.0, limits.ENROLMENT_SECONDS), default=15, help=f"how long to record; {_DEFAULT}"
    )
    parser.add_argument("--replace", action="store_true", help="replace a voice of the same name")


@_command
def _voices(parser: Parser) -> None:
    """list, export or import the known voices"""
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--export", nargs=2, metavar=("NAME", "FILE"), help="write a voice and its recording to a file")
    action.add_argument("--import", dest="source", type=Path, metavar="FILE", help="enrol a voice that was exported")
    parser.add_argument("--replace", action="store_true", help="replace a voice of the same name, or the exported file")


@_command
def _forget(parser: Parser) -> None:
    """delete a known voice"""
    parser.add_argument("name", metavar="NAME")


@_command
def _identify(parser: Parser) -> None:
    """say which known voice each recording holds"""
    used = f"one person each; only the first {limits.ENROLMENT_SECONDS} s are used"
    parser.add_argument("files", nargs="+", metavar="FILE", help=used)
    parser.epilog = f"Prints the path, the name or '{UNKNOWN}', and the score, separated by tabs."


@_command
def _keys(parser: Parser) -> None:
    """make a CURVE key pair, and print its public key"""
    parser.add_argument("stem", type=Path, metavar="PATH", help="writes PATH.key and PATH.key_secret")


@_command
def _proxy(parser: Parser) -> None:
    """pass many rooms' events on to subscribers"""
    parser.add_argument("--rooms", required=True, metavar="ENDPOINT", help="where daemons connect")
    parser.epilog = "Subscribers connect to the config's [publish] endpoint. Its keys guard both sides."


@_command
def _benchmark(parser: Parser) -> None:
    """measure the daemon's CPU share and memory on this machine"""
    parser.add_argument("--seconds", type=_between(1.0, 3600.0), default=20, help=f"of talk, then of quiet; {_DEFAULT}")


@_command
def _train(parser: Parser) -> None:
    """build a model from a table of audio files"""
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="a tab-separated table of audio files")
    parser.add_argument("--out", type=Path, default=Path("model.npz"), metavar="FILE", help=_DEFAULT)
    parser.add_argument("--seed", type=_between(0, 2**31), default=0, help=_DEFAULT)
    parts = limits.MODEL_PARTS
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="take the rest from the config's model")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the decoded audio here, for the next run")


def parser() -> Parser:
    top = Parser("edgeidx", description="Tells other programs who is speaking in a room.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_arguments in COMMANDS.items():
        summary = add_arguments.__doc__ or name
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        _add_config(command)
        add_arguments(command)
    return top
