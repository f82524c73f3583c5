"""The events that edgeidx publishes. docs/protocol.md describes them for subscribers in any language.

`Indexer` fills in what the audio tells. The daemon adds the rest of `Event`'s own fields.
"""

from typing import Literal

import msgspec
from msgspec import Struct

PROTOCOL_VERSION = 1


class Event(Struct, kw_only=True, tag_field="type"):
    version: int = PROTOCOL_VERSION
    room: str = ""
    source: str = ""
    run: str = ""
    seq: int = 0
    meeting: str | None = None
    time: str = ""
    start: float = 0.0

    @property
    def kind(self) -> str:
        """The event's `type` on the wire."""
        return str(self.__struct_config__.tag)


class Total(Struct):
    """One speaker's share of the revised index."""

    speaker: str
    name: str | None
    seconds: float
    turns: int


class Span(Struct):
    """A turn that a revision puts in the place of others."""

    id: int
    speaker: str
    name: str | None
    start: float
    end: float
    time: str = ""
    end_time: str = ""


class MeetingStart(Event, kw_only=True, tag="meeting.start"):
    """A meeting has begun, `offset` seconds into the input."""

    offset: float


class MeetingEnd(Event, kw_only=True, tag="meeting.end"):
    """The meeting is over, and its anonymous voices are forgotten. `start` is its length."""

    reason: Literal["silence", "length", "stopped"]
    totals: list[Total]


class SpeakerChange(Event, kw_only=True, tag="speaker.change"):
    """The floor has moved. `confidence` is the chance that `speaker` is the right person."""

    decided: float
    speaker: str
    name: str | None
    previous: str | None
    confidence: float


class SpeakerActive(Event, kw_only=True, tag="speaker.active"):
    """From `start`, these people are talking: nobody, one, or two with the floor's holder first."""

    decided: float
    speakers: list[str]


class SpeechStart(Event, kw_only=True, tag="speech.start"):
    """Someone is talking."""

    decided: float


class SpeechEnd(Event, kw_only=True, tag="speech.end"):
    """From `start`, nobody is talking."""

    decided: float


class Turn(Event, kw_only=True, tag="turn"):
    """A finished turn. Someone who talks over another has a turn of their own."""

    id: int
    speaker: str
    name: str | None
    end: float
    end_time: str = ""


class TurnRevise(Event, kw_only=True, tag="turn.revise"):
    """Drop the turns whose ids are in `replaces`, and add `turns`."""

    replaces: list[int]
    turns: list[Span]


class SpeakerMerge(Event, kw_only=True, tag="speaker.merge"):
    """`speaker` and `into` are one person. `speaker` is not used again."""

    speaker: str
    into: str


class SpeakerNamed(Event, kw_only=True, tag="speaker.named"):
    """A speaker has been given a name, or has lost it if `name` is null."""

    speaker: str
    name: str | None


class Gap(Event, kw_only=True, tag="gap"):
    """No audio was heard for `seconds` from `start`."""

    seconds: float


class Status(Event, kw_only=True, tag="status"):
    """A heartbeat: health, who has the floor, and the totals so far."""

    state: Literal["listening", "no signal"]
    level_db: float
    dropped_seconds: float
    speaker: str | None
    totals: list[Total]


AnyEvent = (
    MeetingStart | MeetingEnd | SpeakerChange | SpeakerActive | SpeechStart | SpeechEnd
    | Turn | TurnRevise | SpeakerMerge | SpeakerNamed | Gap | Status
)  # fmt: skip

_KNOWN = {str(each.__struct_config__.tag).encode() for each in AnyEvent.__args__}
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(AnyEvent)


def encode(event: Event) -> list[bytes]:
    """The two frames of a message."""
    return [f"{event.kind}/{event.room}/".encode(), msgspec.json.encode(event)]


def decode(frames: list[bytes]) -> Event | None:
    """None for a type that this release does not know."""
    return _DECODER.decode(frames[1]) if frames[0].partition(b"/")[0] in _KNOWN else None
