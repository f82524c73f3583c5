"""All that the engine does holds under the large models too."""

import io
import itertools

import numpy as np
import pytest
import soundfile
from invariants import check_consistency, check_invariants, of

from bench.running import Labelled, evidence_of, run
from bench.stored import Stored, measure
from edgeidx import events
from edgeidx.config import parse_config
from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import index_of, replay
from edgeidx.evaluation.scoring import within
from edgeidx.indexing.indexer import Indexer


@pytest.fixture(scope="module")
def talk(data, large):
    recording = Labelled.read(data / "real/talk/four_people.flac")
    return recording.audio, Stored.of(recording, Config(), large)


def at(latency):
    return parse_config(f"tracker.latency_seconds = {latency}")


def test_events_do_not_depend_on_block_size_and_a_replay_gives_them_too(talk, large):
    audio, stored = talk
    indexer = Indexer(model=large, one_meeting=True)
    stream = indexer.start_meeting() + [event for block in np.array_split(audio, 777) for event in indexer.feed(block)]
    assert stream + indexer.finish() == replay(stored.evidence, Config(), large)


@pytest.mark.parametrize(("latency", "der"), [(0.5, 25), (1, 18), (5, 16)])
def test_every_latency_is_consistent_and_causal(talk, large, latency, der):
    audio, stored = talk
    whole, cut = replay(stored.evidence, at(latency), large), 13.73
    check_invariants(whole, latency)
    assert measure([stored], at(latency), large)[0]["DER"] < der
    short, due = run(audio[: int(cut * 16000)], at(latency), large), [(0, cut - latency)]
    assert sorted(within(index_of(short, live=True), due)) == sorted(within(index_of(whole, live=True), due))


@pytest.mark.parametrize(("same_voice", "threshold"), list(itertools.product([0.75, 0.87], [0.7, 0.99])))
def test_settings_that_suited_the_small_model_do_no_harm(talk, large, same_voice, threshold):
    config = parse_config(f"tracker.same_voice = {same_voice}\nspeech.threshold = {threshold}")
    assert measure([talk[1]], config, large)[1]["DER"] < measure([talk[1]], Config(), large)[1]["DER"] + 3


def test_two_people_on_a_telephone_are_two(data, large):
    assert len(run(Labelled.read(data / "real/talk/phone.flac").audio, Config(), large)[-1].totals) == 2


def test_a_meeting_survives_a_crash_and_corrections(demo, large, model):
    first, second, cut = Indexer(model=large), Indexer(model=large), 21 * 16000 + 6400
    stream = first.feed(demo[:cut]) + first.name("S1", "Alice") + first.merge("S3", "S2")
    first.save(saved := io.BytesIO())
    with pytest.raises(ValueError, match="another model"):
        Indexer(model=model).restore(io.BytesIO(saved.getvalue()))
    second.restore(io.BytesIO(saved.getvalue()))
    stream += second.undo() + second.gap(1) + second.feed(demo[cut : 38 * 16000]) + second.finish()
    check_consistency(stream)
    assert [change.speaker for change in of(events.SpeakerChange, stream)][-3:] == ["S1", "S3", "S2"]
    assert {total.speaker: total.name for total in stream[-1].totals} == {"S1": "Alice", "S2": None, "S3": None}


def counted(monkeypatch, large):
    calls = []
    for owner, name in ((large.large.segmenter, "classify"), (large.large.embedder, "embed")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda x, real=real: calls.append(1) or real(x))
    return calls


def test_they_rest_in_an_empty_room(data, demo, large, monkeypatch):
    noises = [soundfile.read(path, dtype="float32")[0] for path in sorted((data / "rooms/noise").iterdir())]
    audio = np.concatenate([np.resize(each / each.std() * gain, 480000) for each in noises for gain in (1e-3, 0.05, 0)])
    calls = counted(monkeypatch, large)
    assert index_of(run(audio, Config(), large), live=True) == []
    assert len(calls) < 0.15 * len(audio) / 9600


def test_throttled_they_run_less_and_still_tell_people_apart(demo, large, monkeypatch):
    calls, costs = counted(monkeypatch, large), []
    for level in (0, 1, 2, 3):
        indexer = Indexer(model=large)
        indexer.throttle(level)
        calls.clear()
        assert len((indexer.feed(demo[: 27 * 16000]) + indexer.finish())[-1].totals) == 3
        costs.append(len(calls))
    assert all(slower < 0.8 * faster for faster, slower in itertools.pairwise(costs))


@pytest.mark.parametrize("value", [0, np.nan, 1e30])
def test_broken_input_does_no_lasting_harm(demo, large, value):
    audio = np.concatenate([demo[:96000], np.full(48000, value, "f4"), demo[96000:340000]])
    stored = evidence_of(audio, Config(), large)
    assert all(np.isfinite(step.embeddings).all() and np.isfinite(step.activity).all() for step in stored.steps)
    assert len(replay(stored, Config(), large)[-1].totals) == 3
