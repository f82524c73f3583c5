"""What every meeting's events must satisfy."""

from bench.scoring import floor_changes
from edgeidx import events
from edgeidx.evaluation.replay import index_of
from edgeidx.meeting import Meeting


def of(kind, stream):
    return [event for event in stream if isinstance(event, kind)]


def check_invariants(stream, latency):
    changes = of(events.SpeakerChange, stream)
    # A turn that the end of the input cuts under half a second can already have been announced.
    assert [(each.start, each.speaker) for each in changes if each.start + 0.5 < stream[-1].start] == [
        (t.start, t.speaker) for t in floor_changes(index_of(stream, True))
    ]
    assert [each.previous for each in changes] == [None, *(each.speaker for each in changes[:-1])]
    assert all(each.start < each.decided and 0 <= each.confidence <= 1 for each in changes)
    assert sum(each.decided - each.start > latency + 1e-6 for each in changes) <= 0.05 * len(changes)
    check_consistency(stream)


def check_consistency(stream):
    """What holds even when commands and crashes have had their say."""
    speech = [each.kind for each in of(events.SpeechStart | events.SpeechEnd, stream)]
    assert speech == ["speech.start", "speech.end"] * (len(speech) // 2)
    meeting, turn_ids, used = Meeting(), set(), set()
    for event in stream:
        if isinstance(event, events.SpeakerUnmerge):
            assert meeting.merged[event.speaker] == event.into
            meeting.apply(event)
        spans = [event] if isinstance(event, events.Turn) else getattr(event, "turns", [])
        named = [getattr(event, "speaker", None), getattr(event, "into", None), *getattr(event, "speakers", [])]
        assert not {*named, *(span.speaker for span in spans)} & set(meeting.merged)
        assert set(getattr(event, "replaces", [])) <= turn_ids
        assert not {span.id for span in spans} & used
        used |= {span.id for span in spans}
        turn_ids = turn_ids - set(getattr(event, "replaces", [])) | {span.id for span in spans}
        meeting.apply(event)
    assert sorted(map(repr, stream[-1].totals)) == sorted(map(repr, meeting.totals()))
    ends = {}
    for turn in meeting.turns():
        assert ends.get(turn.speaker, 0) <= turn.start < turn.end <= stream[-1].start
        ends[turn.speaker] = turn.end
