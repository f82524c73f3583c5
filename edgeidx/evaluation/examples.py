"""Recordings with their labels, each cut into a part to search on and a part to hold out."""

from dataclasses import dataclass

import numpy as np

from edgeidx.audio.recording import Recording
from edgeidx.config.settings import Config
from edgeidx.errors import AudioError, LabelError
from edgeidx.evaluation.pairing import Pairing
from edgeidx.evaluation.replay import EvidenceRecorder, StoredEvidence, index_of, replay
from edgeidx.evaluation.scoring import GRID, on_grid, within
from edgeidx.events import REMOTE
from edgeidx.formats.labels import Stretch, read_labels, read_uem
from edgeidx.limits import TUNING_SECONDS
from edgeidx.models.model import Model
from edgeidx.timing import SAMPLE_RATE

PARTS = {False: "first two thirds", True: "last third"}
# Less speech than this in a part is too little to judge by.
LEAST_SECONDS = 5.0
# This much noise may pass for speech even in a short recording, and is not held against its labels.
MISHEARD_SECONDS = 5.0
# Labels may run this far past the audio's end before they are taken for another recording's.
SLACK_SECONDS = 2.0


@dataclass(frozen=True)
class Example:
    files: Pairing
    evidence: StoredEvidence
    truth: list[Stretch]
    labelled: list[tuple[float, float]]  # the start and end in seconds of each span that the labels cover, in order

    @property
    def seconds(self) -> float:
        return self.evidence.seconds

    @property
    def labelled_seconds(self) -> float:
        return sum(end - start for start, end in self.labelled)

    def part(self, held_out: bool) -> tuple[float, float]:
        """Its start and end in seconds. The cut is two thirds of the way through the labelled time."""
        left = self.labelled_seconds * 2 / 3
        for start, end in self.labelled:
            cut = start + left
            if cut <= end:
                break
            left -= end - start
        return (cut, self.labelled[-1][1]) if held_out else (0, cut)

    def scored(self, held_out: bool) -> list[tuple[float, float]]:
        """The labelled spans of a part."""
        return _clipped(self.labelled, *self.part(held_out))


def _clipped(spans: list[tuple[float, float]], low: float, high: float) -> list[tuple[float, float]]:
    return [(max(start, low), min(end, high)) for start, end in spans if start < high and end > low]


def _refuse_length(seconds: float) -> None:
    if seconds > TUNING_SECONDS:
        raise AudioError(f"the recordings last over {TUNING_SECONDS // 3600} hours, which is the most")


def _example(files: Pairing, recording: Recording, seconds_before: float, config: Config, model: Model) -> Example:
    truth = read_labels(files.labels, recording.path.stem)
    spans = read_uem(files.uem, recording.path.stem) if files.uem else [(0.0, np.inf)]
    recorder = EvidenceRecorder(config, model)
    seconds = 0.0
    for block in recording.blocks(10.0):
        seconds += len(block.samples) / SAMPLE_RATE
        _refuse_length(seconds_before + seconds)
        recorder.feed(block.samples, block.reference)
    if recording.damage:
        raise AudioError(recording.damage)
    last = max((stretch.end for stretch in truth), default=0)
    if last > seconds + SLACK_SECONDS:
        raise LabelError(f"{files.labels}: runs to {last:.0f} s, but {recording.path} lasts {seconds:.0f} s")
    if not (labelled := _clipped(spans, 0, seconds)):
        raise LabelError(f"{files.uem}: begins at {spans[0][0]:.0f} s, but {recording.path} lasts {seconds:.0f} s")
    return Example(files, recorder.finish(), truth, labelled)


def _speech_heard(example: Example, model: Model) -> list[Stretch]:
    """In the room, by the default settings, as the user's own may be what is wrong."""
    index = index_of(replay(example.evidence, Config(), model), live=False)
    return [stretch for stretch in index if stretch.speaker != REMOTE]


def _check_coverage(example: Example, model: Model) -> None:
    """Speech without a label would be scored as silence, and the search would learn to miss it."""
    speech = _speech_heard(example, model)
    cells = round(example.seconds * GRID)
    is_labelled = on_grid(example.truth, cells)[1].any(axis=0)
    places = {"": example.labelled} | {f"the {name} of ": example.scored(key) for key, name in PARTS.items()}
    for place, spans in places.items():
        is_speech = on_grid(within(speech, spans), cells)[1].any(axis=0)
        heard = np.count_nonzero(is_speech) / GRID
        covered = np.count_nonzero(is_speech & is_labelled) / GRID
        if heard - covered > covered + MISHEARD_SECONDS:
            recording, labels, uem = example.files
            raise LabelError(
                f"{labels}: labels only {covered:.0f} of the {heard:.0f} s of speech in {place}{recording};"
                f" label it all, or list the spans that are labelled in {uem or recording.stem + '.uem'}"
            )


def read_examples(pairings: list[Pairing], config: Config, model: Model) -> list[Example]:
    settings = config.audio
    recordings = [Recording(each.recording, settings.channel, settings.reference_channel) for each in pairings]
    _refuse_length(sum(recording.seconds for recording in recordings))
    examples: list[Example] = []
    for files, recording in zip(pairings, recordings, strict=True):
        examples.append(_example(files, recording, sum(example.seconds for example in examples), config, model))
    for example in examples:
        _check_coverage(example, model)
    for held_out, name in PARTS.items():
        scored = [stretch for each in examples for stretch in within(each.truth, each.scored(held_out))]
        if sum(end - start for start, end, _ in scored) < LEAST_SECONDS:
            raise LabelError(f"under {LEAST_SECONDS:g} s of speech is labelled in the {name}; label more")
    return examples
