import argparse
from pathlib import Path

from edgeidx.cli import complain
from edgeidx.config.settings import Config
from edgeidx.enrolment.takes import Take
from edgeidx.errors import AudioError, VoiceError
from edgeidx.limits import ENROLMENT_SECONDS
from edgeidx.models.model import choose_model
from edgeidx.names import UNKNOWN
from edgeidx.voices.loader import GalleryLoader
from edgeidx.voices.speech import FEWEST_FRAMES, speech_in
from edgeidx.voices.store import VoiceStore
from edgeidx.voices.utterance import UtteranceEncoder


def run(arguments: argparse.Namespace, config: Config) -> int:
    model = choose_model(config.model)
    gallery = GalleryLoader(config, model, complain).load()
    if gallery is None:
        raise VoiceError(f"nobody is enrolled in {VoiceStore(config.voices).directory}")
    encode = UtteranceEncoder(model)
    exit_code = 0
    for path in arguments.files:
        try:
            take = Take.read(Path(path), config.audio, ENROLMENT_SECONDS)
        except AudioError as error:
            complain(error)
            exit_code = 1
            continue
        speech = speech_in(take.without_loudspeaker(model), model)
        match = gallery.match(encode(speech)) if len(speech) >= FEWEST_FRAMES else None
        name = match.name if match and match.sure else UNKNOWN
        print(f"{path}\t{name}\t{match.score if match else 0:.3f}", flush=True)
    return exit_code
