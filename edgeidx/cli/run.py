import argparse
import logging
import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edgeidx.config.settings import Config

if TYPE_CHECKING:
    from edgeidx.service.startup import OpenInput

_STOP_SIGNALS = signal.SIGTERM, signal.SIGINT


class _JournalFormatter(logging.Formatter):
    """The journal adds the time, and reads a line's priority from its start."""

    def format(self, record: logging.LogRecord) -> str:
        priority = 3 if record.levelno >= logging.ERROR else 4 if record.levelno >= logging.WARNING else 6
        return f"<{priority}>{super().format(record)}"


def _start_logging() -> None:
    # A copy of the descriptor, as sounddevice points the original at /dev/null while it looks for devices.
    handler = logging.StreamHandler(os.fdopen(os.dup(2), "w", errors="backslashreplace"))
    ours = os.fstat(2)
    if os.environ.get("JOURNAL_STREAM") == f"{ours.st_dev}:{ours.st_ino}":
        handler.setFormatter(_JournalFormatter())
    logging.basicConfig(format="%(message)s", level=logging.INFO, handlers=[handler])


def _input_opener(arguments: argparse.Namespace) -> "OpenInput | None":
    from edgeidx.audio.sources import FileSource, PipeSource

    if arguments.input is None:
        return None
    if arguments.input == "-":
        return partial(PipeSource, 0, arguments.rate, arguments.channels, arguments.format, speed=arguments.speed)
    return partial(FileSource, Path(arguments.input), speed=arguments.speed)


def run(arguments: argparse.Namespace, config: Config) -> None:
    """Imports take long enough for a signal to come, so each waits until there is something to act on it."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    _start_logging()
    from edgeidx.audio.capture import HungError
    from edgeidx.service.lifetime import lifetime

    try:
        with lifetime(config) as (runtime, meeting_log):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            from edgeidx.service.startup import serve

            serve(config, arguments.config, runtime, meeting_log, _input_opener(arguments), arguments.owns_process)
    except HungError as error:
        logging.error("%s", error)
        os._exit(1)  # an ordinary exit would wait for PortAudio
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
