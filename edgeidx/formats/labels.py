"""Who spoke when, from an RTTM file or from Audacity's labels."""

import math
import unicodedata
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from edgeidx.errors import LabelError
from edgeidx.files import read_text

LARGEST_BYTES = 20_000_000
MOST_SPEAKERS = 100


class Stretch(NamedTuple):
    start: float
    end: float
    speaker: str


def _seconds(text: str) -> float:
    """Audacity writes a decimal comma under some locales."""
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e7:
        raise ValueError(f"{text[:30]!r} is not a number of seconds")
    return seconds


def _rttm_line(line: str) -> tuple[str, Stretch] | None:
    fields = line.split()
    if fields[0].upper() != "SPEAKER":
        if fields[0].startswith((";", "#")) or fields[0].replace("-", "").replace("_", "").replace("/", "").isupper():
            return None  # a comment, or another of RTTM's kinds of line
        raise ValueError("it does not begin with SPEAKER")
    if len(fields) < 8:
        raise ValueError("RTTM has the start, the length and the speaker in fields 4, 5 and 8")
    start = _seconds(fields[3])
    # A name that was typed with spaces runs on to the last two fields.
    name = " ".join([fields[7], *takewhile("<NA>".__ne__, fields[8:-2])])
    return fields[1], Stretch(start, round(start + _seconds(fields[4]), 3), name)


def _audacity_line(line: str) -> tuple[str, Stretch] | None:
    fields = line.replace('"', "").split(maxsplit=2)  # a spreadsheet adds quotes
    if fields[0] == "\\":  # the frequencies of the label above
        return None
    start, end = map(_seconds, [*fields, ""][:2])
    if end < start:
        raise ValueError("it ends before it starts")
    if len(fields) < 3 and end > start:
        raise ValueError("the label is empty; it should name the speaker")
    return "", Stretch(start, end, " ".join("".join(fields[2:]).split()))


def read_labels(path: Path, recording: str = "") -> list[Stretch]:
    """From an RTTM file that covers several recordings, only this `recording`. Case does not matter in a name."""
    parse = _rttm_line if path.suffix.lower() == ".rttm" else _audacity_line
    recordings: dict[str, list[Stretch]] = {}
    spellings: dict[str, str] = {}
    for number, line in enumerate(read_text(path, LARGEST_BYTES, LabelError).splitlines(), 1):
        try:
            parsed = parse(line) if line.strip() else None
        except ValueError as error:
            raise LabelError(f"{path}, line {number}: {error}") from None
        if parsed and (stretch := parsed[1]).end > stretch.start:
            speaker = spellings.setdefault(unicodedata.normalize("NFC", stretch.speaker).casefold(), stretch.speaker)
            recordings.setdefault(parsed[0], []).append(stretch._replace(speaker=speaker))
    key = "_".join(recording.split())
    if len(recordings) > 1 and key not in recordings:
        raise LabelError(f"{path}: labels several recordings, and none is called {key!r}")
    stretches = recordings.get(key) or next(iter(recordings.values()), [])
    if len({stretch.speaker for stretch in stretches}) > MOST_SPEAKERS:
        raise LabelError(f"{path}: has over {MOST_SPEAKERS} different labels; each should be just a speaker's name")
    return stretches
