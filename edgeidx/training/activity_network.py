"""Trains the activity network: is nobody talking, one person, or several?"""

import numpy as np
import torch
from rich.progress import Progress
from torch import nn
from torch.nn import functional

from edgeidx.kernels.energy import new_levels, track_levels
from edgeidx.kernels.mfcc import MelPlan
from edgeidx.models.features import spectrogram
from edgeidx.timing import TICK_FRAMES
from edgeidx.training.corpus import Corpus
from edgeidx.training.layers import Optimizer, Stack, exported, mixed_precision
from edgeidx.training.scenes import SCENE_FRAMES, Scenes

SHAPES = ((4, 2, 160), (4, 2, 192), (3, 1, 192), (1, 1, 192))
CONTEXT_FRAMES = 14  # what those layers need before the first tick
MEMORY = 128
LEVEL_COLUMNS = 3
# At each tick the network also answers again for the ticks before it, knowing more than it did then.
HINDSIGHT_TICKS = 16
BATCH = 32
PIECES = 4
# Making a scene costs as much as learning from it, so each is learnt from a few times.
FRESH_SCENES, POOL = 12, 2000


class ActivityNetwork(nn.Module):
    def __init__(self, bands: int) -> None:
        super().__init__()
        self.stack = Stack(bands, SHAPES)
        self.memory = nn.LSTM(SHAPES[-1][-1] + LEVEL_COLUMNS, MEMORY, batch_first=True)
        self.hidden = nn.Linear(MEMORY, MEMORY)
        self.output = nn.Linear(MEMORY, 3 * HINDSIGHT_TICKS)

    def forward(
        self, mel: torch.Tensor, levels: torch.Tensor, state: tuple[torch.Tensor, ...] | None
    ) -> tuple[torch.Tensor, tuple[torch.Tensor, ...]]:
        """Scores (batch, class, hindsight, tick), and the memory to go on from."""
        rows, after = self.memory(torch.cat([self.stack(mel), levels], dim=2), state)
        scores = self.output(functional.relu(self.hidden(rows))).float()
        return scores.unflatten(2, (3, HINDSIGHT_TICKS)).permute(0, 2, 3, 1), tuple(part.detach() for part in after)

    def export(self) -> dict[str, np.ndarray]:
        lstm, width = dict(self.memory.named_parameters()), SHAPES[-1][-1]
        return (
            self.stack.export()
            | exported("gates", lstm["weight_ih_l0"].T[:width], lstm["bias_ih_l0"] + lstm["bias_hh_l0"])
            | exported("level_gates", lstm["weight_ih_l0"].T[width:])
            | exported("memory_gates", lstm["weight_hh_l0"].T)
            | exported("hidden", self.hidden.weight.T, self.hidden.bias)
            | exported("output", self.output.weight.T, self.output.bias)
        )


def _example(scenes: Scenes, plan: MelPlan, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    audio, talkers = scenes.draw()
    mel = spectrogram(audio, plan)
    ticks = talkers[TICK_FRAMES // 2 :: TICK_FRAMES]
    levels = np.zeros((len(ticks), LEVEL_COLUMNS), np.float32)
    room = new_levels()
    if rng.random() < 0.6:  # as if the meeting had been going for a while
        track_levels(mel, room, levels)
    track_levels(mel, room, levels)
    hindsight = np.lib.stride_tricks.sliding_window_view(np.pad(ticks, (HINDSIGHT_TICKS - 1, 0)), HINDSIGHT_TICKS)
    return np.pad(mel, ((CONTEXT_FRAMES, 0), (0, 0)), "edge"), levels, hindsight[:, ::-1].T


def train_activity_network(
    corpus: Corpus, plan: MelPlan, steps: int, rng: np.random.Generator, progress: Progress
) -> dict[str, np.ndarray]:
    """A scene is learnt in pieces, one a step, with the memory carried from each to the next."""
    scenes, network = Scenes(corpus, rng), ActivityNetwork(len(plan.filters))
    matrices = [each for each in network.parameters() if each.ndim == 2 and each is not network.output.weight]
    optimizer = Optimizer(network, matrices, steps, 4e-3)
    pool = [_example(scenes, plan, rng) for _ in range(BATCH)]
    ticks, state = SCENE_FRAMES // TICK_FRAMES // PIECES, None
    for step in progress.track(range(steps), description="Activity network"):
        first = step % PIECES * ticks
        if first == 0:
            pool = pool[-POOL:] + [_example(scenes, plan, rng) for _ in range(FRESH_SCENES)]
            chosen = [pool[index] for index in rng.choice(len(pool), BATCH, replace=False)]
            mel, levels, truth = (torch.from_numpy(np.stack(part)) for part in zip(*chosen, strict=True))
            # The memory mostly runs on from an unrelated scene, as it must run on for months.
            state = None if rng.random() < 0.3 else state
        frames = mel[:, first * TICK_FRAMES : (first + ticks) * TICK_FRAMES + CONTEXT_FRAMES]
        with mixed_precision():
            scores, state = network(frames, levels[:, first : first + ticks], state)
        loss = functional.cross_entropy(scores, truth[..., first : first + ticks])
        optimizer.step(loss)
    return network.export()
