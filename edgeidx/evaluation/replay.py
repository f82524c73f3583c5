"""Stores a recording's evidence once, so that it can go through the tracker many times under other constants."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from edgeidx.config.settings import Config
from edgeidx.events import Event
from edgeidx.evidence.evidence import Evidence
from edgeidx.evidence.front_end import FrontEnd
from edgeidx.evidence.source import Spec
from edgeidx.evidence.sources import sources_for
from edgeidx.evidence.stream import Clock, EvidenceStream
from edgeidx.formats.labels import Stretch
from edgeidx.indexing.live_meeting import LiveMeeting
from edgeidx.meeting import LiveTurns, Meeting
from edgeidx.models.model import Model
from edgeidx.timing import STEP_TICKS

_NOT_KEPT = np.zeros((0, 0), np.float32)


@dataclass(frozen=True)
class StoredEvidence:
    specs: list[Spec]
    steps: list[Evidence]
    whole_steps: int  # those that came before the recording was known to have ended
    end: int  # its last tick
    seconds: float


class EvidenceRecorder:
    """Keeps what the config's tracker reads. That is never the spectra, which only known voices need."""

    def __init__(self, config: Config, model: Model) -> None:
        self._stream = EvidenceStream(FrontEnd(model, sources_for(model, config.speech)))
        self._keeps_cepstra = config.tracker.method == "paper"
        self._steps: list[Evidence] = []

    def _keep(self, steps: Iterator[Evidence]) -> None:
        for evidence in steps:
            kept = Evidence(
                activity=evidence.activity.copy(),
                embeddings=evidence.embeddings.copy(),
                blocks=evidence.blocks.copy(),
                clean=evidence.clean,
                remote=None if evidence.remote is None else evidence.remote.copy(),
                cepstra=evidence.cepstra.copy() if self._keeps_cepstra else _NOT_KEPT,
                spectra=_NOT_KEPT,
            )
            self._steps.append(kept)

    def feed(self, samples: np.ndarray, reference: np.ndarray | None = None) -> None:
        """As `Indexer.feed` takes them."""
        self._keep(self._stream.feed(samples, reference))

    def finish(self) -> StoredEvidence:
        clock = self._stream.clock
        whole_steps, seconds = len(self._steps), clock.seconds
        self._keep(self._stream.finish())
        return StoredEvidence(self._stream.front_end.specs, self._steps, whole_steps, clock.end, seconds)


def replay(stored: StoredEvidence, config: Config, model: Model) -> list[Event]:
    """The events that an `Indexer` gives for the recording, as one meeting from its first sample."""
    clock = Clock()
    meeting = LiveMeeting(config, model, stored.specs, clock)
    out = meeting.begin()
    for index, evidence in enumerate(stored.steps):
        if index == stored.whole_steps:
            clock.end = stored.end
        clock.heard += STEP_TICKS
        out += meeting.step(evidence)
    return out + meeting.conclude("stopped")


def index_of(events: Iterable[Event], live: bool) -> list[Stretch]:
    """The turns as they were decided at the time, or else as last revised."""
    index = LiveTurns() if live else Meeting()
    for event in events:
        index.apply(event)
    return [Stretch(turn.start, turn.end, turn.speaker) for turn in index.turns()]
