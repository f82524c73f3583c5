"""One plain line for each event that a person would want to see."""

from edgeidx import events
from edgeidx.events import Event, Total


def minutes(seconds: float) -> str:
    whole, tenths = divmod(round(seconds * 10), 600)
    return f"{whole}:{tenths / 10:04.1f}"


def _who(speaker: str, name: str | None) -> str:
    return f"{name} ({speaker})" if name else speaker


def _share(total: Total) -> str:
    return f"{_who(total.speaker, total.name)} {total.seconds:.0f} s in {total.turns} turn{'s' * (total.turns != 1)}"


def describe(event: Event) -> str | None:
    match event:
        case events.MeetingStart():
            text = f"meeting {event.meeting} began in {event.room}"
        case events.SpeakerChange():
            text = f"{_who(event.speaker, event.name)} has the floor (confidence {event.confidence:.2f})"
        case events.SpeakerMerge():
            text = f"{event.speaker} is the same person as {event.into}"
        case events.SpeakerNamed():
            text = f"{event.speaker} is {event.name or 'no longer named'}"
        case events.Gap():
            text = f"no audio for {event.seconds:.1f} s"
        case events.MeetingEnd():
            count = len(event.totals)
            text = f"meeting ended with {count} speaker{'s' * (count != 1)}{':' * bool(count)} " + ", ".join(
                map(_share, event.totals)
            )
        case _:
            return None
    return f"{minutes(event.start):>8}  {text}"
