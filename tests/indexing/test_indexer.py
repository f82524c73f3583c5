import gc
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invariants import check_invariants, of

from bench.running import run
from bench.scoring import figures, tally
from edgeidx import events
from edgeidx.config import load_config, parse_config
from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import index_of
from edgeidx.evaluation.scoring import within
from edgeidx.formats.labels import read_labels
from edgeidx.indexing.indexer import Indexer

TESTS = Path(__file__).parents[1]
TRUTH = read_labels(TESTS / "demo.rttm")
CONFIGS = {
    "default": Config(),
    "paper": load_config(TESTS.parent / "examples" / "paper.toml"),
    "quick": parse_config("tracker.latency_seconds = 0.5"),
    "patient": parse_config("tracker.latency_seconds = 5"),
}


@pytest.fixture(scope="module")
def whole(demo, model):
    return run(demo, Config(), model)


def test_the_demo_has_three_speakers(whole):
    assert len(whole[-1].totals) == 3
    assert figures(tally(TRUTH, index_of(whole, live=True))[0])["DER"] < 10
    assert figures(tally(TRUTH, index_of(whole, live=False))[0])["who F"] == 1


@settings(max_examples=8)
@given(st.lists(st.integers(0, 50000), min_size=1, max_size=9).filter(lambda sizes: sum(sizes) > 500))
def test_events_do_not_depend_on_block_size(demo, model, whole, sizes):
    indexer = Indexer(model=model, one_meeting=True)
    cuts = np.cumsum(np.resize(sizes, len(sizes) * len(demo) // sum(sizes)))
    stream = indexer.start_meeting() + [event for block in np.split(demo, cuts) for event in indexer.feed(block)]
    assert stream + indexer.finish() == whole


@pytest.mark.parametrize("name", CONFIGS)
def test_the_stream_is_consistent_on_real_speech(meeting, model, name):
    stream = run(meeting, CONFIGS[name], model)
    check_invariants(stream, CONFIGS[name].tracker.latency_seconds)
    assert len(of(events.SpeakerChange, stream)) > 8
    assert of(events.TurnRevise, stream)


@pytest.mark.parametrize("name", CONFIGS)
def test_live_labels_are_causal(meeting, model, name):
    config = CONFIGS[name]
    full = index_of(run(meeting[: 100 * 16000], config, model), live=True)
    for cut in (20.01, 41.3, 55.59, 72.2, 88.77):
        stream = run(meeting[: int(cut * 16000)], config, model)
        settled = [(0, cut - config.tracker.latency_seconds)]
        assert sorted(within(index_of(stream, live=True), settled)) == sorted(within(full, settled))
        check_invariants(stream, config.tracker.latency_seconds)


def test_turns_that_leave_a_full_table_stay_in_the_index(demo, model):
    stream = run(np.tile(demo, 20), parse_config("tracker.memory_segments = 512"), model)
    check_invariants(stream, 1.0)
    spoken = sum(end - start for start, end, _ in TRUTH)
    assert len(stream[-1].totals) == 3
    assert sum(total.seconds for total in stream[-1].totals) == pytest.approx(20 * spoken, rel=0.06)


def test_memory_stops_growing(demo, model):
    indexer, sizes = Indexer(parse_config("tracker.memory_segments = 512"), model), []
    tracemalloc.start()
    for _ in range(110):
        indexer.feed(demo)
        gc.collect()  # empties the interpreter's free lists, which take hours to fill
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes[88:]) - max(sizes[66:88]) < 10_000


@pytest.mark.parametrize("seconds", [0.013, 2, 300.07])
def test_a_gap_moves_time_on_and_keeps_the_ids(demo, model, whole, seconds):
    indexer, cut = Indexer(model=model), int(TRUTH[6].start * 16000) - 3000
    stream = indexer.start_meeting() + indexer.feed(demo[:cut]) + indexer.gap(seconds) + indexer.feed(demo[cut:])
    assert indexer.position == pytest.approx(len(demo) / 16000 + seconds)
    stream += indexer.finish()
    check_invariants(stream, 1.0)
    assert [(gap.start, gap.seconds) for gap in of(events.Gap, stream)] == [
        (pytest.approx(cut / 16000, abs=1e-3), seconds)
    ]
    last, expected = of(events.SpeakerChange, stream)[-1], of(events.SpeakerChange, whole)[-1]
    assert (last.speaker, last.start) == (expected.speaker, pytest.approx(expected.start + seconds, abs=0.25))


def test_a_long_silence_ends_the_meeting_and_its_voices_are_forgotten(demo, model):
    indexer = Indexer(parse_config("meetings.silence_minutes = 0.5"), model)
    first = indexer.feed(np.concatenate([np.zeros(160000), demo, np.zeros(40 * 16000)]))
    assert first[0].offset == pytest.approx(10 + TRUTH[0].start, abs=0.2)
    assert (first[-1].reason, indexer.in_meeting, indexer.totals()) == ("silence", False, [])
    second = indexer.feed(demo[int(TRUTH[2].start * 16000) :]) + indexer.finish()
    assert of(events.SpeakerChange, second)[0].speaker == "S1"
    check_invariants(first, 1.0)
    check_invariants(second, 1.0)


def test_a_meeting_ends_at_its_longest(demo, model):
    indexer = Indexer(parse_config("meetings.max_hours = 0.01"), model)
    stream = indexer.feed(demo) + indexer.finish()
    ends = of(events.MeetingEnd, stream)
    assert [end.reason for end in ends] == ["length", "stopped"]
    assert ends[0].start == pytest.approx(36, abs=1)
    check_invariants(stream[: stream.index(ends[0]) + 1], 1.0)
    check_invariants(stream[stream.index(ends[0]) + 1 :], 1.0)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_past_max_speakers_a_voice_goes_to_the_nearest(demo, model, name):
    config = parse_config(f"tracker = {{max_speakers = 2, method = '{CONFIGS[name].tracker.method}'}}")
    totals = run(demo, config, model)[-1].totals
    assert len(totals) == 2
    assert sum(total.seconds for total in totals) > 45


@pytest.mark.parametrize("value", [0, 0.5, np.nan, np.inf, 1e30])
def test_broken_input_has_no_speaker_and_does_no_lasting_harm(demo, model, value):
    indexer = Indexer(model=model)
    assert indexer.feed(np.full(20 * 16000, value, "f4")) == []
    assert len((indexer.feed(demo) + indexer.finish())[-1].totals) == 3


def test_int16_and_float64_are_the_same_sound(demo, model):
    pcm = (demo * 32768).astype(np.int16)
    assert run(pcm, Config(), model) == run(pcm / 32768, Config(), model)


@pytest.mark.parametrize("samples", [np.zeros((10, 2)), np.zeros(10, np.int32)])
def test_other_arrays_are_refused(model, samples):
    with pytest.raises(ValueError, match="one channel of floats or int16"):
        Indexer(model=model).feed(samples)


@pytest.mark.parametrize("name", ["default", "patient"])
def test_no_live_decision_falls_within_the_slack(meeting, model, name):
    indexer, idle_until, idle_steps = Indexer(CONFIGS[name], model), 0, 0
    for step in np.concatenate([meeting, np.zeros(160000), meeting[:160000]]).reshape(-1, 3200):
        if of(events.SpeakerActive, indexer.feed(step)):
            assert indexer.position >= idle_until - 1e-6
        if indexer.slack_seconds:
            idle_until, idle_steps = indexer.position + min(indexer.slack_seconds, 0.6), idle_steps + 1
    assert idle_steps > 10
