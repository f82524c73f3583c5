"""A meeting's index as a whole: what the log keeps, `ctl index` prints and `index --format json` writes."""

from pathlib import Path

import msgspec

from edgeidx.errors import LabelError
from edgeidx.events import Span, Total
from edgeidx.files import read_text

FORMAT_VERSION = 1
LARGEST_BYTES = 50_000_000


class MeetingIndex(msgspec.Struct, kw_only=True):
    version: int = FORMAT_VERSION
    room: str = ""
    meeting: str | None = None
    label: str | None = None
    time: str = ""
    model: str = "small"
    seconds: float
    totals: list[Total]
    turns: list[Span]

    def as_json(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"


class _Versioned(msgspec.Struct):
    version: int


def read_index(path: Path) -> MeetingIndex:
    text = read_text(path, LARGEST_BYTES, LabelError)
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) != FORMAT_VERSION:
            raise LabelError(f"{path}: index format {version} needs a later edgeidx")
        index = msgspec.json.decode(text, type=MeetingIndex)
    except (msgspec.DecodeError, RecursionError) as error:
        raise LabelError(f"{path}: damaged, or not an edgeidx index ({error})") from None
    if not all(0 <= turn.start <= turn.end < 1e9 for turn in index.turns) or not 0 <= index.seconds < 1e9:
        raise LabelError(f"{path}: holds a time that cannot be")
    return index
