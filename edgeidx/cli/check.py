import argparse
import sys

import numpy as np

from edgeidx import events
from edgeidx.audio.borrowing import listen
from edgeidx.audio.convert import Converter
from edgeidx.audio.levels import Levels
from edgeidx.config.places import DEMO_RECORDING
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError, EdgeidxError
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.warmup import warm_up
from edgeidx.models.model import Model, choose_model, describe_model
from edgeidx.service.preflight import check_settings
from edgeidx.timing import SAMPLE_RATE
from edgeidx.views.dashboard import level_meter


def _try_kernels(model: Model) -> None:
    from edgeidx.audio.recording import Recording  # it loads FFmpeg

    warm_up(model)
    indexer = Indexer(model=model)
    if not any(isinstance(event, events.Turn) for event in indexer.feed(Recording(DEMO_RECORDING).whole(20))):
        raise EdgeidxError("the kernels compile, but hear nobody in the demo recording")
    print("kernels: good", flush=True)


def _check_microphone(config: Config, seconds: float) -> None:
    print(f"Listening for {seconds:g} s; say something from a usual seat, with a pause or two.", file=sys.stderr)
    excerpts = list(listen(config, seconds))
    audio = config.audio
    frames = np.concatenate([each.frames for each in excerpts])
    device, rate, *_ = excerpts[0]
    for number, channel in enumerate(frames.T, 1):
        levels = Levels.of(channel, rate)
        note = "the loudspeaker" if number == audio.reference_channel else levels.verdict[0]
        print(f"channel {number}: {level_meter(levels.loud_db)}, noise {levels.floor_db:.0f} dB ({note})", flush=True)
    block = Converter(device, rate, frames.shape[1], audio.channel, audio.reference_channel)(frames, last=True)
    clipping = max(Levels.of(channel, rate).clipping for channel in block.heard.T)  # mixing would hide it
    levels = Levels.of(block.samples, SAMPLE_RATE)._replace(clipping=clipping)
    word, advice = levels.verdict
    if word == "silent":
        raise AudioError(f"{device!r} opens, but is silent; {advice}")
    verdict = f"microphone: {word} ({device}, {rate} Hz, {levels.loud_db:.0f} dB)"
    print(f"{verdict}; {advice}" if advice else verdict)


def run(arguments: argparse.Namespace, config: Config) -> None:
    check_settings(config)
    print("config: good")
    model = choose_model(config.model)
    print(f"model: good ({describe_model(model, config.model)})", flush=True)
    if arguments.compile:
        _try_kernels(model)
    if not arguments.no_microphone:
        _check_microphone(config, arguments.seconds)
