"""From the stored recordings to a gallery, which therefore always suits the model in use."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from edgeidx.config.release import release_digest
from edgeidx.config.settings import Config
from edgeidx.errors import VoiceError
from edgeidx.files import hand_over, replacing
from edgeidx.models.model import Model
from edgeidx.voices.gallery import Gallery
from edgeidx.voices.speech import FEWEST_FRAMES, speech_in
from edgeidx.voices.store import Version, VoiceStore
from edgeidx.voices.utterance import Utterance, UtteranceEncoder

# Five minutes of recordings, or 15 s under the large models, take too little time to be worth a cache.
QUICK_BYTES = {"small": 10_000_000, "large": 500_000}


class GalleryLoader:
    def __init__(self, config: Config, model: Model, complain: Callable[[str], object]) -> None:
        self._config = config
        self._model = model
        self._complain = complain
        self.store = VoiceStore(config.voices)

    def _key(self, versions: list[Version]) -> str:
        settings = self._config.voices
        recipe = settings.adaptation, settings.refinement, settings.rivals, bool(settings.gmm_weight)
        files = [(path.name, *rest) for path, *rest in versions]
        key = files, recipe, self._config.adaptation, self._model.digest, release_digest()
        return hashlib.sha256(repr(key).encode()).hexdigest()

    def _read(self, faults: list[str]) -> Iterator[tuple[str, Utterance]]:
        def leave_out(error: VoiceError) -> None:
            faults.append(f"{error}; that voice is left out")

        encode = UtteranceEncoder(self._model)
        for path, voice in self.store.voices(leave_out):
            speech = speech_in(voice.samples, self._model)
            if len(speech) < FEWEST_FRAMES:
                leave_out(VoiceError(f"{path}: holds no speech"))
            else:
                yield voice.name, encode(speech)

    def _cached(self, versions: list[Version], faults: list[str]) -> Gallery | None:
        # Whatever is wrong with a cache, the answer is to build it again.
        with suppress(Exception), self.store.cache_path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            if stored["key"] == self._key(versions):
                mixtures = [stored[f"arr_{index}"] for index in range(stored["mixtures"])]
                tables = stored["names"].tolist(), stored["vectors"], stored["directions"], mixtures
                faults += stored["faults"].tolist()
                return Gallery(*tables, self._model.ubm.mixture, self._config.voices)
        return None

    def _keep(self, gallery: Gallery, versions: list[Version], faults: list[str]) -> None:
        tables = {"names": gallery.names, "vectors": gallery.vectors, "directions": gallery.directions}
        notes = {"key": self._key(versions), "faults": faults, "mixtures": len(gallery.mixtures)}
        with suppress(OSError):
            with replacing(self.store.cache_path) as file:
                np.savez(file, *gallery.mixtures, **tables, **notes)  # type: ignore[arg-type]
            hand_over(self.store.cache_path)

    def load(self, fill_cache: Callable[[], object] | None = None) -> Gallery | None:
        """None if nobody is enrolled. `fill_cache` is given the chance to do any slow work elsewhere."""
        versions = self.store.versions()
        faults = list[str]()
        is_slow = sum(version.size for version in versions) > QUICK_BYTES[self._model.size]
        gallery = self._cached(versions, faults) if is_slow else None
        if not gallery and is_slow and fill_cache:
            fill_cache()
            gallery = self._cached(versions, faults)
        if not gallery and versions:
            gallery = Gallery.build(self._read(faults), self._model.ubm, self._config)
            if is_slow:
                self._keep(gallery, versions, faults)
        # A voice may have been forgotten while the cache was made, or its file deleted by hand.
        if not is_slow or self.store.versions() != versions:
            with suppress(OSError):
                self.store.cache_path.unlink()
        for fault in faults:
            self._complain(fault)
        return gallery if gallery and gallery.names else None
