"""Compiles or loads every kernel, so that none holds up live audio."""

import numpy as np

from edgeidx.config.settings import Config, Speech
from edgeidx.evidence.front_end import FrontEnd
from edgeidx.evidence.sources import sources_for
from edgeidx.indexing.indexer import Indexer
from edgeidx.indexing.live_meeting import UPDATE_TICKS
from edgeidx.kernels.glr import glr, glr_plan
from edgeidx.models.features import cepstra, cepstral_transform
from edgeidx.models.model import Model
from edgeidx.timing import STEP_FRAMES, STEP_TICKS, TICK_SAMPLES
from edgeidx.tracking.online.tracker import OnlineTracker
from edgeidx.tracking.table import admit, drop_segments, reassign, record
from edgeidx.tracking.timeline import NOBODY, advance, bridge_pauses
from edgeidx.voices.speech import FEWEST_FRAMES
from edgeidx.voices.utterance import UtteranceEncoder


def warm_up(model: Model) -> None:
    """Whatever the config, as a reload can change that."""
    silence = np.zeros(UPDATE_TICKS * TICK_SAMPLES, np.float32)
    indexer = Indexer(model=model)
    indexer.start_meeting()
    indexer.feed(silence, silence)
    indexer.finish()
    front_end = FrontEnd(model, sources_for(model, Speech(detector="energy")))
    front_end.process(silence)

    # What only commands, a full table and the paper's tracker call.
    tracker = OnlineTracker(Config().tracker, front_end.specs, model.constants)
    table, timeline = tracker.table, tracker.timeline
    admit(table)
    admit(table)
    record(table, 0, 1, NOBODY, table.centroids[0], 0.0)
    reassign(table, 0, 2, timeline, STEP_TICKS)
    tracker.part(tracker.join(2, 1), 1, STEP_TICKS)
    drop_segments(table, 0)
    advance(timeline)
    bridge_pauses(timeline.talkers, 0, 0)

    UtteranceEncoder(model)(np.zeros((FEWEST_FRAMES, model.spectrum_bands), np.float32))
    mel = np.zeros((STEP_FRAMES, model.features.mel_bands), np.float32)
    glr(mel, 1, glr_plan(len(mel), 1, 0, 0))
    model.ubm.mixture.statistics(cepstra(mel, model.features, cepstral_transform(model.features)))
