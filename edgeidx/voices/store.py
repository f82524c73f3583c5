"""Enrolled voices on disk: a file each, holding a name and the recording, and nothing derived from them."""

import hashlib
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeidx.config.places import data_folder
from edgeidx.config.settings import Voices
from edgeidx.errors import VoiceError
from edgeidx.files import PARTIAL_SUFFIX, replacing, sync_folder
from edgeidx.limits import ENROLMENT_SECONDS
from edgeidx.names import clean_name
from edgeidx.timing import SAMPLE_RATE

FORMAT_VERSION = 1
SUFFIX = ".voice"


@dataclass(frozen=True)
class Voice:
    name: str
    pcm: np.ndarray  # int16, 16 kHz, mono

    @property
    def seconds(self) -> float:
        return len(self.pcm) / SAMPLE_RATE


def write_voice(voice: Voice, path: Path) -> None:
    with replacing(path) as file:
        np.savez(file, version=FORMAT_VERSION, name=voice.name, pcm=voice.pcm)


def read_voice(path: Path) -> Voice:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            size = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            if size > 2 * SAMPLE_RATE * (ENROLMENT_SECONDS + 5):
                raise VoiceError(f"{path}: holds more than the {ENROLMENT_SECONDS} s that a voice may have")
            if stored["version"] != FORMAT_VERSION:
                raise VoiceError(f"{path}: voice format {stored['version']} needs a later edgeidx")
            return Voice(clean_name(str(stored["name"])), stored["pcm"].astype(np.int16, casting="equiv").ravel())
    except OSError as error:
        raise VoiceError(f"{path}: {error.strerror}") from None
    except VoiceError:
        raise
    except Exception as error:  # zipfile and NumPy raise a dozen types between them, depending on the byte
        raise VoiceError(f"{path}: damaged, or not an edgeidx voice ({error})") from None


class VoiceStore:
    """Names that differ only in case are one name. No part of a name is in a file's name."""

    def __init__(self, settings: Voices) -> None:
        self.directory = Path(settings.directory or data_folder() / "voices")

    @property
    def cache_path(self) -> Path:
        """Holds what has been worked out from many voices. It can always be made again."""
        return self.directory / "gallery.cache"

    def path(self, name: str) -> Path:
        return self.directory / (hashlib.sha256(name.casefold().encode()).hexdigest()[:20] + SUFFIX)

    def files(self) -> list[Path]:
        return (
            sorted(path for path in self.directory.iterdir() if path.suffix == SUFFIX)
            if self.directory.exists()
            else []
        )

    def existing(self, name: str) -> Path:
        if not self.path(name).exists():
            raise VoiceError(f"nobody named {name!r} is enrolled in {self.directory}")
        return self.path(name)

    def check_free(self, name: str) -> None:
        if self.path(name).exists():
            raise VoiceError(f"{name!r} is already enrolled; add --replace to replace that voice")

    def hand_over(self, path: Path) -> None:
        """What root writes into a service's folder goes to the service's user."""
        if os.geteuid() == 0:
            owner = path.parent.stat()
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    def save(self, voice: Voice) -> None:
        for folder in reversed([each for each in (self.directory, *self.directory.parents) if not each.exists()]):
            folder.mkdir(0o700, exist_ok=True)
            self.hand_over(folder)
        write_voice(voice, self.path(voice.name))
        self.hand_over(self.path(voice.name))
        self.cache_path.unlink(missing_ok=True)

    def forget(self, name: str) -> None:
        """Half-written files go too, as a crash may have left a copy of this voice in one."""
        self.existing(name).unlink()
        for leftover in (self.cache_path, *self.directory.glob(f".*{PARTIAL_SUFFIX}")):
            leftover.unlink(missing_ok=True)
        sync_folder(self.directory)
