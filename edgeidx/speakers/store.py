"""Enrolled voices on disk: a file each, holding a name and the recording, and nothing derived from them."""

import hashlib
import os
import re
import unicodedata
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeidx.errors import VoiceError
from edgeidx.files import PARTIAL_SUFFIX, replacing
from edgeidx.settings import Voices
from edgeidx.timing import SAMPLE_RATE

FORMAT_VERSION = 1
SUFFIX = ".voice"
LONGEST_SECONDS, LONGEST_NAME = 300, 100
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Voice:
    name: str
    pcm: np.ndarray  # int16, 16 kHz, mono

    @property
    def seconds(self) -> float:
        return len(self.pcm) / SAMPLE_RATE


def clean_name(typed: str) -> str:
    """The same name however it was typed: composed accents, and single spaces."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise VoiceError(f"{typed[:200]!r} cannot be a name: use 1 to {LONGEST_NAME} printable characters")
    if re.fullmatch(rf"S\d+|{UNKNOWN}", name, re.IGNORECASE):
        raise VoiceError(f"{name!r} cannot be a name: that is how a speaker without one is shown")
    return name


def write_voice(voice: Voice, path: Path) -> None:
    with replacing(path) as file:
        np.savez(file, version=FORMAT_VERSION, name=voice.name, pcm=voice.pcm)


def read_voice(path: Path) -> Voice:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > 2 * SAMPLE_RATE * (
                LONGEST_SECONDS + 5
            ):
                raise VoiceError(f"{path}: holds more than the {LONGEST_SECONDS} s that a voice may have")
            if stored["version"] != FORMAT_VERSION:
                raise VoiceError(f"{path}: voice format {stored['version']} needs a later edgeidx")
            return Voice(clean_name(str(stored["name"])), stored["pcm"].astype(np.int16, casting="equiv").ravel())
    except OSError as error:
        raise VoiceError(f"{path}: {error.strerror}") from None
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, MemoryError) as error:
        raise VoiceError(f"{path}: damaged, or not an edgeidx voice ({error})") from None


def _default_directory() -> Path:
    if "STATE_DIRECTORY" in os.environ:  # set by systemd
        return Path(os.environ["STATE_DIRECTORY"], "voices")
    return Path(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "edgeidx", "voices")


class VoiceStore:
    """Names that differ only in case are one name. No part of a name is in a file's name."""

    def __init__(self, settings: Voices) -> None:
        self.directory = Path(settings.directory or _default_directory())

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

    def save(self, voice: Voice) -> None:
        """When root enrols into a service's folder, the service's user gets the file."""
        owner = next(folder for folder in (self.directory, *self.directory.parents) if folder.exists()).stat()
        self.directory.mkdir(0o700, parents=True, exist_ok=True)
        write_voice(voice, self.path(voice.name))
        if os.geteuid() == 0:
            for path in (self.directory, self.path(voice.name)):
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    def forget(self, name: str) -> None:
        """Half-written files go too, as a crash may have left a copy of this voice in one."""
        for partial in self.directory.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink()
        self.existing(name).unlink()
