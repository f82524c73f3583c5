"""Enrolment and test speech from a folder in LibriSpeech's layout: <reader>/<chapter>/*.flac."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import oaconvolve

from edgeidx.models.model import Model
from edgeidx.timing import SAMPLE_RATE
from edgeidx.voices.speech import speech_in
from edgeidx.voices.utterance import Utterance, UtteranceEncoder

ENROL_SECONDS, TEST_SECONDS, TESTS = 30, 5, 8


@dataclass(frozen=True)
class Reader:
    name: str
    enrolment: np.ndarray
    tests: list[np.ndarray]
    other_chapters: bool


def joined(files: list[Path], seconds: float) -> np.ndarray:
    audio = np.zeros(0, np.float32)
    for path in files:
        if len(audio) < seconds * SAMPLE_RATE:
            audio = np.concatenate([audio, soundfile.read(path, dtype="float32")[0]])
    return audio[: int(seconds * SAMPLE_RATE)]


def _reader(folder: Path) -> Reader:
    """Enrolment comes from the first chapter that is long enough, and tests from the others if there are any."""
    chapters = [sorted(chapter.glob("*.flac")) for chapter in sorted(folder.iterdir())]
    own = max(chapters, key=lambda files: len(joined(files, ENROL_SECONDS)))
    others = [files for files in chapters if files is not own]
    speech = [joined(files, -(-TESTS // len(others)) * TEST_SECONDS) for files in others]
    speech = speech or [joined(own, 400)[ENROL_SECONDS * SAMPLE_RATE :][-TESTS * TEST_SECONDS * SAMPLE_RATE :]]
    size = TEST_SECONDS * SAMPLE_RATE
    tests = [audio[first : first + size] for audio in speech for first in range(0, len(audio) - size + 1, size)]
    return Reader(folder.name, joined(own, ENROL_SECONDS), tests[:TESTS], bool(others))


def read_readers(folder: Path) -> list[Reader]:
    readers = map(_reader, sorted(folder.iterdir()))
    return [each for each in readers if len(each.enrolment) == ENROL_SECONDS * SAMPLE_RATE and each.tests]


def across_a_room(audio: np.ndarray, rooms: Path, rng: np.random.Generator) -> np.ndarray:
    """From a random seat in `rooms`/rir, with noise from `rooms`/noise 12 to 22 dB down."""
    response, noise = (soundfile.read(rng.choice(sorted((rooms / kind).iterdir())))[0] for kind in ("rir", "noise"))
    wet, noise = oaconvolve(audio, response)[: len(audio)], np.resize(noise, len(audio))
    return 0.03 * (wet / wet.std() + noise / noise.std() * 10 ** (-rng.uniform(12, 22) / 20))


class Trials:
    """Every reader's enrolments and tests in each place, described when first asked for.

    `near` is as recorded. `far` is a different seat, room and noise each time. `one seat` is the same
    for everyone, which makes strangers sound most like the enrolled.
    """

    def __init__(self, readers: list[Reader], rooms: Path, model: Model) -> None:
        self.readers, self._rooms, self.model = readers, rooms, model
        self._describer, self._rng = UtteranceEncoder(model), np.random.default_rng(0)
        self.enrolments, self.tests = cache(self._enrolments), cache(self._tests)

    def _describe(self, audio: np.ndarray, place: str) -> Utterance:
        if place != "near":
            audio = across_a_room(audio, self._rooms, self._rng if place == "far" else np.random.default_rng(0))
        return self._describer(speech_in(audio, self.model))

    def _enrolments(self, seconds: int, place: str = "near") -> dict[str, Utterance]:
        return {each.name: self._describe(each.enrolment[: seconds * SAMPLE_RATE], place) for each in self.readers}

    def _tests(self, place: str) -> dict[str, list[Utterance]]:
        return {each.name: [self._describe(test, place) for test in each.tests] for each in self.readers}

    def groups(self, size: int, count: int) -> list[list[str]]:
        rng = np.random.default_rng(size)
        return [rng.permutation([each.name for each in self.readers])[:size].tolist() for _ in range(count)]
