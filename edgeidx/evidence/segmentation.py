"""pyannote's segmentation over the latest five seconds: speech, overlap, and which local speaker talks."""

import itertools

import numpy as np

from edgeidx.evidence.source import Observation, Source, Spec, Step
from edgeidx.kernels.dense import affine
from edgeidx.kernels.jit import kernel
from edgeidx.kernels.simd import WIDTH, aligned_zeros, load, maximum, splat, store
from edgeidx.models.large import POWERSET, SINC_FILTERS, SINC_STRIDE, SINC_TAPS, Segmenter
from edgeidx.timing import DELAY_TICKS, REACH_BLOCKS, STEP_SAMPLES, STEP_TICKS, TICK_SAMPLES

WINDOW_STEPS = 25
WINDOW_TICKS = WINDOW_STEPS * STEP_TICKS
# Steps between runs at each level of throttling: while the ticks that are next to be decided are in doubt, and
# otherwise. At 2, a tick that is decided 1 s late has been heard with 0.6 s after it.
STRIDES = (2, 4), (5, 5), (10, 10), (20, 20)
# Those ticks, as the step before left them, and the chance below which their number of talkers is in doubt.
NEXT_TICKS, SURE_CHANCE = slice(-20, -10), 0.7
# It rests once the chance of speech has been below this for so many steps. Loud noise keeps a lower one awake.
WAKING_CHANCE, RESTING_STEPS = 0.25, 15
LOCAL_SPEAKERS = 3
# The model's frames: the first one's middle, and the distance between two.
FIRST_FRAME_SAMPLES, FRAME_HOP_SAMPLES = 495, 270
POOLED_ROWS = 3
_FILTER_ROWS = -(-SINC_TAPS // SINC_STRIDE)
_ORDERS = np.array(list(itertools.permutations(range(LOCAL_SPEAKERS))))
_TALKERS = (POWERSET.sum(axis=1, keepdims=True) == np.arange(3)).astype(np.float32)


@kernel
def rectify_and_pool(filtered: np.ndarray, scale: float, offsets: np.ndarray, out: np.ndarray) -> None:
    """The filters are linear, so normalizing a window's samples is a `scale` and `offsets` on their output."""
    for row in range(len(out)):
        for at in range(0, SINC_FILTERS, WIDTH):
            largest = splat(0)
            for index in range(POOLED_ROWS * row, POOLED_ROWS * (row + 1)):
                value = load(filtered[index], at) * scale + load(offsets, at)
                largest = maximum(largest, maximum(value, 0 - value))
            store(out[row], at, largest)


class SlidingSegmenter:
    """Filters each sample once, however many windows it is in."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self._samples = aligned_zeros(WINDOW_STEPS * STEP_SAMPLES)
        self._filtered = aligned_zeros(len(self._samples) // SINC_STRIDE - _FILTER_ROWS + 1, SINC_FILTERS)
        self._pooled = aligned_zeros(len(self._filtered) // POOLED_ROWS, SINC_FILTERS)
        self._heard = self._unfiltered = 0  # samples at the window's end

    def hear(self, samples: np.ndarray) -> None:
        """`samples` is (3200,)."""
        self._samples[:-STEP_SAMPLES] = self._samples[STEP_SAMPLES:]
        self._samples[-STEP_SAMPLES:] = samples
        self._heard = min(self._heard + STEP_SAMPLES, len(self._samples))
        self._unfiltered += STEP_SAMPLES

    def _filter(self) -> None:
        fresh = min(self._unfiltered // SINC_STRIDE, len(self._filtered))
        self._unfiltered = 0
        flat = self._filtered.reshape(-1)  # NumPy moves one dimension in place, but copies two first
        flat[: len(flat) - fresh * SINC_FILTERS] = flat[fresh * SINC_FILTERS :]
        rows = self._samples.reshape(-1, SINC_STRIDE)[-fresh - _FILTER_ROWS + 1 :]
        affine(rows, 1, self._segmenter.panels, -np.inf, self._filtered[-fresh:])

    def classify(self) -> np.ndarray:
        """(frames, 7) probabilities of `POWERSET`'s rows, for as much of the window as has been heard."""
        self._filter()
        model, window = self._segmenter, self._samples[-self._heard :]
        scale = model.deviation / float(np.sqrt(window.var() + 1e-5))
        offsets = model.filter_sums * np.float32(model.mean - scale * window.mean())
        filtered = self._filtered[(len(self._samples) - self._heard) // SINC_STRIDE :]
        pooled = self._pooled[: len(filtered) // POOLED_ROWS]
        rectify_and_pool(filtered, scale, offsets, pooled)
        return model.classify(pooled)

    def classify_ticks(self) -> np.ndarray:
        """The same for (WINDOW_TICKS, 7), with nobody in what has not been heard."""
        frames = self.classify()
        middles = (np.arange(self._heard // TICK_SAMPLES) + 0.5) * TICK_SAMPLES
        places = np.clip((middles - FIRST_FRAME_SAMPLES) / FRAME_HOP_SAMPLES, 0, len(frames) - 1.001)
        before, share = places.astype(int), (places % 1)[:, None]
        ticks = np.zeros((WINDOW_TICKS, len(POWERSET)), np.float32)
        ticks[:, 0] = 1
        ticks[-len(places) :] = (1 - share) * frames[before] + share * frames[before + 1]
        return ticks

    def forget(self) -> None:
        self._samples[:] = self._filtered[:] = self._pooled[:] = 0
        self._heard = self._unfiltered = 0


def in_blocks(ticks: np.ndarray) -> np.ndarray:
    """The mean of each whole block, from (WINDOW_TICKS, columns)."""
    return ticks[STEP_TICKS - DELAY_TICKS : -DELAY_TICKS].reshape(-1, STEP_TICKS, ticks.shape[1]).mean(axis=1)


def _changes(talking: np.ndarray) -> np.ndarray:
    """(blocks,) how far each block's local speakers differ from those who talked last, from (blocks, 3)."""
    changes = np.zeros(len(talking))
    last = np.full(LOCAL_SPEAKERS, 1 / LOCAL_SPEAKERS)
    for index, block in enumerate(talking):
        speech = min(block.sum(), 1.0)
        shares = block / (block.sum() + 1e-6)
        changes[index] = speech * np.abs(shares - last).sum() / 2
        last += speech * (shares - last)
    return changes


class SegmentationSource(Source):
    """A local speaker keeps their column from one window to the next, for as long as they are in it."""

    spec = Spec("segmentation", ticks=REACH_BLOCKS * STEP_TICKS + DELAY_TICKS, blocks=REACH_BLOCKS)

    def __init__(self, segmenter: Segmenter, weight: float) -> None:
        self._model = SlidingSegmenter(segmenter)
        self._weight = weight
        # (WINDOW_TICKS, 3) chances that each local speaker talks, as of the latest run.
        self.talking = np.zeros((WINDOW_TICKS, LOCAL_SPEAKERS), np.float32)
        # (3,) how far each agrees with the speaker who had that column in the run before, from 0 to 1.
        self.agreement = np.zeros(LOCAL_SPEAKERS)
        self.steps_since_run = 0
        self.steps_between_runs = 0
        self._quiet_steps = RESTING_STEPS

    def process(self, step: Step, out: Observation) -> None:
        self._model.hear(step.samples)
        self.steps_since_run += 1
        self._quiet_steps = (
            0 if step.activity[-2 * STEP_TICKS :, 0].min() < 1 - WAKING_CHANCE else self._quiet_steps + 1
        )
        if self._quiet_steps > RESTING_STEPS or self.steps_since_run < self._stride(step):
            out.activity[:-STEP_TICKS] = out.activity[STEP_TICKS:]
            out.weights[:-STEP_TICKS] = out.weights[STEP_TICKS:]
            out.weights[-STEP_TICKS:] = 0
            out.blocks["change"] = np.nan
            return
        self.steps_between_runs, self.steps_since_run = self.steps_since_run, 0
        ticks = self._model.classify_ticks()
        self._follow(ticks @ POWERSET)
        out.activity[:] = ticks[-len(out.activity) :] @ _TALKERS
        out.weights[:] = self._weight
        out.blocks["change"] = _changes(in_blocks(self.talking))[-REACH_BLOCKS:]

    def _stride(self, step: Step) -> int:
        ticks = step.activity[NEXT_TICKS]
        is_steady = ticks.min(axis=0).max() > SURE_CHANCE
        return STRIDES[step.throttle][int(is_steady)]

    def _follow(self, talking: np.ndarray) -> None:
        """Put the local speakers in the order that agrees best with the window before."""
        before = self.talking[self.steps_between_runs * STEP_TICKS :]
        shared = talking[: len(before)]
        both = np.minimum(before[:, :, None], shared[:, None, :]).sum(axis=0)
        order = _ORDERS[both[np.arange(LOCAL_SPEAKERS), _ORDERS].sum(axis=1).argmax()]
        either = np.maximum(before, shared[:, order]).sum(axis=0)
        self.agreement = both[np.arange(LOCAL_SPEAKERS), order] / (either + 1)
        self.talking = talking[:, order]

    def forget(self) -> None:
        self._model.forget()
        self.talking[:] = 0
        self.steps_since_run = 0
