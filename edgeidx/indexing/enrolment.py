"""From recordings to known voices."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from edgeidx.errors import VoiceError
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.listener import Listener
from edgeidx.meeting import Meeting
from edgeidx.settings import Config, Speech
from edgeidx.speakers.gallery import Gallery
from edgeidx.speakers.model import Model
from edgeidx.speakers.store import VoiceStore, read_voice
from edgeidx.speakers.utterance import Describer, Utterance
from edgeidx.timing import FRAME_SECONDS, SAMPLE_RATE, STEP_SAMPLES

# Three seconds of speech hold about this much once the gaps between words are taken out.
LEAST_SECONDS = 2.3
FEWEST_FRAMES = 50
CLIPPED_LEVEL, CLIPPED_SHARE = 0.98, 0.001
SECOND_VOICE_SECONDS = 2.0
# One person may read in two tones of voice. Halves that are less alike than this are two people.
ONE_PERSON_SIMILARITY = 0.5


def speech_in(audio: np.ndarray, model: Model) -> np.ndarray:
    """The log-mel frames in which someone talks."""
    listener, frames = Listener(model, Speech()), []
    padded = np.pad(audio.astype(np.float32), (0, -len(audio) % STEP_SAMPLES + STEP_SAMPLES))
    for step in padded.reshape(-1, STEP_SAMPLES):
        listener.step(step)
        frames.append(listener.block_mel[listener.block_speech()])
    return np.concatenate(frames).reshape(-1, model.features.mel_bands)


def _has_two_voices(audio: np.ndarray, model: Model) -> bool:
    indexer, meeting = Indexer(model=model, one_meeting=True), Meeting()
    indexer.start_meeting()
    for event in indexer.feed(audio) + indexer.finish():
        meeting.apply(event)
    describe, vectors = Describer(model), []
    for total in meeting.totals():
        turns = [turn for turn in meeting.turns() if turn.speaker == total.speaker]
        speech = speech_in(
            np.concatenate([audio[int(t.start * SAMPLE_RATE) : int(t.end * SAMPLE_RATE)] for t in turns]), model
        )
        if len(speech) * FRAME_SECONDS >= SECOND_VOICE_SECONDS:
            vector = describe(speech).vectors[0]
            vectors.append(vector / np.linalg.norm(vector))
    return any(first @ second < ONE_PERSON_SIMILARITY for first in vectors for second in vectors)


def check_enrolment(audio: np.ndarray, model: Model) -> float:
    """The seconds of speech in a recording that is fit to enrol."""
    clipped = float(np.mean(np.abs(audio) >= CLIPPED_LEVEL))
    if clipped > CLIPPED_SHARE:
        raise VoiceError(f"the recording is clipping ({clipped:.1%} of it); lower the gain or move back, and try again")
    seconds = len(speech_in(audio, model)) * FRAME_SECONDS
    if seconds < LEAST_SECONDS:
        raise VoiceError(f"too little speech: {seconds:.1f} s was heard, and enrolment needs 3 s")
    if _has_two_voices(audio, model):
        raise VoiceError("the recording holds two voices or more; enrol from one person alone")
    return seconds


class GalleryLoader:
    """Builds the gallery from the stored recordings, so that it always suits the model in use."""

    def __init__(self, config: Config, model: Model, complain: Callable[[str], object]) -> None:
        self._config, self._model, self._complain = config, model, complain
        self._store = VoiceStore(config.voices)
        self._known: dict[tuple[Path, int, int], tuple[str, Utterance] | None] = {}

    def _versions(self) -> list[tuple[Path, int, int]]:
        """A replaced file has a new inode, and a repaired one a new change time."""
        return [(path, (status := path.stat()).st_ino, status.st_ctime_ns) for path in self._store.files()]

    def is_stale(self) -> bool:
        return self._versions() != list(self._known)

    def _read(self, path: Path, describe: Describer) -> tuple[str, Utterance] | None:
        try:
            voice = read_voice(path)
        except VoiceError as error:
            self._complain(f"{error}; that voice is left out")
            return None
        speech = speech_in(voice.pcm / 32768, self._model)
        if len(speech) < FEWEST_FRAMES:
            self._complain(f"{path}: holds no speech; that voice is left out")
            return None
        return voice.name, describe(speech)

    def load(self) -> Gallery | None:
        """None if nobody is enrolled."""
        versions = self._versions()
        fresh = [version for version in versions if version not in self._known]
        if fresh:
            describe = Describer(self._model)
            self._known |= {version: self._read(version[0], describe) for version in fresh}
        self._known = {version: self._known[version] for version in versions}
        voices = dict(filter(None, self._known.values()))
        return Gallery(voices, self._model.background, self._config) if voices else None
