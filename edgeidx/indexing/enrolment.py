"""Finds the speech in a recording, and says whether it is fit to enrol."""

import numpy as np

from edgeidx.config.settings import Speech
from edgeidx.errors import VoiceError
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.listener import Ear, block_speech
from edgeidx.meeting import Meeting
from edgeidx.models.model import Model
from edgeidx.timing import FRAME_SECONDS, SAMPLE_RATE, STEP_SAMPLES
from edgeidx.voices.utterance import UtteranceEncoder

# Three seconds of speech hold about this much once the gaps between words are taken out.
LEAST_SECONDS = 2.3
FEWEST_FRAMES = 50
SECOND_VOICE_SECONDS = 2.0
# One person may read in two tones of voice. Halves that are less alike than this are two people.
ONE_PERSON_SIMILARITY = 0.5


def speech_in(audio: np.ndarray, model: Model) -> np.ndarray:
    """The log-mel frames in which someone talks."""
    ear, frames = Ear(model, Speech()), []
    padded = np.pad(audio.astype(np.float32), (0, -len(audio) % STEP_SAMPLES + STEP_SAMPLES))
    for step in padded.reshape(-1, STEP_SAMPLES):
        ear.hear(step)
        frames.append(ear.block_mel[block_speech(ear.activity)])
    return np.concatenate(frames).reshape(-1, model.features.mel_bands)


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
            vector = describe(speech).vectors[0]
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
