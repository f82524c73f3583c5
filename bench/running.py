"""Running the engine on labelled recordings."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from edgeidx.config.settings import Config
from edgeidx.evaluation.scoring import within
from edgeidx.events import Event
from edgeidx.formats.labels import Stretch, read_labels
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.tuning import Tuning
from edgeidx.meeting import LiveTurns, Meeting
from edgeidx.models.model import Model
from edgeidx.timing import SAMPLE_RATE
from edgeidx.voices.gallery import Gallery

SETS = ("real/ami", "real/voxconverse", "staged/near", "staged/table")


@dataclass(frozen=True)
class Labelled:
    audio: np.ndarray
    truth: list[Stretch]
    scored: list[tuple[float, float]]

    @classmethod
    def read(cls, path: Path) -> "Labelled":
        """A 16 kHz FLAC with an RTTM beside it, and a UEM if only parts are scored."""
        audio, uem = soundfile.read(path, dtype="float32")[0], path.with_suffix(".uem")
        scored = [(0.0, len(audio) / SAMPLE_RATE)]
        if uem.exists():
            scored = [(float(row[2]), float(row[3])) for row in map(str.split, uem.read_text().splitlines())]
        return cls(audio, within(read_labels(path.with_suffix(".rttm")), scored), scored)


def read_set(folder: Path) -> list[Labelled]:
    return [Labelled.read(path) for path in sorted(folder.glob("*.flac"))]


def run(
    audio: np.ndarray, config: Config, model: Model, tuning: Tuning | None = None, voices: Gallery | None = None
) -> list[Event]:
    indexer = Indexer(config, model, one_meeting=True, tuning=tuning)
    return indexer.set_voices(voices) + indexer.start_meeting() + indexer.feed(audio) + indexer.finish()


def replay(events: Iterable[Event], live: bool) -> list[Stretch]:
    index = LiveTurns() if live else Meeting()
    for event in events:
        index.apply(event)
    return [Stretch(turn.start, turn.end, turn.speaker) for turn in index.turns()]
