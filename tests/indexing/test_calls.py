import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from edgeidx.cli import main
from edgeidx.evaluation.replay import index_of
from edgeidx.formats.labels import read_labels
from edgeidx.indexing.indexer import Indexer

RATE = 16000


def talk(demo, *pieces):
    """Each piece is (when, from, to) in seconds."""
    sound = np.zeros(60 * RATE, np.float32)
    for when, start, end in pieces:
        sound[int(when * RATE) :][: int(end * RATE) - int(start * RATE)] = demo[int(start * RATE) : int(end * RATE)]
    return sound


@pytest.fixture(scope="module")
def call(demo):
    """Two people are in the room and one is far away. From 40 s to 45 s, both sides talk."""
    room = talk(demo, (8, 1, 5.8), (20, 13, 18), (26, 21.6, 26.4), (40, 27.1, 31.5), (52, 38.1, 43.2))
    far = talk(demo, (1, 6.4, 12.6), (14, 32.3, 37.5), (33, 6.4, 12.6), (39.5, 32.3, 37.5), (46, 18.3, 21.3))
    random = np.random.default_rng(0)
    response = np.pad(random.normal(size=6000) * np.exp(-np.arange(6000) / 900), (2400, 0))
    echo = fftconvolve(np.tanh(3 * far), response)[: len(far)]
    heard = room + echo * room.std() / echo.std() + random.normal(0, 3e-4, len(far))
    return heard.astype(np.float32), far


def seconds_of(index, speaker, start, end):
    return sum(max(min(turn.end, end) - max(turn.start, start), 0) for turn in index if turn.speaker == speaker)


def test_without_a_reference_the_far_end_is_a_third_person(call, model):
    indexer = Indexer(model=model)
    assert len((indexer.feed(call[0]) + indexer.finish())[-1].totals) == 3


@pytest.mark.parametrize("live", [True, False])
def test_echo_is_remote_and_someone_who_talks_over_it_keeps_their_id(call, either_model, live):
    indexer = Indexer(model=either_model)
    index = index_of(indexer.start_meeting() + indexer.feed(*call) + indexer.finish(), live)
    assert {turn.speaker for turn in index} == {"remote", "S1", "S2"}
    for start, end in ((1, 7), (14, 19), (33, 39), (46, 49)):
        assert seconds_of(index, "remote", start, end) > end - start - 0.6
        assert seconds_of(index, "S1", start, end) + seconds_of(index, "S2", start, end) < 0.5
    assert min(seconds_of(index, "remote", 40, 44.4), seconds_of(index, "S2", 40, 44.4)) > 2.5


def test_nothing_is_learnt_while_the_loudspeaker_talks(call, model):
    def voices():
        return indexer._meeting.tracker.table.speakers["seconds"].sum()

    indexer = Indexer(model=model)
    indexer.feed(*(side[: 34 * RATE] for side in call))
    before = voices()
    indexer.feed(*(side[34 * RATE : 51 * RATE] for side in call))
    assert voices() == pytest.approx(before) and before > 10


def test_a_reference_channel_is_kept_out_of_the_mix(call, tmp_path):
    soundfile.write(tmp_path / "call.wav", np.stack([call[1], call[0]], axis=1).repeat(3, axis=0), 3 * RATE, "FLOAT")
    (tmp_path / "c.toml").write_text("audio.reference_channel = 1")
    assert (
        main(["index", str(tmp_path / "call.wav"), "--out", str(tmp_path), "--config", str(tmp_path / "c.toml")]) == 0
    )
    assert {turn.speaker for turn in read_labels(tmp_path / "call.rttm")} == {"remote", "S1", "S2"}
