"""The training audio that a manifest lists, decoded once into a work folder."""

import csv
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from rich.progress import Progress

from edgeidx.errors import AudioError, EdgeidxError
from edgeidx.timing import FRAME_SAMPLES, SAMPLE_RATE
from edgeidx.training.labels import SpeechLabeller

USES = ("train", "noise", "room")
FULL_SCALE = 32767


@dataclass(frozen=True)
class Clip:
    """One file. `pcm` is whole frames of int16 at full scale; `speech` has a flag for each frame."""

    pcm: np.ndarray
    speech: np.ndarray
    speaker: str
    text: str

    def audio(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        return self.pcm[start:stop] * np.float32(1 / FULL_SCALE)


@dataclass(frozen=True)
class Corpus:
    speech: list[Clip]
    noises: list[Clip]
    rooms: list[Clip]

    def by_speaker(self) -> list[list[Clip]]:
        """The clips of each named speaker."""
        groups: dict[str, list[Clip]] = {}
        for clip in self.speech:
            if clip.speaker:
                groups.setdefault(clip.speaker, []).append(clip)
        return list(groups.values())


def read_manifest(path: Path) -> list[dict[str, str]]:
    """The rows whose `use` is one of ours. Any other use, such as `evaluate`, is left alone."""
    with path.open(encoding="utf-8-sig", newline="") as table:
        reader = csv.DictReader(table, delimiter="\t", restval="")
        missing = {"path", "speaker"} - set(reader.fieldnames or ())
        if missing:
            raise EdgeidxError(f"{path}: the tab-separated header lacks {' and '.join(sorted(missing))}")
        rows = [{"use": "train", "text": ""} | row for row in reader if row["path"]]
    return [row for row in rows if row["use"] in USES]


def _decode(path: Path) -> np.ndarray:
    try:
        audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise AudioError(str(error)) from error
    mono = soxr.resample(audio.mean(axis=1), rate, SAMPLE_RATE)
    mono = np.pad(mono, (0, FRAME_SAMPLES - len(mono) % FRAME_SAMPLES))
    return mono / max(np.abs(mono).max(), 1e-9)


def _unpack(rows: list[dict[str, str]], folder: Path, stem: Path, progress: Progress) -> None:
    label = SpeechLabeller()
    flags = []
    with stem.with_suffix(".pcm").open("wb") as pcm:
        for row in progress.track(rows, description="Decoding and labelling"):
            audio = _decode(folder / row["path"])
            pcm.write(np.rint(audio * FULL_SCALE).astype(np.int16).tobytes())
            flags.append(label(audio) if row["use"] == "train" else np.zeros(len(audio) // FRAME_SAMPLES, bool))
    np.savez(stem.with_suffix(".npz"), speech=np.concatenate(flags), frames=[len(each) for each in flags])


def load_corpus(manifest: Path, work: Path, progress: Progress) -> Corpus:
    """Paths are relative to the manifest. Clips with under 0.3 s of speech are dropped."""
    rows = read_manifest(manifest)
    clips: dict[str, list[Clip]] = {use: [] for use in USES}
    for use in USES:
        chosen = [row for row in rows if row["use"] == use]
        if not chosen:
            raise EdgeidxError(f"{manifest}: no row has the use '{use}'")
        digest = hashlib.sha256("\n".join(row["path"] for row in chosen).encode()).hexdigest()
        stem = work / f"{use}-{digest[:12]}"
        if not stem.with_suffix(".npz").exists():
            _unpack(chosen, manifest.parent, stem, progress)
        pcm = np.asarray(np.memmap(stem.with_suffix(".pcm"), np.int16, "r"))
        with np.load(stem.with_suffix(".npz")) as stored:
            speech, ends = stored["speech"], np.cumsum(stored["frames"])[:-1]
        for row, samples, flags in zip(
            chosen, np.split(pcm, ends * FRAME_SAMPLES), np.split(speech, ends), strict=True
        ):
            if use != "train" or flags.sum() >= 30:
                clips[use].append(Clip(samples, flags, row["speaker"], row["text"]))
    return Corpus(clips["train"], clips["noise"], clips["room"])
