"""What FFmpeg does not tell of a file: that it is several files end to end, or that its header or its end is wrong."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

# How a file begins, by FFmpeg's name for its format. Each is long enough never to turn up in audio by chance.
_OPENINGS = {
    "mp3": rb"ID3[\x02-\x04]\x00.[\x00-\x7f]{4}[A-Z0-9\x00]{3}",
    "ogg": rb"OggS\x00\x02\x00{8}",
    "flac": rb"fLaC[\x00\x80]\x00\x00\x22",
    "wav": rb"RIFF.{4}WAVE",
    "mov": rb"ftyp(?<=\x00\x00\x00.ftyp)",
    "matroska": rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81",
}
_MP4_SIZE_BYTES = 4  # they come before `ftyp`
_LONGEST_OPENING = 32
_SEARCH_BYTES = 2**18
# Openings that are closer than this belong to one file: each stream in an Ogg has its own.
_SHORTEST_PART = 512
_LONGEST_OGG_PAGE = 65307
# Programs that write a WAV to a pipe declare about 2 or 4 GB, as they cannot know its length.
_UNKNOWN_WAV_BYTES = 0x7FFF0000


class Part(NamedTuple):
    """One whole file among those that were joined, from byte `start` up to byte `end`."""

    start: int
    end: int
    is_cut_off: bool = False
    outruns_header: bool = False  # a WAV whose recorder died before it wrote the final size


def _openings(file: BinaryIO, kind: str) -> Iterator[int]:
    pattern = re.compile(_OPENINGS[kind], re.DOTALL)
    lead = _MP4_SIZE_BYTES if kind == "mov" else 0
    offset = 0
    while content := file.read(_SEARCH_BYTES + _LONGEST_OPENING):
        yield from (offset + match.start() - lead for match in pattern.finditer(content))
        offset = file.seek(offset + _SEARCH_BYTES)


def _ogg_part(file: BinaryIO, start: int, end: int) -> Part:
    """Its last page must be whole, and flagged as the end of the stream."""
    tail = file.read(end - file.seek(max(start, end - _LONGEST_OGG_PAGE)))
    page = tail[tail.rfind(b"OggS\x00") :]
    if len(page) < 27:
        return Part(start, end, is_cut_off=True)
    segments = page[26]
    page_bytes = 27 + segments + sum(page[27 : 27 + segments])
    is_last = page[5] & 4
    return Part(start, end, is_cut_off=len(page) < page_bytes or not is_last)


def _is_metadata(following: bytes, room: int) -> bool:
    """Whether these bytes begin a tag, or a RIFF chunk that fits in `room` bytes."""
    following = following.removeprefix(b"\x00")  # the padding of a chunk of odd size
    if len(following) < 8 or following.startswith((b"ID3", b"TAG", b"APETAGEX")):
        return True
    return bool(re.match(rb"[\w ]{4}", following)) and int.from_bytes(following[4:8], "little") <= room


def _wav_part(file: BinaryIO, start: int, end: int) -> Part:
    """Its data chunk must end where the file does, or where metadata begins."""
    file.seek(start)
    if not file.read(12).startswith(b"RIFF"):
        return Part(start, end)
    while len(header := file.read(8)) == 8:
        size = int.from_bytes(header[4:], "little")
        if header.startswith(b"data"):
            room = end - file.seek(size, 1)
            if room < 0:
                return Part(start, end, is_cut_off=size < _UNKNOWN_WAV_BYTES)
            return Part(start, end, outruns_header=not _is_metadata(file.read(min(room, 9)), room))
        file.seek(size + size % 2, 1)
    return Part(start, end)


def parts_of(path: Path, kind: str) -> list[Part]:
    """Of a regular file, whose format FFmpeg calls `kind`."""
    size = path.stat().st_size
    if kind not in _OPENINGS:
        return [Part(0, size)]
    with path.open("rb") as file:
        openings = list(_openings(file, kind))
        if kind != "mp3":
            openings = openings[1:]  # the first may follow a tag; only an MP3 can begin without one
        starts = [0]
        for opening in openings:
            if opening >= starts[-1] + _SHORTEST_PART:
                starts.append(opening)
        spans = pairwise([*starts, size])
        if kind == "ogg":
            return [_ogg_part(file, *span) for span in spans]
        if kind == "wav":
            return [_wav_part(file, *span) for span in spans]
        return [Part(*span) for span in spans]
