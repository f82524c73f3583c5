"""One plain line for each event that a person would want to see."""

from edgeidx import events
from edgeidx.events import Event, Total


def minutes(seconds: float) -> str:
    whole, tenths = divmod(round(seconds * 10), 600)
    return f"{whole}:{tenths / 10:04.1f}"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _who(speaker: str, name: str | None) -> str:
    return f"{name} ({speaker})" if name else speaker


def _share(total: Total) -> str:
    return f"{_who(total.speaker, total.name)} {total.seconds:.0f} s in {counted(total.turns, 'turn')}"


def condition(status: events.Status) -> str:
    notes = [status.problem, status.clipping > 0.001 and "clipping", status.recording and "being recorded"]
    return "; ".join([status.state, *(note for note in notes if note)])


def describe(event: Event) -> str | None:
    match event:
        case events.MeetingStart():
            text = f"meeting {event.meeting} began in {event.room}" + (f": {event.label}" if event.label else "")
        case events.Snapshot() if event.meeting:
            floor = f"; {_who(event.speaker, event.names.get(event.speaker))} has the floor" if event.speaker else ""
            text = f"meeting {event.meeting} is under way in {event.room}{floor}"
        case events.Status():
            text = condition(event)
        case events.RemoteStart():
            text = "someone is talking through the loudspeaker"
        case events.SpeakerChange():
            text = f"{_who(event.speaker, event.name)} has the floor (confidence {event.confidence:.2f})"
        case events.SpeakerMerge():
            text = f"{event.speaker} is the same person as {event.into}"
        case events.SpeakerUnmerge():
            text = f"{event.speaker} is not {event.into} after all"
        case events.SpeakerNamed():
            text = f"{event.speaker} is {event.name or 'no longer named'}"
        case events.Gap():
            text = f"no audio for {event.seconds:.1f} s"
        case events.MeetingEnd():
            text = "meeting ended"
            if event.totals:
                text += f" with {counted(len(event.totals), 'speaker')}: {', '.join(map(_share, event.totals))}"
        case _:
            return None
    return f"{minutes(event.start):>8}  {text}"
