import argparse
import sys
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from edgeidx.audio.borrowing import Excerpt, listen
from edgeidx.audio.convert import Converter
from edgeidx.audio.levels import decibels, power_of
from edgeidx.config.settings import Audio, Config
from edgeidx.enrolment.admission import admit
from edgeidx.enrolment.takes import Take
from edgeidx.errors import VoiceError
from edgeidx.limits import ENROLMENT_SECONDS
from edgeidx.models.model import choose_model
from edgeidx.names import clean_name
from edgeidx.views.dashboard import level_meter
from edgeidx.voices.store import Voice, VoiceStore

PROMPT = """\
Recording for {seconds:g} s. Talk alone, from your usual seat and in your usual voice. You could read this:

  Most of our meetings start a few minutes late, while someone looks for a cable. Then we go round
  the table, argue about the plan for an hour, and usually agree to think it over until next week.
"""


def _record(config: Config, seconds: float) -> Take:
    excerpts = list[Excerpt]()
    left = seconds
    with Live(console=Console(stderr=True)) as meter:
        for excerpt in listen(config, seconds):
            if not excerpts:
                meter.console.print(PROMPT.format(seconds=seconds), markup=False, highlight=False, soft_wrap=True)
            excerpts.append(excerpt)
            left -= len(excerpt.frames) / excerpt.rate
            level = decibels(max(map(power_of, excerpt.frames.T)))
            meter.update(Text(f"{level_meter(level)}  {max(left, 0):.0f} s left"))
    frames = np.concatenate([each.frames for each in excerpts])
    audio = config.audio
    convert = Converter(excerpt.device, excerpt.rate, frames.shape[1], audio.channel, audio.reference_channel)
    return Take.of([convert(frames, last=True)])


def _read(files: list[Path], settings: Audio) -> list[Take]:
    """A header's length may be wrong, so the limit is checked by reading just past it."""
    takes = []
    left = float(ENROLMENT_SECONDS)
    for path in files:
        takes.append(Take.read(path, settings, left + 1))
        left -= takes[-1].seconds
        if left < 0:
            raise VoiceError(f"{path}: too long; in all, the most is {ENROLMENT_SECONDS} s, and 30 s is plenty")
    return takes


def run(arguments: argparse.Namespace, config: Config) -> None:
    name = clean_name(arguments.name)
    store = VoiceStore(config.voices)
    model = choose_model(config.model)
    if not arguments.replace:
        store.check_free(name)
    print("The recording will be kept, so that the voice can be rebuilt for a later model.", file=sys.stderr)
    takes = _read(arguments.files, config.audio) if arguments.files else [_record(config, arguments.seconds)]
    voice = Voice.of(name, np.concatenate([take.without_loudspeaker(model) for take in takes]))
    left_out = sum(take.seconds for take in takes) - voice.seconds
    if left_out > 0.1:
        channel = config.audio.reference_channel
        print(f"Left out {left_out:.1f} s in which the loudspeaker (channel {channel}) was talking.", file=sys.stderr)
    seconds = admit(voice, store, model)
    print(f"Enrolled {name} from {seconds:.0f} s of speech.")
    print(f"The recording is in {store.path(name)}; `edgeidx forget` deletes it.")
