import argparse
from pathlib import Path

from edgeidx.audio.recording import Recording
from edgeidx.cli import complain
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError, VoiceError
from edgeidx.indexing.enrolment import FEWEST_FRAMES, speech_in
from edgeidx.limits import ENROLMENT_SECONDS
from edgeidx.models.model import load_model
from edgeidx.names import UNKNOWN
from edgeidx.voices.loader import GalleryLoader
from edgeidx.voices.store import VoiceStore
from edgeidx.voices.utterance import UtteranceEncoder


def run(arguments: argparse.Namespace, config: Config) -> int:
    model, failed = load_model(config.model.path), False
    gallery, describe = GalleryLoader(config, model, complain).load(), UtteranceEncoder(model)
    if gallery is None:
        raise VoiceError(f"nobody is enrolled in {VoiceStore(config.voices).directory}")
    for path in arguments.files:
        try:
            speech = speech_in(Recording(Path(path), config.audio.channel).whole(ENROLMENT_SECONDS), model)
        except AudioError as error:
            complain(error)
            failed = True
            continue
        match = gallery.match(describe(speech)) if len(speech) >= FEWEST_FRAMES else None
        print(
            f"{path}\t{match.name if match and match.sure else UNKNOWN}\t{match.score if match else 0:.3f}", flush=True
        )
    return int(failed)
