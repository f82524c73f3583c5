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
# One person may read in two tones of voice. Speakers who are less alike than this are two people.
ONE_PERSON_SIMILARITY = {"small": 0.5, "large": 0.6}
# Likewise for two groups of windows, against how alike each group's own windows are.
ONE_PERSON_COHESION = 0.645
WINDOW_FRAMES, HOP_FRAMES, MOST_WINDOWS = 150, 50, 60
# A group has at least this many windows. A smaller one is found in anybody's speech.
FEWEST_WINDOWS = 8


def _direction(speech: np.ndarray, encode: UtteranceEncoder) -> np.ndarray:
    embedding = encode(speech).embeddings[0]
    return embedding / np.linalg.norm(embedding)


def _has_two_speakers(audio: np.ndarray, model: Model) -> bool:
    """By the tracker, which can find a second voice in a few seconds."""
    indexer, meeting = Indexer(model=model, one_meeting=True), Meeting()
    for event in indexer.start_meeting() + indexer.feed(audio) + indexer.finish():
        meeting.apply(event)
    encode, directions = UtteranceEncoder(model), []
    for total in meeting.totals():
        turns = [turn for turn in meeting.turns() if turn.speaker == total.speaker]
        said = np.concatenate([audio[int(turn.start * SAMPLE_RATE) : int(turn.end * SAMPLE_RATE)] for turn in turns])
        speech = speech_in(said, model)
        if len(speech) * FRAME_SECONDS >= SECOND_VOICE_SECONDS:
            directions.append(_direction(speech, encode))
    return any(first @ second < ONE_PERSON_SIMILARITY[model.size] for first in directions for second in directions)


def _cohesion(speech: np.ndarray, model: Model) -> float:
    """Of the two groups of windows that differ most: 1 if they are as like each other as themselves."""
    hop = max(HOP_FRAMES, len(speech) // MOST_WINDOWS)
    starts = np.arange(0, len(speech) - WINDOW_FRAMES + 1, hop)
    if len(starts) < 2 * FEWEST_WINDOWS:
        return 1.0
    encode = UtteranceEncoder(model)
    windows = np.array([_direction(speech[start : start + WINDOW_FRAMES], encode) for start in starts])
    similarities = windows @ windows.T
    are_apart = np.abs(starts[:, None] - starts) >= WINDOW_FRAMES  # windows that share frames are alike anyway

    def mean(left: np.ndarray, right: np.ndarray) -> float:
        pairs = np.ix_(left, right)
        return float(similarities[pairs][are_apart[pairs]].mean())

    lowest = 1.0
    for axis in np.linalg.svd(windows - windows.mean(axis=0), full_matrices=False)[0].T[:2]:
        for cut in range(FEWEST_WINDOWS, len(windows) - FEWEST_WINDOWS + 1):
            left, right = np.split(np.argsort(axis), [cut])
            lowest = min(lowest, mean(left, right) / np.sqrt(max(mean(left, left) * mean(right, right), 1e-3)))
    return lowest


def check_enrolment(audio: np.ndarray, model: Model) -> float:
    """The seconds of speech in a recording, (samples,) at 16 kHz, that is fit to enrol."""
    speech = speech_in(audio, model)
    seconds = len(speech) * FRAME_SECONDS
    if seconds < LEAST_SECONDS:
        raise VoiceError(f"too little speech: {seconds:.1f} s was heard, and enrolment needs 3 s")
    # The small tracker can take two people on one microphone for one. The recognition network hears past that.
    if _has_two_speakers(audio, model) or (not model.large and _cohesion(speech, model) < ONE_PERSON_COHESION):
        raise VoiceError("the recording holds two voices or more; enrol from one person alone")
    return seconds
