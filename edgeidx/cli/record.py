import argparse
import itertools
import signal
import sys
from contextlib import closing

from edgeidx.audio.borrowing import listen
from edgeidx.audio.encoding import CODECS, encoding
from edgeidx.cli import complain
from edgeidx.config.settings import Config
from edgeidx.errors import EdgeidxError
from edgeidx.formats.outputs import Outputs, is_standard_output
from edgeidx.views.lines import counted

FLAC_CHANNELS = 8


def run(arguments: argparse.Namespace, config: Config) -> None:
    path = arguments.file
    kind = path.suffix.lower().removeprefix(".")
    if kind not in CODECS:
        raise EdgeidxError(f"{path}: the name must end in .flac or .wav")
    outputs = Outputs([path], [arguments.config], arguments.force)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the file is closed whole
    with closing(listen(config, arguments.seconds)) as excerpts:
        first = next(excerpts)
        channels = first.frames.shape[1]
        if kind == "flac" and channels > FLAC_CHANNELS:
            raise EdgeidxError(f"FLAC holds {FLAC_CHANNELS} channels, and the input has {channels}; use .wav")
        print(f"Recording {arguments.seconds:g} s. Tell everyone in the room.", file=sys.stderr, flush=True)
        seconds = 0.0
        try:
            with outputs.open(path, 0o600, growing=True) as file, encoding(file, kind, first.rate, channels) as write:
                for excerpt in itertools.chain([first], excerpts):
                    if excerpt.lost_seconds:
                        complain(f"{excerpt.lost_seconds:.1f} s were lost, {seconds:.1f} s into the recording")
                    write(excerpt.frames)
                    seconds += len(excerpt.frames) / first.rate
        finally:
            if not is_standard_output(path):
                print(f"{path}: {seconds:.1f} s, {counted(channels, 'channel')}, {first.rate} Hz")
