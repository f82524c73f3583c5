"""Compiles or loads every kernel, so that none holds up live audio."""

import numpy as np

from edgeidx.indexing.indexer import UPDATE_STEPS, Indexer
from edgeidx.kernels.echo import new_echo, weigh_echo
from edgeidx.kernels.roster import admit, drop_segments, find, merge, new_roster, reassign, record
from edgeidx.kernels.timeline import Timeline
from edgeidx.settings import Config
from edgeidx.speakers.model import Model
from edgeidx.speakers.utterance import Describer
from edgeidx.timing import STEP_FRAMES, STEP_SAMPLES


def warm_up(config: Config, model: Model) -> None:
    indexer = Indexer(config, model)
    indexer.start_meeting()
    indexer.feed(np.zeros(UPDATE_STEPS * STEP_SAMPLES, np.float32))
    indexer.finish()
    del indexer  # or its networks and the describer's would be in memory together

    roster, timeline = new_roster(2, 1, 16), Timeline(np.zeros((1, 2), np.int64), np.zeros(1))
    admit(roster)
    admit(roster)
    record(roster, 0, 1, 0, roster.voices[0], 0.0)
    reassign(roster, 0, 2, timeline, 1)
    merge(roster, find(roster, 1), find(roster, 2), timeline)
    drop_segments(roster, 0)

    mel = np.zeros((3 * STEP_FRAMES, model.features.mel_bands), np.float32)
    weigh_echo(mel, mel, new_echo(model.features.mel_bands), np.zeros((1, 2), np.float32))
    model.background.mixture.statistics(Describer(model)(mel).frames)
