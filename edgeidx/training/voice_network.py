"""Trains the voice and recognition networks: a vector for each tick, whose sum points at the speaker."""

import numpy as np
import torch
from rich.progress import Progress
from scipy.cluster import hierarchy
from torch import nn
from torch.nn import functional

from edgeidx.kernels.mfcc import MelPlan
from edgeidx.models.features import spectrogram
from edgeidx.training.corpus import Clip, Corpus
from edgeidx.training.excerpts import SPEEDS, Excerpts
from edgeidx.training.layers import Optimizer, Stack, exported, mixed_precision

SHAPES = ((4, 2, 192), (4, 2, 256), (3, 1, 256), (3, 1, 256), (1, 1, 256), (1, 1, 768))
DIMENSIONS = 128
EXCERPT_FRAMES = (80, 120, 160, 200)
LEVELLED_FRAMES = (160, 200, 300)
BATCH_FRAMES = 32000
MARGIN, SHARPNESS = 0.18, 30.0
# The share of training after which the network is good enough to sort unnamed clips by voice.
SORTING_POINT = 0.25


class VoiceNetwork(nn.Module):
    def __init__(self, bands: int, most_classes: int) -> None:
        super().__init__()
        self.stack = Stack(bands, SHAPES)
        self.centre = nn.BatchNorm1d(SHAPES[-1][-1], affine=False, momentum=0.03)
        self.projection = nn.Linear(SHAPES[-1][-1], DIMENSIONS, bias=False)
        self.classes = nn.Parameter(torch.randn(most_classes, DIMENSIONS) * 0.1)

    def forward(self, mel: torch.Tensor) -> torch.Tensor:
        pooled = self.stack(mel).mean(dim=1).float()
        return functional.normalize(self.projection(self.centre(pooled)).float())

    def export(self) -> dict[str, np.ndarray]:
        """All that follows the mean is linear, so it can be applied to each tick instead."""
        assert self.centre.running_var is not None and self.centre.running_mean is not None
        weights = self.projection.weight.T / (self.centre.running_var[:, None] + self.centre.eps).sqrt()
        return self.stack.export() | exported("output", weights, -self.centre.running_mean @ weights)


@torch.no_grad()
def _embed(network: VoiceNetwork, clips: list[Clip], plan: MelPlan) -> np.ndarray:
    mels = (spectrogram(clip.audio(), plan)[clip.speech] for clip in clips)
    return np.array([network(torch.from_numpy(mel)[None])[0].numpy() for mel in mels])


def _sort_by_voice(
    network: VoiceNetwork, named: list[list[Clip]], clips: list[Clip], plan: MelPlan
) -> list[list[Clip]]:
    """Group unnamed clips. They join while they are as alike as two sentences of one named speaker usually are."""
    sentences = [[clip for clip in own if clip.speech.sum() >= 200] for own in named[:: max(len(named) // 1000, 1)]]
    pairs = [_embed(network, own[:2], plan) for own in sentences if len(own) > 1]
    if len(clips) < 2 or not pairs:
        return []
    limit = np.median([1 - first @ second for first, second in pairs])
    tree = hierarchy.linkage(_embed(network, clips, plan), "average", "cosine")
    groups: dict[int, list[Clip]] = {}
    for clip, group in zip(clips, hierarchy.fcluster(tree, limit, "distance"), strict=True):
        groups.setdefault(group, []).append(clip)
    return [group for group in groups.values() if len(group) > 1]


def _shares(speakers: list[list[Clip]]) -> np.ndarray:
    weights = np.array([min(sum(clip.speech.sum() for clip in clips), 20000) for clips in speakers]) ** 0.6
    return weights / weights.sum()


def _masked(mel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then, hide a few bands."""
    if rng.random() < 0.3:
        low = rng.integers(mel.shape[1])
        hidden = mel[:, low : low + rng.integers(2, 10)]
        hidden[:] = hidden.mean(axis=1, keepdims=True)
    return mel


def _levelled(mel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Without its mean spectrum, and so its microphone; and stretched, as by a compressor or a noise suppressor."""
    return (mel - mel.mean(axis=0)) * np.float32(rng.lognormal(0, 0.12))


class VoiceTrainer:
    """Additive-margin softmax over every speaker at every speed."""

    def __init__(self, corpus: Corpus, plan: MelPlan, rng: np.random.Generator, progress: Progress) -> None:
        self._plan, self._rng, self._progress = plan, rng, progress
        self._speakers = corpus.by_speaker()
        self._unnamed = [clip for clip in corpus.speech if not clip.speaker]
        self._excerpts = Excerpts(corpus, plan, rng)
        self._network = VoiceNetwork(len(plan.filters), (len(self._speakers) + len(self._unnamed) // 2) * len(SPEEDS))

    def _loss(self, frames: int, levelled: bool, margin: float, shares: np.ndarray) -> torch.Tensor:
        rng, speakers = self._rng, self._speakers
        who = rng.choice(len(speakers), BATCH_FRAMES // frames, p=shares)
        speeds = rng.integers(len(SPEEDS), size=len(who))
        mels = [
            _masked(self._excerpts.draw(speakers[w], frames, SPEEDS[s]), rng) for w, s in zip(who, speeds, strict=True)
        ]
        batch = np.stack([_levelled(mel, rng) for mel in mels] if levelled else mels)
        with mixed_precision():
            classes = functional.normalize(self._network.classes[: len(speakers) * len(SPEEDS)])
            cosines = (self._network(torch.from_numpy(batch)) @ classes.T).float()
        truth = torch.from_numpy(who * len(SPEEDS) + speeds)
        cosines[torch.arange(len(truth)), truth] -= margin
        return functional.cross_entropy(cosines * SHARPNESS, truth)

    def _fit(self, name: str, steps: int, lengths: tuple[int, ...], levelled: bool) -> dict[str, np.ndarray]:
        network, shares = self._network, _shares(self._speakers)
        optimizer = Optimizer(network, [layer.weight for layer in network.stack.convolutions], steps, 4e-3)
        for step in self._progress.track(range(steps), description=name):
            if step == int(steps * SORTING_POINT) and not levelled:
                self._speakers += _sort_by_voice(network.eval(), self._speakers, self._unnamed, self._plan)
                shares = _shares(self._speakers)
                network.train()
            optimizer.step(
                self._loss(lengths[step % len(lengths)], levelled, MARGIN * min(step / (0.3 * steps), 1), shares)
            )
        return network.export()

    def voice_network(self, steps: int) -> dict[str, np.ndarray]:
        """Within a meeting, a person's seat and microphone help to tell them apart, so this one may hear those."""
        return self._fit("Voice network", steps, EXCERPT_FRAMES, levelled=False)

    def recognition_network(self, steps: int) -> dict[str, np.ndarray]:
        """Across meetings they mislead. This goes on from the voice network, with them taken away."""
        return self._fit("Recognition network", steps, LEVELLED_FRAMES, levelled=True)
