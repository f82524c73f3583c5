import numpy as np
import pytest

from edgeidx.config import parse_config
from edgeidx.evaluation.replay import EvidenceRecorder, replay
from edgeidx.indexing.indexer import Indexer


@pytest.mark.parametrize("settings", ["", "tracker.method = 'paper'", "tracker.latency_seconds = 3"])
@pytest.mark.parametrize("is_call", [False, True])
def test_stored_evidence_gives_the_live_events(meeting, demo, model, settings, is_call):
    config, audio = parse_config(settings), meeting[: len(demo) - 777]
    reference = demo[: len(audio)] * (np.arange(len(audio)) // 160000 % 2) if is_call else None
    indexer, recorder = Indexer(config, model, one_meeting=True), EvidenceRecorder(config, model)
    live = indexer.start_meeting() + indexer.feed(audio, reference) + indexer.finish()
    recorder.feed(audio, reference)
    assert replay(recorder.finish(), config, model) == live
    assert len(live) > 20
