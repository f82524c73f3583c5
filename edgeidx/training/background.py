"""Trains the background model: phone Gaussians, the regression class tree and the eigenvoices."""

from collections import defaultdict

import numpy as np
from rich.progress import Progress
from scipy import linalg
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.decomposition import TruncatedSVD
from sklearn.mixture import GaussianMixture

from edgeidx.config.settings import Training
from edgeidx.errors import EdgeidxError
from edgeidx.models.adaptation import map_means
from edgeidx.models.features import cepstra, cepstral_transform, plan_for
from edgeidx.models.mixture import Mixture
from edgeidx.models.ubm import Partition, Ubm
from edgeidx.training.corpus import Corpus
from edgeidx.training.excerpts import SPEEDS, Excerpts
from edgeidx.training.labels import PhoneAligner

MOST_PHONE_FRAMES = 8000
# A session is one reference speaker in one room, as a person is throughout one meeting.
SESSION_FRAMES, SESSION_PIECES = 1000, 8
DISCRIMINANT_SIZE = 48


class BackgroundTrainer:
    def __init__(self, corpus: Corpus, settings: Training, rng: np.random.Generator, progress: Progress) -> None:
        self._corpus, self._settings, self._rng, self._progress = corpus, settings, rng, progress
        self._excerpts = Excerpts(corpus, plan_for(settings), rng)
        self._transform = cepstral_transform(settings)

    def _phone_frames(self) -> dict[str, np.ndarray]:
        transcribed = [clip for clip in self._corpus.speech if clip.text]
        chosen = self._rng.permutation(len(transcribed))[: self._settings.aligned_clips]
        align, pieces = PhoneAligner(), defaultdict(list)
        for index in self._progress.track(chosen, description="Aligning phones"):
            clip = transcribed[index]
            frames = cepstra(self._excerpts.recorded(clip.audio(), len(clip.pcm)), self._settings, self._transform)
            for phone, first, last in align(clip.pcm, clip.text):
                if phone.isalpha() and phone != "SIL":
                    # The aligner names a frame by where its window starts, and we by where it ends.
                    pieces[phone].append(frames[first + 2 : last + 2, : self._settings.size])
        return {phone: np.concatenate(pieces[phone]) for phone in sorted(pieces)}

    def _phone_mixture(self) -> Mixture:
        gaussians, weights, fits = self._settings.phone_gaussians, [], []
        for frames in self._progress.track(self._phone_frames().values(), description="Phone Gaussians"):
            if len(frames) >= 20 * gaussians:
                fit = GaussianMixture(
                    gaussians, covariance_type="diag", reg_covar=1e-3, tol=1e-2, random_state=self._seed()
                )
                fits.append(fit.fit(self._rng.permutation(frames)[:MOST_PHONE_FRAMES].astype(float)))
                weights.append(fit.weights_ * len(frames))
        if len(fits) * gaussians < 2 ** len(self._settings.eigenvoices):
            raise EdgeidxError(
                "too little speech could be aligned to phones: the manifest needs English clips with `text`"
            )
        means = np.concatenate([f.means_ for f in fits])
        variances = np.concatenate([f.covariances_ for f in fits])
        return Mixture(np.concatenate(weights) / np.sum(weights), means, variances)

    def _seed(self) -> int:
        return int(self._rng.integers(2**31))

    def _sessions(self) -> list[np.ndarray]:
        speakers = [own for own in self._corpus.by_speaker() if sum(clip.speech.sum() for clip in own) >= 600]
        if len(speakers) < 2:
            raise EdgeidxError("eigenvoices need at least two named speakers with six seconds of speech each")
        mels = (
            self._excerpts.draw(speakers[index % len(speakers)], SESSION_FRAMES, self._rng.choice(SPEEDS))
            for index in self._progress.track(range(self._settings.sessions), description="Reference speakers")
        )
        return [cepstra(mel, self._settings, self._transform) for mel in mels]

    def _partitions(self, mixture: Mixture, sessions: list[np.ndarray]) -> list[Partition]:
        adapted = np.array([map_means(mixture, mixture.statistics(frames)).means for frames in sessions], np.float32)
        offsets = ((adapted - mixture.means) / np.sqrt(mixture.variances)).astype(np.float32)
        tree, partitions = _class_tree(mixture), []
        for level, count in enumerate(self._progress.track(self._settings.eigenvoices, description="Eigenvoices")):
            classes = hierarchy.cut_tree(tree, 2**level).ravel()
            partition = Partition(classes, np.zeros((*mixture.means.shape, count), np.float32))
            for members in partition.members:
                supervectors = offsets[:, members].reshape(len(sessions), -1)
                pca = TruncatedSVD(min(count, *supervectors.shape), random_state=self._seed()).fit(supervectors)
                scaled = pca.components_.T * pca.singular_values_ / np.sqrt(len(sessions))
                partition.eigenvoices[members, :, : scaled.shape[1]] = scaled.reshape(len(members), -1, scaled.shape[1])
            partitions.append(partition)
        return partitions

    def train(self) -> Ubm:
        mixture, sessions = self._phone_mixture(), self._sessions()
        # The phones came from one corpus. This centres the Gaussians on all the reference speakers.
        for _ in range(2):
            mixture = map_means(mixture, sum(map(mixture.statistics, sessions[1:]), mixture.statistics(sessions[0])))
        partitions = self._partitions(mixture, sessions)
        return Ubm(mixture, partitions, _discriminant(mixture, partitions[-1], sessions))


def _class_tree(mixture: Mixture) -> np.ndarray:
    """Cluster the Gaussians by their symmetric Kullback-Leibler divergence."""
    variances = mixture.variances
    gaps = (mixture.means[:, None] - mixture.means) ** 2
    one_way = 0.5 * ((variances[:, None] + gaps) / variances - 1).sum(axis=2)
    return hierarchy.linkage(np.sqrt(squareform(one_way + one_way.T, checks=False)), "ward")


def _discriminant(mixture: Mixture, partition: Partition, sessions: list[np.ndarray]) -> np.ndarray:
    """Linear discriminant analysis: what differs between sessions, against what differs within one."""
    basis = partition.joined().reshape(mixture.means.size, -1)

    def weights(frames: np.ndarray) -> np.ndarray:
        statistics = mixture.statistics(frames)
        offsets = (statistics.sums - statistics.counts[:, None] * mixture.means) / np.sqrt(mixture.variances)
        return offsets.ravel().astype(np.float32) / len(frames)

    pieces = np.array(
        [np.array([weights(part) for part in np.split(each, SESSION_PIECES)]) @ basis for each in sessions]
    )
    centres = pieces.mean(axis=1)
    within = np.cov((pieces - centres[:, None]).reshape(-1, basis.shape[1]).T)
    within += np.eye(len(within)) * np.trace(within) / len(within) * 1e-4
    spreads, directions = linalg.eigh(np.cov(centres.T), within)
    # The widest directions mostly describe the room, so each is shrunk to a like share of the whole.
    scaled = (directions / np.sqrt(1 + spreads))[:, ::-1][:, :DISCRIMINANT_SIZE] / np.sqrt(DISCRIMINANT_SIZE)
    return np.pad(scaled, ((0, 0), (0, DISCRIMINANT_SIZE - scaled.shape[1])))
