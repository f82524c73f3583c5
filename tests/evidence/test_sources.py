"""A source of evidence plugs in without a change to the tracker."""

import io

import numpy as np
import pytest
from invariants import check_invariants

from edgeidx.config.settings import Speech
from edgeidx.evaluation.replay import index_of
from edgeidx.evidence.activity import ActivitySource
from edgeidx.evidence.source import Source, Spec
from edgeidx.evidence.sources import sources_for
from edgeidx.indexing.indexer import Indexer

TURN_STEPS = 25


class Seats(Source):
    """It knows that two seats take turns of five seconds, but only two blocks late."""

    spec = Spec("seats", size=48, delay=2, share=4)

    def __init__(self):
        self.steps = np.zeros(1, int)

    def process(self, step, out):
        seat = (self.steps[0] - self.spec.delay) // TURN_STEPS % 2
        out.embeddings[0] = np.arange(48) % 2 == seat
        out.blocks["first"] = 0
        self.steps += 1

    def state(self):
        return {"steps": self.steps}


@pytest.fixture(scope="module")
def monologue(demo):
    return np.tile(demo[16000:96000], 6)


def index(audio, model, sources):
    indexer = Indexer(model=model, one_meeting=True, sources=sources)
    stream = indexer.start_meeting() + indexer.feed(audio) + indexer.finish()
    check_invariants(stream, 1.0)
    return index_of(stream, live=False)


@pytest.mark.parametrize("others", [lambda model: [ActivitySource(model)], lambda model: sources_for(model, Speech())])
def test_a_late_source_of_another_size_parts_one_voice_into_two(monologue, model, others):
    assert {turn.speaker for turn in index(monologue, model, None)} == {"S1"}
    turns = index(monologue, model, [*others(model), Seats()])
    assert [turn.speaker for turn in turns] == ["S1", "S2"] * 3
    assert [turn.start for turn in turns[1:]] == pytest.approx([4.88, 9.88, 14.88, 19.88, 24.88], abs=0.15)


def test_a_source_is_saved_with_the_meeting(monologue, model):
    first, second = Seats(), Seats()
    indexer = Indexer(model=model, sources=[ActivitySource(model), first])
    indexer.feed(monologue[:96000])
    indexer.save(saved := io.BytesIO())
    Indexer(model=model, sources=[ActivitySource(model), second]).restore(io.BytesIO(saved.getvalue()))
    assert second.steps[0] == first.steps[0] == 30


@pytest.mark.parametrize(
    "spec", [Spec("odd", size=20), Spec("late", delay=8), Spec("activity"), Spec("long", ticks=99)]
)
def test_an_impossible_source_is_refused(model, spec):
    source = Seats()
    source.spec = spec
    with pytest.raises(ValueError):
        Indexer(model=model, sources=[ActivitySource(model), source])
