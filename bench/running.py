"""Running the engine on labelled recordings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import EvidenceRecorder, StoredEvidence
from edgeidx.evaluation.scoring import within
from edgeidx.events import Event
from edgeidx.formats.labels import Stretch, read_labels, read_uem
from edgeidx.indexing.indexer import Indexer
from edgeidx.models.model import Model
from edgeidx.timing import SAMPLE_RATE
from edgeidx.voices.gallery import Gallery

SETS = ("real/ami", "real/voxconverse", "real/talk", "staged/alike", "staged/unscripted")


@dataclass(frozen=True)
class Labelled:
    audio: np.ndarray
    truth: list[Stretch]
    scored: list[tuple[float, float]]

    @classmethod
    def read(cls, path: Path) -> "Labelled":
        """A 16 kHz FLAC with an RTTM beside it, and a UEM if only parts are scored."""
        audio, uem = soundfile.read(path, dtype="float32")[0], path.with_suffix(".uem")
        scored = read_uem(uem, path.stem) if uem.exists() else [(0.0, len(audio) / SAMPLE_RATE)]
        return cls(audio, within(read_labels(path.with_suffix(".rttm"), path.stem), scored), scored)

    def after(self, seconds: float) -> "Labelled":
        """As if the recording had been started so much later."""
        return Labelled(self.audio[round(seconds * SAMPLE_RATE) :], *labels_between(self, seconds, np.inf))


def labels_between(recording, start: float, end: float) -> tuple[list[Stretch], list[tuple[float, float]]]:
    """Its truth and its scored spans, in seconds from `start`."""

    def cut(stretches: list[Stretch]) -> list[Stretch]:
        return [Stretch(low - start, high - start, who) for low, high, who in within(stretches, [(start, end)])]

    return cut(recording.truth), [each[:2] for each in cut([Stretch(*span, "") for span in recording.scored])]


def read_set(folder: Path) -> list[Labelled]:
    return [Labelled.read(path) for path in sorted(folder.glob("*.flac"))]


def run(audio: np.ndarray, config: Config, model: Model, voices: Gallery | None = None) -> list[Event]:
    indexer = Indexer(config, model, one_meeting=True)
    return indexer.set_voices(voices) + indexer.start_meeting() + indexer.feed(audio) + indexer.finish()


def evidence_of(audio: np.ndarray, config: Config, model: Model) -> StoredEvidence:
    recorder = EvidenceRecorder(config, model)
    recorder.feed(audio)
    return recorder.finish()
