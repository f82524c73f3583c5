"""Compiles or loads every kernel, so that none holds up live audio."""

import numpy as np

from edgeidx.indexing.indexer import UPDATE_STEPS, Indexer
from edgeidx.kernels.echo import new_echo, weigh_echo
from edgeidx.kernels.glr import glr, glr_plan
from edgeidx.kernels.roster import admit, drop_segments, find, merge, new_roster, reassign, record
from edgeidx.kernels.tdnn import embed, voice_network
from edgeidx.kernels.timeline import Timeline, advance, bridge_pauses
from edgeidx.models.features import cepstra, cepstral_transform
from edgeidx.models.model import Model
from edgeidx.timing import STEP_FRAMES, STEP_SAMPLES, STEP_TICKS


def warm_up(model: Model) -> None:
    """Whatever the config, as a reload can change that."""
    indexer = Indexer(model=model)
    indexer.start_meeting()
    indexer.feed(np.zeros(UPDATE_STEPS * STEP_SAMPLES, np.float32))
    indexer.finish()

    roster, timeline = new_roster(2, 1, 16), Timeline(np.zeros((STEP_TICKS, 2), np.int64), np.zeros(STEP_TICKS))
    admit(roster)
    admit(roster)
    record(roster, 0, 1, 0, roster.voices[0], 0.0)
    reassign(roster, 0, 2, timeline, STEP_TICKS)
    merge(roster, find(roster, 1), find(roster, 2), timeline)
    drop_segments(roster, 0)
    advance(timeline)
    bridge_pauses(timeline.talkers, 0, 0)

    mel = np.zeros((STEP_FRAMES, model.features.mel_bands), np.float32)
    glr(mel, 1, glr_plan(len(mel), 1, 0, 0))
    weigh_echo(mel, mel, new_echo(model.features.mel_bands), np.zeros((1, 2), np.float32))
    vectors = np.zeros((STEP_TICKS, model.voice_network["output"].shape[1]), np.float32)
    embed(voice_network(model.packed_voice), mel, vectors)
    model.background.mixture.statistics(cepstra(mel, model.features, cepstral_transform(model.features)))
