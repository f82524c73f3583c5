"""Lv and Li's experiments, on readers."""

import time

import numpy as np

from bench.accuracy import MODEL
from bench.readers import Trials
from bench.running import Labelled, evidence_of
from edgeidx.config.settings import Config, Voices
from edgeidx.evaluation.scoring import on_grid
from edgeidx.timing import DELAY_TICKS, STEP_FRAMES, TICK_FRAMES
from edgeidx.voices import mce
from edgeidx.voices.gallery import mce_samples, speaker_models

LENGTHS = (3, 5, 10, 30)
SPEAKERS, GAUSSIANS = (10, 20, 40, 60), (64, 128, 256, 512, 1024)
RIVALS = Voices().rivals


def identified(trials: Trials, seconds: int, size: int, settings: Voices) -> float:
    """The percentage, by the GMMs alone, over readers split into closed sets of this size."""
    names, verdicts = trials.groups(len(trials.readers), 1)[0], []
    for group in (names[first : first + size] for first in range(0, len(names) - size + 1, size)):
        models = speaker_models(
            [trials.enrolments(seconds)[name] for name in group], MODEL.ubm, Config(voices=settings)
        )
        # Neighbouring frames overlap, so every second one tells nearly as much.
        tests = [(index, test.frames[::2]) for index, name in enumerate(group) for test in trials.tests("near")[name]]
        frames, starts = (
            np.concatenate([each for _, each in tests]),
            np.cumsum([0] + [len(each) for _, each in tests[:-1]]),
        )
        scores = [np.add.reduceat(model.log_likelihoods(frames), starts) for model in models]
        verdicts.extend(np.argmax(scores, axis=0) == [index for index, _ in tests])
    return float(100 * np.mean(verdicts))


def training_seconds(trials: Trials, speakers: int, gaussians: int, rivals: int | None) -> float:
    """Real statistics, with their Gaussians cut or repeated to the number asked for."""
    mixture = MODEL.ubm.mixture
    chosen, samples = np.arange(gaussians) % len(mixture.weights), []
    for utterance in list(trials.enrolments(30).values())[:speakers]:
        counts, sums = mce_samples(mixture, [mixture.statistics(part) for part in np.array_split(utterance.frames, 10)])
        samples.append(
            mce.Samples(
                counts.take(chosen, 1), sums.reshape(*counts.shape, -1).take(chosen, 1).reshape(len(counts), -1)
            )
        )
    means = np.array(
        [own.sums.mean(0).reshape(gaussians, -1) / (own.counts.mean(0)[:, None] + 0.003) for own in samples]
    )
    began = time.process_time()
    mce.refine(means, samples, rivals)
    return time.process_time() - began


def _seconds_of_each_voice(recording: Labelled) -> list[np.ndarray]:
    """The voice network's direction for each second in which one person talks alone."""
    steps = evidence_of(recording.audio, Config(), MODEL).steps
    size = MODEL.voice_size
    vectors = [evidence.embeddings[:size] for evidence in steps]
    talking = np.roll(on_grid(recording.truth, len(vectors) * STEP_FRAMES)[1], DELAY_TICKS * TICK_FRAMES, axis=1)
    shares = talking.reshape(len(talking), -1, STEP_FRAMES).mean(axis=2)
    own = [np.array(vectors)[(share == 1) & (shares.sum(axis=0) == 1)] for share in shares]
    seconds = [each[: len(each) // 5 * 5].reshape(-1, 5, size).sum(axis=1) for each in own if len(each) >= 50]
    return [each / np.linalg.norm(each, axis=1, keepdims=True) for each in seconds]


def errors_within_meetings(recordings: list[Labelled]) -> tuple[int, int, int]:
    """Would improved MCE help the tracker? Voices learnt from each first half name the seconds of the second.

    Returns the errors without it and with it, and the number of seconds.
    """
    errors, total = [0, 0], 0
    for voices in filter(lambda each: len(each) > 1, map(_seconds_of_each_voice, recordings)):
        # Scaled so that scores are log-likelihoods of about the tracker's sharpness.
        learnt, unseen = zip(*(np.array_split(3 * own, 2) for own in voices), strict=True)
        means = np.array([3 * own.sum(axis=0) / np.linalg.norm(own.sum(axis=0)) for own in learnt])[:, None, :]
        refined = mce.refine(means, [mce.Samples(np.ones((len(own), 1)), own) for own in learnt], RIVALS, step=0.5)
        truth = np.repeat(range(len(voices)), [len(own) for own in unseen])
        for index, centres in enumerate((means[:, 0], refined[:, 0])):
            errors[index] += int(
                ((np.concatenate(unseen) @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1) != truth).sum()
            )
        total += len(truth)
    return errors[0], errors[1], total
