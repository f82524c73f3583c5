"""Which file holds each recording's labels, and which its scored spans. Where there is a choice, the user makes it."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from edgeidx.audio.recording import USUAL_SUFFIXES, recordings_among
from edgeidx.errors import LabelError
from edgeidx.formats.labels import recording_id, recordings_named_in

LABEL_SUFFIXES = (".rttm", ".labels.txt", ".txt")
UEM_SUFFIXES = (".uem",)


class Pairing(NamedTuple):
    recording: Path
    labels: Path
    uem: Path | None


def _ending_in(suffixes: tuple[str, ...], paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.name.lower().endswith(suffixes)]


def _stem(path: Path) -> str:
    """Of a file of labels or spans, as a recording's id."""
    return recording_id(path.stem).removesuffix(".labels")


def _named_after(stem: str, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in _ending_in(suffixes, sorted(folder.iterdir())) if _stem(path) == stem]


def _the_one(recording: Path, candidates: list[Path], advice: str) -> Path | None:
    distinct = list({path.resolve(): path for path in candidates}.values())
    if len(distinct) > 1:
        raise LabelError(f"{recording}: there is a choice between {' and '.join(map(str, distinct))}; {advice}")
    return distinct[0] if distinct else None


class _Matcher:
    def __init__(self, recordings: list[Path]) -> None:
        self._recordings = recordings
        self._ids_in = cache(recordings_named_in)

    def _holds(self, path: Path, recording: Path) -> bool:
        return path.suffix.lower() != ".txt" and recording_id(recording.stem) in self._ids_in(path)

    def _check_owner(self, path: Path, recording: Path) -> None:
        """A file is this recording's by the id in it, or else by its name, or else for want of any other's."""
        if self._holds(path, recording):
            return
        own = recording_id(recording.stem)
        neighbours = _ending_in(tuple(USUAL_SUFFIXES), [*recording.parent.iterdir(), *path.parent.iterdir()])
        others = {recording_id(each.stem) for each in (*self._recordings, *neighbours)} - {own}
        ids = self._ids_in(path)
        strangers = ids & others if _stem(path) == own else ids or {_stem(path)} & others
        if strangers:
            raise LabelError(f"{path}: is for the recording {min(strangers)!r}, and not for {recording}")

    def among(self, named: list[Path], recording: Path) -> list[Path]:
        """Those of the files that the user named which are meant for this recording."""
        if len(self._recordings) == len(named) == 1:
            return named
        meant = [path for path in named if _stem(path) == recording_id(recording.stem) or self._holds(path, recording)]
        namesakes = [each for each in self._recordings if each.stem == recording.stem]
        return meant if len(namesakes) == 1 else [path for path in meant if path.parent == recording.parent]

    def labels(self, recording: Path, named: list[Path], folder: Path | None) -> Path:
        candidates = self.among(named, recording)
        if folder and not candidates:
            candidates = _named_after(recording_id(recording.stem), folder, LABEL_SUFFIXES)
        path = _the_one(recording, candidates, "name the one to use, and not the other")
        if path is None and folder is None:
            raise LabelError(f"{recording}: no labels; {named[0]} is not named after it, and has no line for it")
        if path is None:
            places = ", ".join(f"{folder}/{recording.stem}{suffix}" for suffix in LABEL_SUFFIXES)
            raise LabelError(f"{recording}: no labels; looked for {places}")
        self._check_owner(path, recording)
        return path

    def uem(self, recording: Path, named: list[Path], labels: Path) -> Path | None:
        candidates = self.among(named, recording)
        if not candidates:
            stem = recording_id(recording.stem)
            candidates = _named_after(stem, recording.parent, UEM_SUFFIXES)
            candidates += _named_after(stem, labels.parent, UEM_SUFFIXES)
            for shared in _named_after(_stem(labels), labels.parent, UEM_SUFFIXES):
                if len(self._recordings) == 1 or self._holds(shared, recording):
                    candidates.append(shared)
        path = _the_one(recording, candidates, "name the one to use")
        if path:
            self._check_owner(path, recording)
        return path


def _refuse_leftovers(pairings: list[Pairing], named: list[Path]) -> None:
    used = {path.resolve() for each in pairings for path in (each.labels, each.uem) if path}
    for path in named:
        if path.resolve() not in used:
            raise LabelError(f"{path}: belongs to none of the recordings; name it after its own, or leave it out")
    first_with: dict[tuple[Path, str], Path] = {}
    for recording, labels, _ in pairings:
        first = first_with.setdefault((labels.resolve(), recording_id(recording.stem)), recording)
        if first != recording:
            raise LabelError(f"{labels}: would be the labels of both {first} and {recording}")


def pair_up(files: list[Path], labels: Path | None) -> list[Pairing]:
    """`files` are recordings, folders of them, labels and UEMs. `labels` is a file or folder to use instead."""
    for path in filter(None, [*files, labels]):
        path.stat()  # a missing file is reported as that
    named = _ending_in(LABEL_SUFFIXES, files)
    uems = _ending_in(UEM_SUFFIXES, files)
    recordings = recordings_among(path for path in files if path not in named + uems)
    if not recordings:
        raise LabelError("only labels were given; name the recordings too")
    if labels:
        named = [] if labels.is_dir() else [labels]
    matcher = _Matcher(recordings)
    pairings = []
    for recording in recordings:
        folder = labels or recording.parent
        path = matcher.labels(recording, named, folder if folder.is_dir() else None)
        pairings.append(Pairing(recording, path, matcher.uem(recording, uems, path)))
    _refuse_leftovers(pairings, named + uems)
    return pairings
