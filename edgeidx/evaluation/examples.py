"""Recordings with their labels, each cut into a part to search on and a part to hold out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeidx.audio.recording import Recording
from edgeidx.config.settings import Audio
from edgeidx.errors import AudioError, LabelError
from edgeidx.evaluation.scoring import within
from edgeidx.formats.labels import Stretch, read_labels
from edgeidx.limits import TUNING_SECONDS
from edgeidx.timing import SAMPLE_RATE

LABEL_SUFFIXES = (".rttm", ".labels.txt", ".txt")
# Of labelled speech in each of the two parts.
LEAST_SECONDS = 5.0
# Labels may run this far past the audio's end before they are taken for another recording's.
SLACK_SECONDS = 2.0


@dataclass(frozen=True)
class Example:
    samples: np.ndarray
    reference: np.ndarray | None
    truth: list[Stretch]

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def part(self, held_out: bool) -> tuple[float, float]:
        cut = self.seconds * 2 / 3
        return (cut, self.seconds) if held_out else (0, cut)


def _labels_for(recording: Recording, given: Path | None) -> list[Stretch]:
    stem, folder = recording.path.stem, given or recording.path.parent
    places = [folder / f"{stem}{suffix}" for suffix in LABEL_SUFFIXES] if folder.is_dir() else [folder]
    path = next(filter(Path.exists, places), None)
    if path is None:
        raise LabelError(f"{recording.path}: no labels; looked for {', '.join(map(str, places))}")
    truth = read_labels(path, stem)
    if (last := max((stretch.end for stretch in truth), default=0)) > recording.seconds + SLACK_SECONDS:
        raise LabelError(f"{path}: runs to {last:.0f} s, but {recording.path} lasts {recording.seconds:.0f} s")
    return truth


def _example(recording: Recording, truth: list[Stretch]) -> Example:
    samples, reference = [], []
    for block in recording.blocks(10.0):
        samples.append(block.samples.astype(np.float16))  # half the memory, and no coarser at a low level
        reference += [] if block.reference is None else [block.reference.astype(np.float16)]
    if recording.damage:
        raise AudioError(recording.damage)
    return Example(np.concatenate(samples), np.concatenate(reference) if reference else None, truth)


def read_examples(files: list[Path], labels: Path | None, settings: Audio) -> list[Example]:
    # Label files come along when a whole folder is given by a wildcard.
    sounds = [path for path in files if not path.name.lower().endswith(LABEL_SUFFIXES)]
    if labels is None and len(sounds) == 1 and len(files) == 2:
        labels = next(path for path in files if path not in sounds)
    recordings = [Recording(path, settings.channel, settings.reference_channel) for path in sounds]
    if (hours := sum(each.seconds for each in recordings) / 3600) > TUNING_SECONDS / 3600:
        raise AudioError(f"the recordings last {hours:.1f} hours; the most is {TUNING_SECONDS // 3600}")
    truths = [_labels_for(recording, labels) for recording in recordings]
    examples = list(map(_example, recordings, truths))
    for held_out, part in ((False, "first two thirds"), (True, "last third")):
        labelled = [stretch for each in examples for stretch in within(each.truth, [each.part(held_out)])]
        if sum(end - start for start, end, _ in labelled) < LEAST_SECONDS:
            raise LabelError(f"under {LEAST_SECONDS:g} s of speech is labelled in the {part}; label whole recordings")
    return examples
