import argparse
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from edgeidx.audio.convert import level_db
from edgeidx.audio.microphone import Microphone
from edgeidx.audio.recording import Recording
from edgeidx.cli.options import between
from edgeidx.errors import VoiceError
from edgeidx.indexing.enrolment import check_enrolment
from edgeidx.settings import Config
from edgeidx.speakers.model import load_model
from edgeidx.speakers.store import LONGEST_SECONDS, Voice, VoiceStore, clean_name
from edgeidx.timing import SAMPLE_RATE
from edgeidx.views.dashboard import level_meter

PROMPT = """\
Recording for {seconds:g} s. Talk alone, from your usual seat and in your usual voice. You could read this:

  Most of our meetings start a few minutes late, while someone looks for a cable. Then we go round
  the table, argue about the plan for an hour, and usually agree to think it over until next week.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="this person alone; default: the microphone"
    )
    parser.add_argument(
        "--seconds", type=between(3.0, LONGEST_SECONDS), default=15.0, help="how long to record; default: %(default)g"
    )
    parser.add_argument("--replace", action="store_true", help="replace a voice of the same name")


def _record(config: Config, seconds: float) -> np.ndarray:
    blocks = []
    with closing(Microphone(config.audio)) as microphone:
        print(PROMPT.format(seconds=seconds), file=sys.stderr, flush=True)
        with Live(console=Console(stderr=True)) as meter:
            for block in microphone.listen(seconds):
                blocks.append(block)
                left = max(seconds - sum(map(len, blocks)) / SAMPLE_RATE, 0)
                meter.update(Text(f"{level_meter(level_db(block))}  {left:.0f} s left"))
    return np.concatenate(blocks)


def _read(files: list[Path], channel: int) -> np.ndarray:
    recordings = [Recording(path, channel) for path in files]
    seconds = sum(recording.seconds for recording in recordings)
    if seconds > LONGEST_SECONDS:
        raise VoiceError(f"the recordings last {seconds:.0f} s; the most is {LONGEST_SECONDS} s, and 30 s is plenty")
    return np.concatenate([recording.whole(LONGEST_SECONDS) for recording in recordings])


def run(arguments: argparse.Namespace, config: Config) -> None:
    name, store, model = clean_name(arguments.name), VoiceStore(config.voices), load_model(config.model.path)
    if not arguments.replace:
        store.check_free(name)
    print("The recording will be kept, so that the voice can be rebuilt for a later model.", file=sys.stderr)
    audio = np.nan_to_num(
        _read(arguments.files, config.audio.channel) if arguments.files else _record(config, arguments.seconds)
    )
    seconds = check_enrolment(audio, model)
    store.save(Voice(name, np.rint(np.clip(audio * 32768, -32768, 32767)).astype(np.int16)))
    print(f"Enrolled {name} from {seconds:.0f} s of speech.")
    print(f"The recording is in {store.path(name)}; `edgeidx forget` deletes it.")
