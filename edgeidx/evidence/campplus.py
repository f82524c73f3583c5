"""CAM++ embeddings of the segmentation's local speakers, each from frames in which they talk alone.

The segmentation often takes two similar voices for one, and they mostly change at a pause or an overlap. So an
embedding never hears across either: it is of one stretch, and the speaker's stretch before only leans on it.
"""

from dataclasses import dataclass, field

import numpy as np

from edgeidx.evidence.segmentation import LOCAL_SPEAKERS, WINDOW_TICKS, SegmentationSource, in_blocks
from edgeidx.evidence.source import NO_ROW, Observation, Source, Spec, Step
from edgeidx.models.large import EMBEDDING_SIZE, FILTER_BANDS, Embedder
from edgeidx.timing import DELAY_TICKS, REACH_BLOCKS, STEP_TICKS, TICK_FRAMES

# An embedding hears the latest so many ticks of a stretch.
MOST_TICKS, FEWEST_TICKS = 40, 5
# Deep inside a stretch, an embedding serves until its speaker has said this much more.
SURE_TICKS = 35
# A stretch ends at so many ticks in which the chance that someone talks alone is below this.
PAUSE_TICKS, ALONE_CHANCE = 4, 0.6
# The stretch before counts as so many ticks of this one.
EARLIER_TICKS = 8
# A column's speaker is taken for the same while the segmentation agrees this far with its run before.
LEAST_AGREEMENT = 0.5
# What a tick of overlapped speech is worth, for someone who has not been heard alone.
OVERLAP_WORTH = 0.3
# A block is a local speaker's above this chance.
LEAST_CHANCE = 0.1
_BLOCK_MIDDLES = STEP_TICKS * np.arange(-REACH_BLOCKS, 0) + STEP_TICKS // 2 - DELAY_TICKS


@dataclass
class _Stretch:
    """Ticks count from the first that the source heard."""

    embedding: np.ndarray = field(default_factory=lambda: np.zeros(EMBEDDING_SIZE, np.float32))
    fullness: float = 0.0  # how much speech the embedding is from, against the most
    start: int = 0
    embedded_to: int = 0
    is_mature: bool = False


class CamPlusPlusSource(Source):
    """It runs when the segmentation has. Its rows are each local speaker's latest stretch, then each one's before."""

    spec = Spec("campplus", size=EMBEDDING_SIZE, rows=2 * LOCAL_SPEAKERS, blocks=REACH_BLOCKS)

    def __init__(self, embedder: Embedder, segmentation: SegmentationSource) -> None:
        self._embedder = embedder
        self._segmentation = segmentation
        self._filter_banks = np.zeros((WINDOW_TICKS, TICK_FRAMES, FILTER_BANDS), np.float32)
        self._activity = np.zeros((WINDOW_TICKS, 3), np.float32)
        self._heard = 0
        self.forget()

    def forget(self) -> None:
        self._filter_banks[:] = self._activity[:] = 0
        self._latest = [_Stretch() for _ in range(LOCAL_SPEAKERS)]
        self._earlier = [_Stretch() for _ in range(LOCAL_SPEAKERS)]

    def process(self, step: Step, out: Observation) -> None:
        self._heard += STEP_TICKS
        fresh = np.arange(self._heard - STEP_TICKS, self._heard) % WINDOW_TICKS
        self._filter_banks[fresh] = step.filter_banks.reshape(STEP_TICKS, TICK_FRAMES, -1)
        self._activity[:-STEP_TICKS] = self._activity[STEP_TICKS:]
        self._activity[-len(step.activity) :] = step.activity
        out.blocks["first"] = NO_ROW
        if self._segmentation.steps_since_run == 0:
            for speaker in range(LOCAL_SPEAKERS):
                self._update(speaker)
            self._assign(out)

    def _ticks(self, flags: np.ndarray) -> np.ndarray:
        return np.flatnonzero(flags) + self._heard - WINDOW_TICKS

    def _update(self, speaker: int) -> None:
        segmentation = self._segmentation
        if segmentation.agreement[speaker] < LEAST_AGREEMENT:
            self._latest[speaker] = self._earlier[speaker] = _Stretch()
        # The joined activity has the loudspeaker's voice taken out.
        talking = (segmentation.talking[:, speaker] > 0.5) & (self._activity[:, 0] < 1)
        is_loudest = segmentation.talking.argmax(axis=1) == speaker
        alone = self._ticks(talking & is_loudest & (self._activity[:, 1] > ALONE_CHANCE))
        stretches = np.split(alone, np.flatnonzero(np.diff(alone) > PAUSE_TICKS) + 1)
        ticks = next((each for each in reversed(stretches) if len(each) >= FEWEST_TICKS), None)
        is_recent = talking[-(segmentation.steps_between_runs + 2) * STEP_TICKS :].any()
        if not is_recent:
            return
        if ticks is not None:
            self._follow(speaker, ticks)
        elif talking.sum() >= FEWEST_TICKS and self._latest[speaker].fullness < OVERLAP_WORTH:
            ticks = self._ticks(talking)[-MOST_TICKS:]
            self._latest[speaker] = _Stretch(self._embed(ticks), OVERLAP_WORTH * len(ticks) / MOST_TICKS)

    def _embed(self, ticks: np.ndarray) -> np.ndarray:
        return self._embedder.embed(self._filter_banks[ticks % WINDOW_TICKS].reshape(-1, FILTER_BANDS))

    def _follow(self, speaker: int, ticks: np.ndarray) -> None:
        latest = self._latest[speaker]
        fresh = np.count_nonzero(ticks >= latest.embedded_to)
        if ticks[0] >= latest.embedded_to - PAUSE_TICKS and ticks[0] > latest.start + PAUSE_TICKS:
            self._earlier[speaker] = latest
        elif fresh < (SURE_TICKS if latest.is_mature else FEWEST_TICKS):
            return
        earlier, heard = self._earlier[speaker], ticks[-MOST_TICKS:]
        leaning = EARLIER_TICKS * earlier.fullness * (1 - len(heard) / MOST_TICKS)
        embedding = len(heard) * self._embed(heard) + leaning * earlier.embedding
        self._latest[speaker] = _Stretch(
            embedding=embedding / np.linalg.norm(embedding),
            fullness=(len(heard) + leaning) / MOST_TICKS,
            start=ticks[0],
            embedded_to=ticks[-1] + 1,
            is_mature=len(heard) == MOST_TICKS,
        )

    def _assign(self, out: Observation) -> None:
        stretches = self._latest + self._earlier
        out.embeddings[:] = [stretch.embedding for stretch in stretches]
        fullness = np.array([stretch.fullness for stretch in stretches])
        starts = np.array([stretch.start for stretch in self._latest])
        talking = in_blocks(self._segmentation.talking)[-REACH_BLOCKS:]
        ranked = np.argsort(-talking, axis=1)
        for rank, talker in enumerate(("first", "second")):
            speakers = ranked[:, rank]
            is_earlier = self._heard + _BLOCK_MIDDLES < starts[speakers] - PAUSE_TICKS
            rows = speakers + LOCAL_SPEAKERS * (is_earlier & (fullness[speakers + LOCAL_SPEAKERS] > 0))
            is_known = (talking[np.arange(REACH_BLOCKS), speakers] > LEAST_CHANCE) & (fullness[rows] > 0)
            out.blocks[talker] = np.where(is_known, rows, NO_ROW)
            out.blocks[f"{talker}_fullness"] = fullness[rows]
