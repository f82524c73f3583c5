"""Who spoke when, from an RTTM file or from Audacity's labels, and which times were labelled, from a UEM file."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, TypeVar

from edgeidx.errors import LabelError
from edgeidx.files import read_text

LARGEST_BYTES = 20_000_000
MOST_SPEAKERS = 100
# The kinds of line that NIST defines beside SPEAKER. None of them is a turn.
OTHER_RTTM_TYPES = re.compile(
    r"SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P|END-OF-SENTENCE"
)
_DECIMAL = re.compile(r"-?\d*[.,]\d+(e-?\d+)?")
_NUMBER = re.compile(r"-?\d*[.,]?\d+(e-?\d+)?")

Entry = TypeVar("Entry")


class Stretch(NamedTuple):
    start: float
    end: float
    speaker: str


def _folded(name: str) -> str:
    """Without what does not show, or does not matter."""
    return "".join(filter(str.isprintable, unicodedata.normalize("NFC", name).casefold()))


def recording_id(name: str) -> str:
    """The form in which a recording's stem and an id in a file are compared."""
    return _folded("_".join(name.split()))


def _seconds(text: str) -> float:
    """Audacity writes a decimal comma under some locales."""
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e7:
        raise ValueError(f"{text[:30]!r} is not a number of seconds")
    return seconds


def _is_comment(line: str) -> bool:
    return line.startswith((";", "#"))


def _is_given(field: str) -> bool:
    return field.upper() != "<NA>"


def _rttm_name(fields: list[str], has_confidences: bool) -> str:
    """From the eighth field on. A name may have spaces, and the confidence and look-ahead after it may be left out."""
    words = list(takewhile(_is_given, fields))
    optional = 2 - (len(fields) - len(words))
    # A whole number is the end of a name such as "Speaker 1", unless other lines have a confidence in that place.
    score = _NUMBER if has_confidences else _DECIMAL
    if optional == 2 and len(words) > 2 and all(map(_DECIMAL.fullmatch, words[-2:])):
        words.pop()
    if optional > 0 and len(words) > 1 and score.fullmatch(words[-1]):
        words.pop()
    if not words:
        raise ValueError("it names no speaker")
    return " ".join(words)


def _has_confidence(line: str) -> bool:
    fields = line.split()
    return fields[0].upper() == "SPEAKER" and any(map(_DECIMAL.fullmatch, fields[-2:]))


def _rttm_line(line: str, has_confidences: bool) -> tuple[str, Stretch] | None:
    fields = line.split()
    if _is_comment(line) or OTHER_RTTM_TYPES.fullmatch(fields[0].upper()):
        return None
    if fields[0].upper() != "SPEAKER":
        raise ValueError(f"it does not begin with SPEAKER, but with {fields[0][:30]!r}")
    if re.search(r"<NA>\s*SPEAKER\s+\S+\s.*\d\s+<NA>", line):
        raise ValueError("it holds two turns; put each on a line of its own")
    # The recording's id may have spaces too, so the times are found by the empty field that follows them.
    after_times = next((place for place in range(5, len(fields)) if not _is_given(fields[place])), 5)
    if not _NUMBER.fullmatch("".join(fields[after_times - 1 : after_times])) or after_times + 2 >= len(fields):
        after_times = 5
    if len(fields) < 8 or _NUMBER.fullmatch(fields[after_times]):
        raise ValueError("RTTM has the start, the length and the speaker in fields 4, 5 and 8")
    start, length = map(_seconds, fields[after_times - 2 : after_times])
    speaker = _rttm_name(fields[after_times + 2 :], has_confidences)
    return " ".join(fields[1 : after_times - 3]), Stretch(start, round(start + length, 3), speaker)


def _audacity_line(line: str) -> tuple[str, Stretch] | None:
    fields = re.split(r"\s*\t\s*" if line.count("\t") > 1 else r"\s+", line, maxsplit=2)
    if fields[0] == "\\":  # the frequencies of the label above
        return None
    start, end = map(_seconds, [*fields, ""][:2])
    if end < start:
        raise ValueError("it ends before it starts")
    if len(fields) < 3 and end > start:
        raise ValueError("the label is empty; it should name the speaker")
    return "", Stretch(start, end, " ".join("".join(fields[2:]).split()))


def _uem_line(line: str) -> tuple[str, tuple[float, float]] | None:
    if _is_comment(line):
        return None
    fields = line.split()
    if len(fields) < 4:
        raise ValueError("UEM has the recording, the channel, the start and the end")
    start, end = map(_seconds, fields[-2:])
    if end < start:
        raise ValueError("it ends before it starts")
    return " ".join(fields[:-3]), (start, end)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered from 1. A byte-order mark is where two files were joined, and quotes are a spreadsheet's."""
    for number, line in enumerate(text.replace('"', "").splitlines(), 1):
        yield from ((number, part.strip()) for part in line.split("\ufeff") if part.strip())


def _by_recording(path: Path, text: str, parse: Callable[[str], tuple[str, Entry] | None]) -> dict[str, list[Entry]]:
    recordings: dict[str, list[Entry]] = {}
    for number, line in _lines(text):
        try:
            parsed = parse(line)
        except ValueError as error:
            raise LabelError(f"{path}, line {number}: {error}") from None
        if parsed:
            recordings.setdefault(recording_id(parsed[0]), []).append(parsed[1])
    return recordings


def _labels_by_recording(path: Path) -> dict[str, list[Stretch]]:
    text = read_text(path, LARGEST_BYTES, LabelError)
    if path.suffix.lower() != ".rttm":
        return _by_recording(path, text, _audacity_line)
    has_confidences = any(_has_confidence(line) for _, line in _lines(text))
    return _by_recording(path, text, partial(_rttm_line, has_confidences=has_confidences))


def _uem_by_recording(path: Path) -> dict[str, list[tuple[float, float]]]:
    return _by_recording(path, read_text(path, LARGEST_BYTES, LabelError), _uem_line)


def _of_one(path: Path, recordings: dict[str, list[Entry]], recording: str) -> list[Entry]:
    key = recording_id(recording)
    if key in recordings:
        return recordings[key]
    if len(recordings) > 1:
        raise LabelError(f"{path}: labels several recordings, and none is called {recording!r}")
    return next(iter(recordings.values()), [])


def recordings_named_in(path: Path) -> set[str]:
    """Each as `recording_id` gives it. Audacity's labels name none."""
    read = _uem_by_recording if path.suffix.lower() == ".uem" else _labels_by_recording
    return set(read(path)) - {""}


def read_labels(path: Path, recording: str = "") -> list[Stretch]:
    """From an RTTM file that covers several recordings, only this `recording`. Case does not matter in a name."""
    spellings: dict[str, str] = {}
    stretches = [
        Stretch(start, end, spellings.setdefault(_folded(speaker), speaker))
        for start, end, speaker in _of_one(path, _labels_by_recording(path), recording)
        if end > start
    ]
    if len(spellings) > MOST_SPEAKERS:
        raise LabelError(f"{path}: has over {MOST_SPEAKERS} different labels; each should be just a speaker's name")
    return stretches


def read_uem(path: Path, recording: str = "") -> list[tuple[float, float]]:
    """The start and end in seconds of each span to be scored, in order and with no overlap. `recording` is as above."""
    spans: list[tuple[float, float]] = []
    for start, end in sorted(_of_one(path, _uem_by_recording(path), recording)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif end > start:
            spans.append((start, end))
    if not spans:
        raise LabelError(f"{path}: holds no span of time")
    return spans
