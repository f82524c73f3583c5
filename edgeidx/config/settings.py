"""Every setting, with its default and its limits. docs/configuration.md says what each does."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

_PORT = r"([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
_ENDPOINT = rf"tcp://\S+:{_PORT}|ipc://.+"
Endpoint = Annotated[str, Meta(pattern=rf"^({_ENDPOINT})\Z", description="tcp://HOST:PORT or ipc://PATH")]
OptionalEndpoint = Annotated[
    str, Meta(pattern=rf"^({_ENDPOINT})?\Z", description="tcp://HOST:PORT, ipc://PATH or empty")
]
_KEY = r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}"
PublicKey = Annotated[str, Meta(pattern=rf"^{_KEY}\Z", description="a public key of 40 characters")]
OptionalKey = Annotated[str, Meta(pattern=rf"^({_KEY})?\Z", description="a public key of 40 characters, or empty")]
RoomKeys = Annotated[
    dict[Annotated[str, Meta(pattern=r"^[^/\x00-\x1f]{1,100}\Z")], PublicKey],
    Meta(description="a table of room names, each with a public key of 40 characters"),
]
Method = Literal["map", "mllr", "mllr-map", "eigenvoices", "rc-mes", "gmm"]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Audio(Section, frozen=True):
    device: str = ""
    channel: Annotated[int, Meta(ge=0, le=64)] = 0
    reference_channel: Annotated[int, Meta(ge=0, le=64)] = 0
    exclusive: bool = False
    buffer_seconds: Annotated[float, Meta(ge=1, le=60)] = 5.0


class Publish(Section, frozen=True):
    endpoint: Endpoint = "tcp://127.0.0.1:5556"
    room: Annotated[
        str, Meta(pattern=r"^[^/\x00-\x1f]{0,100}\Z", description="up to 100 characters, without a slash")
    ] = ""
    status_seconds: Annotated[float, Meta(ge=0.1, le=600)] = 2.0
    names: bool = True
    totals: bool = True
    connect: bool = False
    secret_key: str = ""
    allowed_keys: tuple[PublicKey, ...] = ()
    proxy_key: OptionalKey = ""
    unencrypted: bool = False


class Control(Section, frozen=True):
    endpoint: OptionalEndpoint = ""
    allowed_keys: tuple[PublicKey, ...] = ()


class Proxy(Section, frozen=True):
    room_keys: RoomKeys = {}


class Speech(Section, frozen=True):
    detector: Literal["network", "energy"] = "network"
    threshold: Annotated[float, Meta(ge=0.05, le=0.99)] = 0.96
    pause_seconds: Annotated[float, Meta(ge=0, le=2)] = 1.0
    energy_margin_db: Annotated[float, Meta(ge=1, le=40)] = 6.0


class Tracker(Section, frozen=True):
    method: Literal["delayed", "paper"] = "delayed"
    latency_seconds: Annotated[float, Meta(ge=0.5, le=5)] = 1.0
    max_speakers: Annotated[int, Meta(ge=1, le=64)] = 16
    same_voice: Annotated[float, Meta(ge=0.5, le=1)] = 0.81
    overlap: bool = True
    memory_segments: Annotated[int, Meta(ge=512, le=65536)] = 4096


class Meetings(Section, frozen=True):
    silence_minutes: Annotated[float, Meta(ge=0.1, le=1440)] = 10.0
    max_hours: Annotated[float, Meta(ge=0.01, le=168)] = 12.0
    log: bool = False
    log_directory: str = ""
    log_days: Annotated[float, Meta(ge=0.01, le=3650)] = 30.0


class Voices(Section, frozen=True):
    directory: str = ""
    threshold: Annotated[float, Meta(ge=-10, le=10)] = 0.75
    gmm_weight: Annotated[float, Meta(ge=0, le=1)] = 0.3
    adaptation: Method = "map"
    refinement: Literal["none", "mce", "improved-mce"] = "improved-mce"
    rivals: Annotated[int, Meta(ge=1, le=1000)] = 5


class Paper(Section, frozen=True):
    window_seconds: Annotated[float, Meta(ge=0.5, le=5)] = 2.0
    fine_step_seconds: Annotated[float, Meta(ge=0.05, le=1)] = 0.2
    em_iterations: Annotated[int, Meta(ge=0, le=50)] = 1
    correlation: Annotated[float, Meta(ge=0, le=1)] = 0.0
    change_threshold: Annotated[float, Meta(ge=-5, le=0.7)] = -0.1
    cluster_threshold: Annotated[float, Meta(ge=-5, le=0.7)] = 0.3
    identify_threshold: Annotated[float, Meta(ge=-10, le=10)] = 1.8
    new_speaker_seconds: Annotated[float, Meta(ge=1, le=30)] = 10.0
    adaptation: Literal["map", "mllr", "mllr-map", "eigenvoices", "rc-mes"] = "rc-mes"


class Adaptation(Section, frozen=True):
    class_seconds: Annotated[float, Meta(ge=0, le=60)] = 0.5
    prior_weight: Annotated[float, Meta(ge=0, le=100)] = 1.0


class ModelFile(Section, frozen=True):
    size: Literal["auto", "small", "large"] = "auto"
    directory: str = ""
    path: str = ""


class Features(Section, frozen=True):
    """The front end. These belong to a model, as its weights mean nothing under any others."""

    window_ms: Annotated[int, Meta(ge=15, le=32)] = 30
    pre_emphasis: Annotated[float, Meta(ge=0, le=1)] = 0.97
    mel_bands: Literal[32, 48, 64, 80] = 80
    cepstra: Annotated[int, Meta(ge=8, le=31)] = 31
    energy: bool = False
    deltas: bool = False

    @property
    def size(self) -> int:
        return (self.cepstra + self.energy) * (1 + self.deltas)


class Training(Features, frozen=True):
    aligned_clips: Annotated[int, Meta(ge=1)] = 400
    phone_gaussians: Annotated[int, Meta(ge=1, le=32)] = 6
    sessions: Annotated[int, Meta(ge=16)] = 6000
    eigenvoices: Annotated[tuple[Annotated[int, Meta(ge=1, le=200)], ...], Meta(min_length=1, max_length=6)] = (
        40,
        32,
        24,
        20,
    )
    voice_steps: Annotated[int, Meta(ge=4)] = 7000
    recognition_steps: Annotated[int, Meta(ge=4)] = 4000
    activity_steps: Annotated[int, Meta(ge=4)] = 16000


class Config(Section, frozen=True, dict=True):
    audio: Audio = Audio()
    publish: Publish = Publish()
    control: Control = Control()
    proxy: Proxy = Proxy()
    speech: Speech = Speech()
    tracker: Tracker = Tracker()
    meetings: Meetings = Meetings()
    voices: Voices = Voices()
    paper: Paper = Paper()
    adaptation: Adaptation = Adaptation()
    model: ModelFile = ModelFile()
    train: Training = Training()

    @property
    def file(self) -> Path | None:
        """Where `load_config` read it, which says whose config it is. This is no setting, and a copy has none."""
        return vars(self).get("file")
