"""Keeps the daemon's gallery in step with the voices on disk."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor

from edgeidx.events import Event
from edgeidx.indexing.enrolment import GalleryLoader
from edgeidx.indexing.indexer import Indexer
from edgeidx.settings import Config
from edgeidx.speakers.gallery import Gallery
from edgeidx.speakers.model import Model

CHECK_SECONDS = 1.0

log = logging.getLogger(__name__)


class VoiceWatcher:
    """A gallery can take seconds to build, so that happens beside the audio, on another thread."""

    def __init__(self, config: Config, model: Model, indexer: Indexer) -> None:
        self._loader, self._indexer = GalleryLoader(config, model, log.warning), indexer
        self._builder = ThreadPoolExecutor(1)
        self._building: Future[Gallery | None] | None = self._builder.submit(self._loader.load)
        self._check_due, self._fault = 0.0, ""
        self._building.exception()  # wait, so that the first speaker can be named

    def poll(self) -> list[Event]:
        try:
            if self._building and self._building.done():
                built, self._building = self._building, None
                gallery = built.result()
                log.info("known voices: %d", len(gallery.names) if gallery else 0)
                return self._indexer.set_voices(gallery)
            if not self._building and time.monotonic() >= self._check_due:
                self._check_due = time.monotonic() + CHECK_SECONDS
                if self._loader.is_stale():
                    self._building = self._builder.submit(self._loader.load)
        except OSError as error:
            if self._fault != str(error):
                log.warning("cannot read the known voices: %s", error)
            self._fault = str(error)
        return []
