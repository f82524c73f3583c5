"""The events that edgeidx publishes. docs/protocol.md describes them for subscribers in any language.

`Indexer` fills in what the audio tells. The daemon adds the rest of `Event`'s own fields.
"""

import os
import re
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

PROTOCOL_VERSION = 1
# The speaker of turns that came out of the room's loudspeaker.
REMOTE = "remote"

Reason = Literal["silence", "length", "command", "stopped"]
State = Literal["listening", "no signal", "no device", "paused"]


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
    """A turn in a revision, a snapshot or an index."""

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
    label: str | None = None


class MeetingEnd(Event, kw_only=True, tag="meeting.end"):
    """The meeting is over, and its anonymous voices are forgotten. `start` is its length."""

    reason: Reason
    totals: list[Total]
    label: str | None = None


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


class RemoteStart(Event, kw_only=True, tag="remote.start"):
    """Someone is talking through the room's loudspeaker."""

    decided: float


class RemoteEnd(Event, kw_only=True, tag="remote.end"):
    """From `start`, nobody is talking through the loudspeaker."""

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
    """`speaker` and `into` are one person. `speaker` is not used again, unless that is taken back."""

    speaker: str
    into: str


class SpeakerUnmerge(Event, kw_only=True, tag="speaker.unmerge"):
    """A merge is taken back: `speaker` is an id again, with no name. Revisions then give them their turns."""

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

    state: State
    level_db: float
    dropped_seconds: float
    speaker: str | None
    totals: list[Total]
    clipping: float = 0.0
    lag_seconds: float = 0.0
    recording: bool = False
    remote: bool = False
    label: str | None = None
    problem: str | None = None
    model: str = "small"


class Snapshot(Event, kw_only=True, tag="snapshot"):
    """The meeting so far, for a subscriber who is catching up. Its turns are spread over the parts."""

    label: str | None
    speaker: str | None
    talking: list[str]
    remote: bool
    names: dict[str, str]
    merged: dict[str, str]
    turns: list[Span]
    replayable: int = 0  # the events after this `seq` can still be asked for
    part: int = 1
    parts: int = 1


class Replay(Event, kw_only=True, tag="replay"):
    """Again, every event whose `seq` is above `after` and at most `through`, but for snapshots and replays."""

    after: int
    through: int
    events: list[msgspec.Raw]


AnyEvent = (
    MeetingStart | MeetingEnd | SpeakerChange | SpeakerActive | SpeechStart | SpeechEnd | RemoteStart | RemoteEnd
    | Turn | TurnRevise | SpeakerMerge | SpeakerUnmerge | SpeakerNamed | Gap | Status | Snapshot | Replay
)  # fmt: skip


class Unknown(Event, kw_only=True):
    """Stands for an event of a later release, which still takes up a `seq`."""


KINDS = [str(each.__struct_config__.tag) for each in AnyEvent.__args__]
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(AnyEvent)


def topic(kind: str, room: str) -> bytes:
    return f"{kind}/{room}/".encode()


def encode(event: Event) -> list[bytes]:
    """The two frames of a message."""
    return [topic(event.kind, event.room), msgspec.json.encode(event)]


def decode(body: bytes | msgspec.Raw) -> Event:
    """From a message's second frame. Raises ValueError if that is no event at all."""
    try:
        return _DECODER.decode(body)
    except msgspec.ValidationError:
        fields = msgspec.json.decode(body, type=dict)
        return msgspec.convert({name: fields.get(name) for name in ("room", "run", "seq")}, Unknown)


class Ask(NamedTuple):
    """A request to catch up, sent as a subscription. No room means every room, and no run means a snapshot."""

    room: str = ""
    run: str = ""
    after: int = 0

    def subscription(self) -> bytes:
        """Each is unique, as a proxy passes on only the first of two that are alike."""
        return f"ask/{self.room}/{self.run}/{self.after}/{os.urandom(6).hex()}".encode()

    @classmethod
    def parse(cls, subscription: bytes) -> "Ask | None":
        parts = re.match(r"ask/([^/]*)/([^/]*)/([0-9]{1,18})/", subscription.decode(errors="replace"))
        return cls(parts[1], parts[2], int(parts[3])) if parts else None
