"""Labelled recordings as stored evidence, and the error of the tracker on them."""

import hashlib
import pickle
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.running import Labelled, evidence_of, labels_between
from bench.scoring import figures, tally
from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import StoredEvidence, index_of, replay
from edgeidx.evaluation.scoring import within
from edgeidx.formats.labels import Stretch
from edgeidx.models.model import Model
from edgeidx.timing import STEP_SECONDS, STEP_TICKS


@dataclass(frozen=True)
class Stored:
    name: str
    evidence: StoredEvidence
    truth: list[Stretch]
    scored: list[tuple[float, float]]

    @classmethod
    def of(cls, recording: Labelled, config: Config, model: Model, name: str = "") -> "Stored":
        return cls(name, evidence_of(recording.audio, config, model), recording.truth, recording.scored)

    def clips(self, seconds: int) -> list["Stored"]:
        """Each as a meeting of its own, since most of a tracker's errors come while it still knows little."""
        steps, clips = round(seconds / STEP_SECONDS), []
        for first in range(steps, self.evidence.whole_steps - steps, steps):
            evidence = self.evidence.steps[first : first + steps + 1]
            part = StoredEvidence(self.evidence.specs, evidence, steps, steps * STEP_TICKS, seconds)
            start = first * STEP_SECONDS
            clips.append(Stored(self.name, part, *labels_between(self, start, start + seconds)))
        return clips

    def counts(self, config: Config, model: Model) -> list[Counter[str]]:
        """For `figures`: of the live index and of the revised one."""
        events = replay(self.evidence, config, model)
        return [tally(self.truth, within(index_of(events, live), self.scored))[0] for live in (True, False)]


def stored_set(folder: Path, model: Model, store: Path | None, late_seconds: float = 0.0) -> list[Stored]:
    """Evidence is kept in `store` under its audio and its model. Empty that after changing the code of a source."""
    recordings = []
    for path in sorted(folder.glob("*.flac")):
        recording = Labelled.read(path).after(late_seconds)
        key = hashlib.sha256(model.digest.encode() + recording.audio.tobytes()).hexdigest()[:16]
        kept = store and store / f"{path.stem}-{key}.evidence"
        if kept and kept.exists():
            evidence = pickle.loads(kept.read_bytes())
        else:
            evidence = evidence_of(recording.audio, Config(), model)
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_bytes(pickle.dumps(evidence))
        recordings.append(Stored(path.stem, evidence, recording.truth, recording.scored))
    return recordings


def measure(recordings: Iterable[Stored], config: Config, model: Model) -> list[dict[str, float]]:
    """The live index's figures, then the revised one's."""
    live, revised = zip(*(recording.counts(config, model) for recording in recordings), strict=True)
    return [figures(sum(counts, Counter())) for counts in (live, revised)]
