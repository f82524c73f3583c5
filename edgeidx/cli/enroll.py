import argparse
import sys
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from edgeidx.audio.borrowing import Excerpt, listen
from edgeidx.audio.convert import Converter
from edgeidx.audio.levels import CLIPPED_SHARE, clipped_samples, decibels, power_of
from edgeidx.audio.recording import Recording
from edgeidx.config.settings import Config
from edgeidx.errors import VoiceError
from edgeidx.indexing.enrolment import check_enrolment
from edgeidx.limits import ENROLMENT_SECONDS
from edgeidx.models.model import load_model
from edgeidx.names import clean_name
from edgeidx.views.dashboard import level_meter
from edgeidx.voices.store import Voice, VoiceStore

PROMPT = """\
Recording for {seconds:g} s. Talk alone, from your usual seat and in your usual voice. You could read this:

  Most of our meetings start a few minutes late, while someone looks for a cable. Then we go round
  the table, argue about the plan for an hour, and usually agree to think it over until next week.
"""


def _record(config: Config, seconds: float) -> np.ndarray:
    excerpts, left = list[Excerpt](), seconds
    with Live(console=Console(stderr=True)) as meter:
        for excerpt in listen(config, seconds):
            if not excerpts:
                meter.console.print(PROMPT.format(seconds=seconds), markup=False, highlight=False, soft_wrap=True)
            excerpts.append(excerpt)
            left -= len(excerpt.frames) / excerpt.rate
            level = decibels(max(map(power_of, excerpt.frames.T)))
            meter.update(Text(f"{level_meter(level)}  {max(left, 0):.0f} s left"))
    frames, audio = np.concatenate([each.frames for each in excerpts]), config.audio
    convert = Converter(excerpt.device, excerpt.rate, frames.shape[1], audio.channel, audio.reference_channel)
    return convert(frames, last=True).samples


def _read(files: list[Path], channel: int) -> np.ndarray:
    recordings = [Recording(path, channel) for path in files]
    seconds = sum(recording.seconds for recording in recordings)
    if seconds > ENROLMENT_SECONDS:
        raise VoiceError(f"the recordings last {seconds:.0f} s; the most is {ENROLMENT_SECONDS} s, and 30 s is plenty")
    return np.concatenate([recording.whole(ENROLMENT_SECONDS) for recording in recordings])


def run(arguments: argparse.Namespace, config: Config) -> None:
    name, store, model = clean_name(arguments.name), VoiceStore(config.voices), load_model(config.model.path)
    if not arguments.replace:
        store.check_free(name)
    print("The recording will be kept, so that the voice can be rebuilt for a later model.", file=sys.stderr)
    audio = np.nan_to_num(
        _read(arguments.files, config.audio.channel) if arguments.files else _record(config, arguments.seconds)
    )
    if (clipped := clipped_samples(audio) / len(audio)) > CLIPPED_SHARE:
        raise VoiceError(f"the recording is clipping ({clipped:.1%} of it); lower the gain or move back, and try again")
    seconds = check_enrolment(audio, model)
    store.save(Voice(name, np.rint(np.clip(audio * 32768, -32768, 32767)).astype(np.int16)))
    print(f"Enrolled {name} from {seconds:.0f} s of speech.")
    print(f"The recording is in {store.path(name)}; `edgeidx forget` deletes it.")
