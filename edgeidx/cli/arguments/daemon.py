"""The arguments of the commands that run the daemon or talk to it."""

import argparse

from edgeidx import limits
from edgeidx.cli.arguments.common import DEFAULT, Parser, add_config, add_remote_daemon, between
from edgeidx.timing import SAMPLE_RATE


def demo(parser: Parser) -> None:
    """run the daemon on a bundled recording and show what a subscriber receives"""
    parser.add_argument("--speed", type=between(0.0, 1e9), default=8, metavar="N", help=f"times real time; {DEFAULT}")
    parser.add_argument("--json", action="store_true", help="print every event as one line of JSON")


def run(parser: Parser) -> None:
    """the daemon: listen, and publish who is speaking"""
    parser.add_argument("--input", metavar="FILE|-", help="play a file, or raw PCM from standard input, to its end")
    parser.add_argument(
        "--speed", type=between(0.0, 1e9), default=1.0, metavar="N", help="times real time for --input; 0 is no limit"
    )
    pipe = parser.add_argument_group("raw PCM on standard input")
    pipe.add_argument("--rate", type=int, default=SAMPLE_RATE, help=f"in Hz; {DEFAULT}")
    pipe.add_argument("--channels", type=between(1, 64), default=1, help=DEFAULT)
    pipe.add_argument("--format", choices=limits.PCM_FORMATS, default="s16", help=f"little-endian; {DEFAULT}")


def watch(parser: Parser) -> None:
    """subscribe to a daemon and show its events"""
    parser.add_argument("--json", action="store_true", help="print every event as one line of JSON")
    parser.add_argument("--room", default="", help="behind a proxy, only this room")
    add_remote_daemon(parser)


def ctl(parser: Parser) -> None:
    """tell a running daemon what to do"""
    add_remote_daemon(parser)
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> Parser:
        each = actions.add_parser(name, help=summary, description=summary)
        add_config(each, argparse.SUPPRESS)
        add_remote_daemon(each, argparse.SUPPRESS)
        return each

    action("status", "print a status event, as JSON")
    index = action("index", "print the meeting's revised index so far")
    index.add_argument("--format", choices=limits.INDEX_SUFFIXES, default="json", help=DEFAULT)
    meeting = action("new-meeting", "end the meeting and begin another, unless it has this label already")
    meeting.add_argument("label", nargs="?", metavar="LABEL", help="up to 200 characters")
    action("end-meeting", "end the meeting, and forget its voices")
    action("pause", "close the microphone until `resume`, even through a reboot")
    action("resume", "open the microphone again")
    naming = action("name", "name a speaker until the meeting ends; a name that is taken moves")
    naming.add_argument("speaker", metavar="ID")
    naming.add_argument("name", nargs="?", metavar="NAME", help="leave it out to withdraw the name")
    merging = action("merge", "say that two ids are one person")
    merging.add_argument("speaker", metavar="ID")
    merging.add_argument("into", metavar="INTO", help="the id that stays")
    counting = action("speakers", "say how many people are in this meeting, or else the next")
    counting.add_argument("count", type=between(0, 64), metavar="N", help="0 if that is not known")
    action("undo", "take back the latest name, merge or speakers; repeat it to go further back")
    remote = action("remote", "say whether the loudspeaker is talking")
    remote.add_argument("talking", choices=["on", "off"], help="on lapses after ten minutes, unless it is repeated")
    action("reload", "read the config again, and name the settings that need a restart")


def benchmark(parser: Parser) -> None:
    """measure the daemon's CPU share and memory on this machine"""
    parser.add_argument("--seconds", type=between(1.0, 3600.0), default=20, help=f"of talk, then of quiet; {DEFAULT}")


COMMANDS = (demo, run, watch, ctl, benchmark)
