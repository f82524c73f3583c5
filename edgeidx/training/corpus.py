"""The training audio that a manifest lists, decoded once into a work folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import Progress

from edgeidx.audio.recording import Recording
from edgeidx.errors import AudioError
from edgeidx.files import replacing
from edgeidx.formats.manifest import USES, Row
from edgeidx.timing import FRAME_SAMPLES
from edgeidx.training.labels import SpeechLabeller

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


def _decode(path: Path) -> np.ndarray:
    recording = Recording(path)
    mono = np.nan_to_num(np.concatenate([block.samples for block in recording.blocks(60.0)]), posinf=0, neginf=0)
    if recording.damage:
        raise AudioError(recording.damage)
    mono = np.pad(mono, (0, FRAME_SAMPLES - len(mono) % FRAME_SAMPLES))
    return mono / max(np.abs(mono).max(), 1e-9)


def _fingerprint(rows: list[Row]) -> str:
    """Of the files' contents, since a name can come to mean other audio."""
    digest = hashlib.sha256()
    for row in rows:
        with row.path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _unpack(rows: list[Row], stem: Path, progress: Progress) -> None:
    """The .npz is written last, and says that the .pcm is whole."""
    stem.with_suffix(".npz").unlink(missing_ok=True)
    label = SpeechLabeller()
    flags = []
    with stem.with_suffix(".pcm").open("wb") as pcm:
        for row in progress.track(rows, description="Decoding and labelling"):
            audio = _decode(row.path)
            pcm.write(np.rint(audio * FULL_SCALE).astype(np.int16).tobytes())
            flags.append(label(audio) if row.use == "train" else np.zeros(len(audio) // FRAME_SAMPLES, bool))
    with replacing(stem.with_suffix(".npz"), 0o666) as file:
        np.savez(file, speech=np.concatenate(flags), frames=[len(each) for each in flags])


def load_corpus(rows: list[Row], work: Path, progress: Progress) -> Corpus:
    """Clips with under 0.3 s of speech are dropped."""
    clips: dict[str, list[Clip]] = {use: [] for use in USES}
    for use in USES:
        chosen = [row for row in rows if row.use == use]
        stem = work / f"{use}-{_fingerprint(chosen)}"
        if not (stem.with_suffix(".npz").exists() and stem.with_suffix(".pcm").exists()):
            _unpack(chosen, stem, progress)
        pcm = np.asarray(np.memmap(stem.with_suffix(".pcm"), np.int16, "r"))
        with np.load(stem.with_suffix(".npz")) as stored:
            speech = stored["speech"]
            ends = np.cumsum(stored["frames"])[:-1]
        for row, samples, flags in zip(
            chosen, np.split(pcm, ends * FRAME_SAMPLES), np.split(speech, ends), strict=True
        ):
            if use != "train" or flags.sum() >= 30:
                clips[use].append(Clip(samples, flags, row.speaker, row.text))
    return Corpus(clips["train"], clips["noise"], clips["room"])
