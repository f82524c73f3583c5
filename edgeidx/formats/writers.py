"""An index as a file. Each writer takes the recording's name and the index."""

import csv
import html
import io
import re
from collections.abc import Callable

from msgspec.structs import replace

from edgeidx.events import Span
from edgeidx.formats.index import MeetingIndex


def _who(turn: Span) -> str:
    return turn.name or turn.speaker


def _one_word(text: str) -> str:
    return re.sub(r"\s+", "_", text)


def _rttm(recording: str, index: MeetingIndex) -> str:
    """RTTM splits its fields at spaces, so those in a name become underscores."""
    return "".join(
        f"SPEAKER {_one_word(recording)} 1 {turn.start:.3f} {turn.end - turn.start:.3f}"
        f" <NA> <NA> {_one_word(_who(turn))} <NA> <NA>\n"
        for turn in index.turns
    )


def _json(_recording: str, index: MeetingIndex) -> str:
    # A label that came from a file's name may not be UTF-8.
    return replace(index, label=index.label and index.label.encode(errors="replace").decode()).as_json().decode()


def _cell(text: str) -> str:
    """A spreadsheet would run this as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _csv(_recording: str, index: MeetingIndex) -> str:
    table = csv.writer(out := io.StringIO())
    table.writerow(["start", "end", "speaker", "name", "time", "end_time"])
    for turn in index.turns:
        times = f"{turn.start:.3f}", f"{turn.end:.3f}"
        table.writerow([*times, turn.speaker, _cell(turn.name or ""), turn.time, turn.end_time])
    return out.getvalue()


def _cue_time(seconds: float) -> str:
    minutes, thousandths = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{thousandths / 1000:06.3f}"


def _vtt(_recording: str, index: MeetingIndex) -> str:
    cues = ((_cue_time(turn.start), _cue_time(turn.end), html.escape(_who(turn), False)) for turn in index.turns)
    return "WEBVTT\n" + "".join(f"\n{start} --> {end}\n<v {who}>{who}\n" for start, end, who in cues)


def _audacity(_recording: str, index: MeetingIndex) -> str:
    return "".join(f"{turn.start:.6f}\t{turn.end:.6f}\t{_who(turn)}\n" for turn in index.turns)


WRITERS: dict[str, Callable[[str, MeetingIndex], str]] = {
    "rttm": _rttm,
    "json": _json,
    "csv": _csv,
    "vtt": _vtt,
    "audacity": _audacity,
}
