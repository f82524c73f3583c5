"""Floors under the figures in docs/accuracy.md, with room for another CPU's rounding."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from bench.accuracy import PAPER
from bench.conditions import CONDITIONS
from bench.running import Labelled, run
from bench.stored import Stored, measure, stored_set
from edgeidx.config.settings import Config
from edgeidx.evaluation.replay import index_of
from edgeidx.events import SpeakerChange
from edgeidx.formats.labels import read_labels

TURNS = read_labels(Path(__file__).parents[1] / "demo.rttm")


@pytest.mark.parametrize(
    ("name", "der", "change_f"), [("real/ami", 30, 0.58), ("staged/near", 15.5, 0.79), ("staged/table", 17, 0.74)]
)
def test_meetings(data, model, name, der, change_f):
    live, revised = measure(stored_set(data / name, model, None), Config(), model)
    assert revised["DER"] < live["DER"] < der
    assert live["change F"] > change_f
    assert live["who F"] > live["change F"] - 0.1


def test_the_papers_recipe_tells_speakers_apart(data, model):
    """One id for everybody would score above 50 here."""
    live, _ = measure([Stored.of(Labelled.read(data / "real/ami/ES2002a_0120_0720.flac"), PAPER, model)], PAPER, model)
    assert live["DER"] < 42
    assert live["change F"] > 0.4


@pytest.mark.parametrize("condition", CONDITIONS)
def test_worse_conditions_cost_little(demo, model, condition):
    worse = CONDITIONS[condition](Labelled(demo, TURNS, [(0, len(demo) / 16000)]))
    live, revised = measure([Stored.of(worse, Config(), model)], Config(), model)
    assert (revised["count"], revised["ghosts"]) == (0, 0)
    assert live["DER"] < 12


def test_someone_silent_for_forty_minutes_keeps_their_id(demo, model):
    def said(*indexes):
        return np.concatenate(
            [demo[int(TURNS[i].start * 16000) - 3000 : int(TURNS[i].end * 16000) + 3000] for i in indexes]
        )

    audio = np.concatenate([said(0), np.resize(said(1, 2, 3, 5, 6, 8), 2400 * 16000), said(7)])
    changes = [event for event in run(audio, Config(), model) if isinstance(event, SpeakerChange)]
    assert [change.start for change in changes if change.speaker == "S1"] == pytest.approx([0.2, 2405.4], abs=0.5)


def test_room_noise_has_no_speakers(data, model):
    noises = [soundfile.read(path, dtype="float32")[0] for path in sorted((data / "rooms/noise").iterdir())]
    audio = np.concatenate(
        [np.resize(noise / noise.std() * gain, 40 * 16000) for noise in noises for gain in (0.001, 0.05, 0)]
    )
    assert index_of(run(audio, Config(), model), live=True) == []
