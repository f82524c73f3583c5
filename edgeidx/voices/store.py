"""Enrolled voices on disk: a file each, holding a name and the recording, and nothing derived from them."""

import hashlib
import io
import os
import stat
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeidx.config.places import data_folder
from edgeidx.config.settings import Voices
from edgeidx.errors import VoiceError
from edgeidx.files import PARTIAL_SUFFIX, hand_over, make_folder, replacing, sync_folder
from edgeidx.limits import ENROLMENT_SECONDS
from edgeidx.names import stored_name
from edgeidx.timing import SAMPLE_RATE

FORMAT_VERSION = 1
SUFFIX = ".voice"
# A voice's name comes before its recording, within this much of the file.
HEAD_BYTES = 4096


@dataclass(frozen=True)
class Voice:
    name: str
    pcm: np.ndarray  # int16, 16 kHz, mono

    @classmethod
    def of(cls, name: str, samples: np.ndarray) -> "Voice":
        """`samples` is (samples,), at 16 kHz, from -1 to 1."""
        return cls(name, np.rint(np.clip(samples * 32768, -32768, 32767)).astype(np.int16))

    @property
    def samples(self) -> np.ndarray:
        """(samples,) of float32, from -1 to 1."""
        return self.pcm / np.float32(32768)

    @property
    def seconds(self) -> float:
        return len(self.pcm) / SAMPLE_RATE


def voice_file(voice: Voice) -> bytes:
    content = io.BytesIO()
    np.savez(content, version=FORMAT_VERSION, name=voice.name, pcm=voice.pcm)
    return content.getvalue()


def read_voice(path: Path) -> Voice:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            size = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            if size > 2 * SAMPLE_RATE * (ENROLMENT_SECONDS + 5):
                raise VoiceError(f"{path}: holds more than the {ENROLMENT_SECONDS} s that a voice may have")
            if stored["version"] != FORMAT_VERSION:
                raise VoiceError(f"{path}: voice format {stored['version']} needs a later edgeidx")
            return Voice(stored_name(str(stored["name"])), stored["pcm"].astype(np.int16, casting="equiv").ravel())
    except OSError as error:
        raise VoiceError(f"{path}: {error.strerror}") from None
    except VoiceError:
        raise
    except Exception as error:  # zipfile and NumPy raise a dozen types between them, depending on the byte
        raise VoiceError(f"{path}: damaged, or not an edgeidx voice ({error})") from None


def name_key(name: str) -> str:
    """Equal for names that are one name. Even what may not be a name has one, so that it can be forgotten."""
    with suppress(VoiceError):
        name = stored_name(name)
    return name.casefold()


def _name_in(path: Path) -> str | None:
    """Whose voice a file holds, without reading the recording."""
    # Each way fails in as many ways as `read_voice` does.
    with suppress(Exception), path.open("rb") as file:
        with suppress(Exception), np.lib.npyio.NpzFile(file) as stored:
            is_voice = "pcm" in stored.files and zipfile.ZipFile(file).getinfo("name.npy").file_size < HEAD_BYTES
            return str(stored["name"]) if is_voice else None
        # A file that was cut off has lost its table of contents, but still holds a name and most of a recording.
        file.seek(0)
        head = file.read(HEAD_BYTES)
        if head.startswith(b"PK") and b"pcm.npy" in head:
            start = head.index(np.lib.format.MAGIC_PREFIX, head.index(b"name.npy"))
            return str(np.lib.format.read_array(io.BytesIO(head[start:])))
    return None


class Version(NamedTuple):
    """A replaced file has a new inode, and a repaired one a new change time."""

    path: Path
    inode: int
    changed_ns: int
    size: int


def _version(path: Path) -> Version | None:
    """None unless there is a plain file at the path, or at the end of its links."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return Version(path, status.st_ino, status.st_ctime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None


class VoiceStore:
    """A file is the voice of the name inside it, whatever the file is called. Case does not tell names apart."""

    def __init__(self, settings: Voices) -> None:
        self.directory = Path(settings.directory or data_folder() / "voices")
        self._owners: dict[Version, str | None] = {}

    @property
    def cache_path(self) -> Path:
        """Holds what has been worked out from many voices. It can always be made again."""
        return self.directory / "gallery.cache"

    def path(self, name: str) -> Path:
        """Where `save` puts this voice. No part of a name is in a file's name."""
        digest = hashlib.sha256(name_key(name).encode(errors="surrogatepass")).hexdigest()
        return self.directory / (digest[:20] + SUFFIX)

    def _every_file(self) -> list[Version]:
        paths = sorted(self.directory.iterdir()) if self.directory.exists() else []
        return [version for path in paths if (version := _version(path))]

    def versions(self) -> list[Version]:
        return [version for version in self._every_file() if version.path.suffix == SUFFIX]

    def files(self) -> list[Path]:
        return [version.path for version in self.versions()]

    def _owners_of(self, versions: list[Version]) -> dict[Version, str | None]:
        """Only files that have changed since the last call are opened."""
        known = self._owners
        owners = {each: known[each] if each in known else _name_in(each.path) for each in versions}
        self._owners = owners
        return owners

    def names(self) -> set[str]:
        """The `name_key` of everyone who is enrolled. It reads no recording."""
        return {name_key(owner) for owner in self._owners_of(self.versions()).values() if owner is not None}

    def _by_rank(self, owners: dict[Version, str | None]) -> list[Path]:
        """What `save` wrote comes before any copy, and a later copy before an earlier one."""

        def rank(version: Version) -> tuple[bool, int]:
            is_copy = version.path != self.path(owners[version] or "")
            return is_copy, -version.changed_ns if is_copy else 0

        return [version.path for version in sorted(owners, key=rank)]

    def voices(self, complain: Callable[[VoiceError], object]) -> Iterator[tuple[Path, Voice]]:
        """Everyone once, from the best file of theirs that can be read."""
        seen = set[str]()
        for path in self._by_rank(self._owners_of(self.versions())):
            try:
                voice = read_voice(path)
            except VoiceError as error:
                complain(error)
                continue
            if name_key(voice.name) not in seen:
                seen.add(name_key(voice.name))
                yield path, voice

    def copies(self, name: str) -> list[Path]:
        """Every file in the folder that holds this voice, in use or not, the best first."""
        key = name_key(name)
        found = {}
        for version, owner in self._owners_of(self._every_file()).items():
            is_theirs = version.path == self.path(name) if owner is None else name_key(owner) == key
            if is_theirs:
                found[version] = owner
        return self._by_rank(found)

    def _in_use(self, name: str) -> list[Path]:
        return [path for path in self.copies(name) if path.suffix == SUFFIX]

    def _unknown(self, name: str) -> VoiceError:
        return VoiceError(f"nobody named {name!r} is enrolled in {self.directory}")

    def read(self, name: str) -> Voice:
        faults = []
        for path in self._in_use(name):
            try:
                return read_voice(path)
            except VoiceError as error:
                faults.append(error)
        raise faults[0] if faults else self._unknown(name)

    def check_free(self, name: str) -> None:
        if self._in_use(name):
            raise VoiceError(f"{name!r} is already enrolled; add --replace to replace that voice")

    def save(self, voice: Voice) -> None:
        """It takes the place of every file that is in use for this name."""
        make_folder(self.directory, 0o700)
        path = self.path(voice.name)
        earlier = self._in_use(voice.name)
        if path.exists() and path not in earlier:  # somebody else's voice, under this one's file name
            path.rename(path.with_stem(os.urandom(10).hex()))
        with replacing(path) as file:
            file.write(voice_file(voice))
        hand_over(path)
        self._delete([each for each in earlier if each != path])

    def forget(self, name: str) -> None:
        """Half-written files go too, as a crash may have left a copy of this voice in one."""
        copies = self.copies(name)
        if not copies:
            raise self._unknown(name)
        self._delete([*copies, *self.directory.glob(f".*{PARTIAL_SUFFIX}")])

    def _delete(self, paths: list[Path]) -> None:
        for path in (*paths, self.cache_path):
            path.unlink(missing_ok=True)
        sync_folder(self.directory)
