import argparse
import logging
import os
import signal
import sys
from functools import partial
from pathlib import Path

from edgeidx.config.settings import Config


class _JournalFormatter(logging.Formatter):
    """The journal adds the time, and reads a line's priority from its start."""

    def format(self, record: logging.LogRecord) -> str:
        priority = 3 if record.levelno >= logging.ERROR else 4 if record.levelno >= logging.WARNING else 6
        return f"<{priority}>{super().format(record)}"


def _start_logging() -> None:
    # A copy of the descriptor, as sounddevice points the original at /dev/null while it looks for devices.
    handler, ours = logging.StreamHandler(os.fdopen(os.dup(2), "w", errors="backslashreplace")), os.fstat(2)
    if os.environ.get("JOURNAL_STREAM") == f"{ours.st_dev}:{ours.st_ino}":
        handler.setFormatter(_JournalFormatter())
    logging.basicConfig(format="%(message)s", level=logging.INFO, handlers=[handler])


def run(arguments: argparse.Namespace, config: Config) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    _start_logging()
    # Only now, as it takes long enough for a signal to come.
    from edgeidx.audio.capture import HungError
    from edgeidx.audio.sources import FileSource, PipeSource
    from edgeidx.service.startup import serve

    pcm = arguments.rate, arguments.channels, arguments.format
    from_pipe = partial(PipeSource, 0, *pcm, config.audio, arguments.speed)
    from_file = partial(FileSource, Path(arguments.input or ""), config.audio, arguments.speed)
    open_input = None if arguments.input is None else from_pipe if arguments.input == "-" else from_file
    try:
        serve(config, arguments.config, open_input, may_restart=arguments.owns_process)
    except HungError as error:
        logging.error("%s", error)
        os._exit(1)  # an ordinary exit would wait for PortAudio
