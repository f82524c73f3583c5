"""Keeps the daemon's gallery in step with the voices on disk."""

import logging
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, wait

from edgeidx.config.settings import Config
from edgeidx.models.model import Model, choose_model
from edgeidx.voices.gallery import Gallery
from edgeidx.voices.loader import GalleryLoader
from edgeidx.voices.store import Version, name_key

# Enrolling and forgetting change the folder, which costs little to look at. A file changed in place is seen later.
CHECK_SECONDS = 1.0
FULL_CHECK_SECONDS = 30.0

log = logging.getLogger(__name__)


class VoiceWatcher:
    """A gallery can take seconds to build, so that happens beside the audio, on another thread."""

    def __init__(self, config: Config, model: Model) -> None:
        self._model = model
        self._fault = ""
        self._is_fresh = False
        self._enrolled = set[str]()
        self._forgotten = set[str]()
        self.gallery: Gallery | None = None
        self.has_lost_someone = False
        self._building: Future[Gallery | None] | None = None
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._config = config
        self._loader = GalleryLoader(config, self._model, log.warning)
        self._built_from: list[Version] | None = None
        self._check_due = self._full_check_due = self._folder_changed = 0.0

    def _build(self, result: "Future[Gallery | None]", loader: GalleryLoader, config: Config) -> None:
        def elsewhere() -> None:
            """Hundreds of voices take hundreds of MiB to train, which a process of its own gives back."""
            subprocess.run([sys.executable, "-m", __name__], input=pickle.dumps(config), check=False)

        try:
            result.set_result(loader.load(elsewhere))
        except Exception as error:
            result.set_exception(error)

    def _start(self, versions: list[Version]) -> None:
        self._built_from = versions
        self._building = Future()
        threading.Thread(target=self._build, args=(self._building, self._loader, self._config), daemon=True).start()

    def _names(self) -> list[str]:
        return self.gallery.names if self.gallery else []

    def _may_have_changed(self) -> bool:
        folder = self._loader.store.directory
        before = self._folder_changed
        self._folder_changed = folder.stat().st_ctime if folder.exists() else 0.0
        # A change just after the last look may bear the same time as the one before it.
        is_recent = abs(time.time() - self._folder_changed) < 2 * CHECK_SECONDS
        return is_recent or self._folder_changed != before or time.monotonic() >= self._full_check_due

    def _update(self) -> None:
        self._full_check_due = time.monotonic() + FULL_CHECK_SECONDS
        versions = self._loader.store.versions() if self._config.publish.names else []
        if self._building and self._building.done():
            built = self._building
            self._building = None
            if versions == self._built_from:
                self._publish(built.result())
                log.info("known voices: %d", len(self._names()))
        if versions != self._built_from:
            # A forgotten voice goes now, not when the rest have been rebuilt.
            enrolled = self.enrolled() if versions else set()
            self._forgotten |= self._enrolled - enrolled
            self._enrolled = enrolled
            kept = [name for name in self._names() if name_key(name) in enrolled]
            if self.gallery and kept != self.gallery.names:
                self._publish(self.gallery.only(kept))
            if not self._building and self._config.publish.names:
                self._start(versions)

    def _publish(self, gallery: Gallery | None) -> None:
        self.gallery = gallery
        self._is_fresh = True

    def enrolled(self) -> set[str]:
        """The `name_key` of everyone in the folder now, whether or not the gallery has been built."""
        try:
            return self._loader.store.names()
        except OSError:  # `poll` reports it
            return set()

    def take_forgotten(self) -> set[str]:
        """The `name_key` of everyone whom `poll` has seen leave the folder, since this was last called."""
        forgotten = self._forgotten
        self._forgotten = set()
        return forgotten

    def poll(self) -> bool:
        """Whether `gallery` is new, even if it is None again."""
        before = self.gallery
        if time.monotonic() >= self._check_due or (self._building and self._building.done()):
            self._check_due = time.monotonic() + CHECK_SECONDS
            try:
                if self._building or self._may_have_changed():
                    self._update()
                self._fault = ""
            except Exception as error:  # whatever is wrong with the voices, the room can still be indexed
                if self._fault != str(error):
                    log.warning("cannot load the known voices: %s", error)
                self._fault = str(error)
        is_fresh = self._is_fresh
        self._is_fresh = False
        self.has_lost_someone = is_fresh and bool(before and set(before.names) - set(self._names()))
        return is_fresh

    def wait(self, seconds: float | None) -> None:
        """For the first gallery, so that the first speaker can be named."""
        self.poll()
        wait([self._building] if self._building else [], seconds)


if __name__ == "__main__":
    given = pickle.load(sys.stdin.buffer)
    GalleryLoader(given, choose_model(given.model), lambda _: None).load()
