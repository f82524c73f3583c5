"""The known voices, ready to be matched."""

from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from edgeidx.config.settings import Config, Voices
from edgeidx.models.adaptation import adapt
from edgeidx.models.mixture import Mixture, Statistics, score
from edgeidx.models.ubm import Ubm
from edgeidx.voices import mce
from edgeidx.voices.utterance import Utterance

SAMPLE_FRAMES, MOST_SAMPLES = 100, 10
# Only the networks' best few are scored by their GMMs, so a match costs the same however many are enrolled.
SHORTLIST = 5
# By the number of networks: each one's weight, and what is added. They give a threshold one meaning under both sizes.
SCALES = {1: (np.array([[2.0]]), -0.28), 2: (np.array([[0.6], [0.4]]), 0.0)}
YOUNG_SECONDS = 1.0
# A log-likelihood ratio for each frame is brought to the scale of a cosine by these.
RATIO_ZERO, RATIO_SLOPE = 0.5, 0.1
# Two known voices that score closer than this cannot be told apart, so neither is named.
MARGIN = 0.03
# Among more voices, a stranger's best match is better. This much is taken off for each doubling beyond 20.
CROWD_PENALTY = 0.02


class Match(NamedTuple):
    name: str
    score: float
    sure: bool


def _directed(utterance: Utterance) -> np.ndarray:
    """Scaled so that a product of two follows the cosine that the voices would have if fully known."""
    directions = utterance.embeddings / (np.linalg.norm(utterance.embeddings, axis=1, keepdims=True) + 1e-9)
    weights, _ = SCALES[len(directions)]
    return (directions * np.sqrt(weights * (1 + YOUNG_SECONDS / utterance.seconds))).ravel()


def mce_samples(mixture: Mixture, pieces: list[Statistics]) -> mce.Samples:
    deviations = np.sqrt(mixture.variances)
    counts = [piece.counts / piece.counts.sum() for piece in pieces]
    sums = [(piece.sums - piece.counts[:, None] * mixture.means) / deviations / piece.counts.sum() for piece in pieces]
    return mce.Samples(np.array(counts, np.float32), np.array(sums, np.float32).reshape(len(pieces), -1))


def speaker_models(utterances: Iterable[Utterance], ubm: Ubm, config: Config) -> list[Mixture]:
    """Adapt a model to each, then train them against each other. Both use the same statistics."""
    settings, mixture, models, samples = config.voices, ubm.mixture, [], []
    for _, _, frames in utterances:
        parts = np.array_split(frames, np.clip(len(frames) // SAMPLE_FRAMES, 1, MOST_SAMPLES))
        pieces = [mixture.statistics(part) for part in parts]
        models.append(adapt(settings.adaptation, ubm, frames, reduce(add, pieces), config.adaptation))
        samples.append(mce_samples(mixture, pieces))
    if not models or settings.refinement == "none" or settings.adaptation == "gmm":
        return models
    deviations = np.sqrt(mixture.variances)
    offsets = np.array([(model.means - mixture.means) / deviations for model in models], np.float32)
    offsets = mce.refine(offsets, samples, settings.rivals if settings.refinement == "improved-mce" else None)
    return [
        model.with_means(mixture.means + offset * deviations) for model, offset in zip(models, offsets, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Gallery:
    """It never changes: a new set of voices makes a new one, so nothing of a forgotten voice stays in its rivals."""

    names: list[str]
    vectors: np.ndarray  # (voices, columns) whose product with another utterance's is a score
    directions: np.ndarray  # (voices, size) for the tracker, which lacks the recognition network
    mixtures: list[np.ndarray]  # one packed GMM a voice; none if the GMMs have no weight
    ubm: Mixture
    settings: Voices

    @classmethod
    def build(cls, voices: Iterable[tuple[str, Utterance]], ubm: Ubm, config: Config) -> "Gallery":
        """Each utterance is dropped before the next is read, as hundreds would not fit in a small box's memory."""
        names, vectors, learnt = [], [], []

        def noted() -> Iterator[Utterance]:
            for name, utterance in voices:
                names.append(name)
                vectors.append(_directed(utterance))
                learnt.append(utterance.embeddings[-1] / np.linalg.norm(utterance.embeddings[-1]))
                yield utterance

        utterances = noted()
        models = speaker_models(utterances, ubm, config) if config.voices.gmm_weight else []
        deque(utterances, 0)
        tables = np.array(vectors), np.array(learnt, np.float32), [model.packed for model in models]
        return cls(names, *tables, ubm.mixture, config.voices)

    def only(self, names: Container[str]) -> "Gallery | None":
        """A stopgap while a gallery of just these voices is built."""
        kept = [index for index, name in enumerate(self.names) if name in names]
        mixtures = [self.mixtures[index] for index in kept if self.mixtures]
        tables = [self.names[index] for index in kept], self.vectors[kept], self.directions[kept], mixtures
        return Gallery(*tables, self.ubm, self.settings) if kept else None

    def _scores(self, utterance: Utterance) -> tuple[np.ndarray, np.ndarray]:
        _, offset = SCALES[len(utterance.embeddings)]
        scores = self.vectors @ _directed(utterance) + offset
        weight = self.settings.gmm_weight
        chosen = np.argsort(-scores)[: SHORTLIST if weight < 1 else None]
        scores = (1 - weight) * scores[chosen]
        if weight:
            likelihoods = np.array([score(self.mixtures[index], utterance.frames).mean() for index in chosen])
            ratios = likelihoods - self.ubm.log_likelihoods(utterance.frames).mean()
            scores += weight * (RATIO_ZERO + RATIO_SLOPE * ratios)
        return chosen, scores - CROWD_PENALTY * np.log2(max(len(self.names) / 20, 1))

    def match(self, utterance: Utterance) -> Match:
        """The closest voice. There must be at least one."""
        chosen, scores = self._scores(utterance)
        ranked = [*np.sort(scores)[::-1], -np.inf]
        sure = ranked[0] >= self.settings.threshold and ranked[0] - ranked[1] >= MARGIN
        return Match(self.names[chosen[scores.argmax()]], float(ranked[0]), bool(sure))
