"""Says whether a recording is fit to enrol."""

import numpy as np

from edgeidx.errors import VoiceError
from edgeidx.indexing.indexer import Indexer
from edgeidx.meeting import Meeting
from edgeidx.models.model import Model
from edgeidx.timing import FRAME_SECONDS, SAMPLE_RATE
from edgeidx.voices.speech import speech_in
from edgeidx.voices.utterance import UtteranceEncoder

# Three seconds of speech hold about this much once the gaps between words are taken out.
LEAST_SECONDS = 2.3
SECOND_VOICE_SECONDS = 2.0
# One person may read in two tones of voice. Halves that are less alike than this are two people.
ONE_PERSON_SIMILARITY = 0.5


def _has_two_voices(audio: np.ndarray, model: Model) -> bool:
    indexer, meeting = Indexer(model=model, one_meeting=True), Meeting()
    indexer.start_meeting()
    for event in indexer.feed(audio) + indexer.finish():
        meeting.apply(event)
    describe, vectors = UtteranceEncoder(model), []
    for total in meeting.totals():
        turns = [turn for turn in meeting.turns() if turn.speaker == total.speaker]
        speech = speech_in(
            np.concatenate([audio[int(t.start * SAMPLE_RATE) : int(t.end * SAMPLE_RATE)] for t in turns]), model
        )
        if len(speech) * FRAME_SECONDS >= SECOND_VOICE_SECONDS:
            vector = describe(speech).embeddings[0]
            vectors.append(vector / np.linalg.norm(vector))
    return any(first @ second < ONE_PERSON_SIMILARITY for first in vectors for second in vectors)


def check_enrolment(audio: np.ndarray, model: Model) -> float:
    """The seconds of speech in a recording that is fit to enrol."""
    seconds = len(speech_in(audio, model)) * FRAME_SECONDS
    if seconds < LEAST_SECONDS:
        raise VoiceError(f"too little speech: {seconds:.1f} s was heard, and enrolment needs 3 s")
    if _has_two_voices(audio, model):
        raise VoiceError("the recording holds two voices or more; enrol from one person alone")
    return seconds
