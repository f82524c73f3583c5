"""Fu and Zhang's experiments, on labelled meetings."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from bench.accuracy import MODEL, PAPER
from bench.running import Labelled, run
from bench.scoring import floor_changes, matched_changes
from edgeidx.evaluation.replay import index_of
from edgeidx.evaluation.scoring import on_grid
from edgeidx.models.adaptation import adapt
from edgeidx.models.features import cepstra, cepstral_transform, plan_for, spectrogram
from edgeidx.timing import FRAME_SECONDS
from edgeidx.tracking.paper.changes import ChangeDetector

THRESHOLDS = (-0.3, -0.1, 0.0, 0.1, 0.2, 0.3, 0.4)
FIRST_TURNS = (30, 20, 10, 5, 3, 2)
TEST_FRAMES = 200


def labelled_frames(recording: Labelled) -> tuple[np.ndarray, np.ndarray]:
    """The features of each frame, and who talks in it as (speakers, frames)."""
    frames = cepstra(
        spectrogram(recording.audio, plan_for(MODEL.features)), MODEL.features, cepstral_transform(MODEL.features)
    )
    return frames, on_grid(recording.truth, len(frames))[1]


def _detected(recording: Labelled, threshold: float) -> list[float]:
    """GLR alone, on speech as the labels mark it."""
    frames, talking = labelled_frames(recording)
    spoken = np.flatnonzero(talking.any(axis=0))
    detector, speech = (
        ChangeDetector(replace(PAPER.paper, change_threshold=threshold), MODEL.features.size),
        frames[spoken],
    )
    times, position = [], 0
    while change := detector.find(speech[position:]):
        position += change
        times.append(spoken[position] * FRAME_SECONDS)
        detector.restart()
    return times


def precision_and_recall(recordings: list[Labelled]) -> dict[str, list[float]]:
    curves: dict[str, list[float]] = {}
    for threshold in THRESHOLDS:
        config, counts = (
            replace(PAPER, paper=replace(PAPER.paper, change_threshold=threshold)),
            Counter[tuple[str, str]](),
        )
        for recording in recordings:
            wanted = [turn.start for turn in floor_changes(recording.truth)[1:]]
            indexed = [
                turn.start for turn in floor_changes(index_of(run(recording.audio, config, MODEL), live=False))[1:]
            ]
            for stage, times in (("GLR alone", _detected(recording, threshold)), ("after indexing", indexed)):
                counts[stage, "hits"] += matched_changes(np.abs(np.subtract.outer(wanted, times)) <= 1)
                counts[stage, "precision"] += len(times)
                counts[stage, "recall"] += len(wanted)
        for stage, measure in list(counts):
            if measure != "hits":
                curves.setdefault(f"{measure}, {stage}", []).append(counts[stage, "hits"] / counts[stage, measure])
    return curves


def first_turn_accuracy(recordings: list[Labelled]) -> dict[str, list[float]]:
    """Models come from each person's first seconds alone, and then name each later two seconds of speech."""
    verdicts: dict[tuple[str, int], list[bool]] = {}
    longest, background = round(max(FIRST_TURNS) / FRAME_SECONDS), MODEL.ubm
    for frames, talking in map(labelled_frames, recordings):
        alone = [frames[own & (talking.sum(axis=0) == 1)] for own in talking]
        alone = [own for own in alone if len(own) >= longest + TEST_FRAMES]
        tests = [own[longest:][: min((len(own) - longest) // TEST_FRAMES, 20) * TEST_FRAMES] for own in alone]
        truth = np.repeat(range(len(tests)), [len(own) // TEST_FRAMES for own in tests])
        for method in ("map", "eigenvoices", "rc-mes") if len(alone) > 1 else ():
            for seconds in FIRST_TURNS:
                firsts = [own[: round(seconds / FRAME_SECONDS)] for own in alone]
                models = [
                    adapt(method, background, own, background.mixture.statistics(own), PAPER.adaptation)
                    for own in firsts
                ]
                scores = [
                    model.log_likelihoods(np.concatenate(tests)).reshape(-1, TEST_FRAMES).sum(axis=1)
                    for model in models
                ]
                verdicts.setdefault((method, seconds), []).extend(np.argmax(scores, axis=0) == truth)
    return {method: [100 * np.mean(verdicts[method, seconds]) for seconds in FIRST_TURNS] for method, _ in verdicts}
