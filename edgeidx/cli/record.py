import argparse
import itertools
import os
import signal
import sys
from contextlib import closing

import numpy as np
import soundfile

from edgeidx.audio.borrowing import listen
from edgeidx.cli import complain
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError, EdgeidxError

FORMATS = {".flac": "FLAC", ".wav": "WAV"}
FLAC_CHANNELS = 8
# Past this, the file is written as RF64, which is WAV with longer sizes.
WAV_BYTES = 2**32 - 2**16


def run(arguments: argparse.Namespace, config: Config) -> None:
    path, seconds = arguments.file, 0.0
    if (kind := FORMATS.get(path.suffix.lower())) is None:
        raise EdgeidxError(f"{path}: the name must end in .flac or .wav")
    if os.path.lexists(path):
        raise EdgeidxError(f"{path} exists, and a recording is never overwritten")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the file is closed whole
    with closing(listen(config, arguments.seconds)) as excerpts:
        first = next(excerpts)
        rate, channels = first.rate, first.frames.shape[1]
        if kind == "FLAC" and channels > FLAC_CHANNELS:
            raise EdgeidxError(f"FLAC holds {FLAC_CHANNELS} channels, and the input has {channels}; use .wav")
        kind = "RF64" if kind == "WAV" and 3 * rate * channels * arguments.seconds > WAV_BYTES else kind
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        print(f"Recording {arguments.seconds:g} s. Tell everyone in the room.", file=sys.stderr, flush=True)
        try:
            with soundfile.SoundFile(descriptor, "w", rate, channels, "PCM_24", format=kind) as file:
                for excerpt in itertools.chain([first], excerpts):
                    if excerpt.lost_seconds:
                        complain(f"{excerpt.lost_seconds:.1f} s were lost, {seconds:.1f} s into the recording")
                    file.write(np.nan_to_num(excerpt.frames).clip(-1, 1))
                    seconds += len(excerpt.frames) / rate
        except soundfile.LibsndfileError as error:
            raise AudioError(f"{path}: cannot be written; is the disk full? ({error.error_string})") from None
        finally:
            print(f"{path}: {seconds:.1f} s, {channels} channel{'s' * (channels != 1)}, {rate} Hz")
