"""When the box falls behind, has the large models run less often, so that no audio need be dropped."""

import logging
import time

from edgeidx.config.settings import Config
from edgeidx.evidence.source import MOST_THROTTLE
from edgeidx.indexing.indexer import Indexer

# Each so much of the capture buffer that fills while the engine works raises the level by one.
BUFFER_SHARE = 0.15
# The level falls by one after this long without being needed.
CALM_SECONDS = 30.0
PROBLEM = "this box is falling behind, so the large models run less often"

log = logging.getLogger(__name__)


class Throttle:
    def __init__(self, config: Config, indexer: Indexer) -> None:
        self._indexer = indexer
        self._level = 0
        self._calm_at = 0.0
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._level_seconds = BUFFER_SHARE * config.audio.buffer_seconds

    @property
    def problem(self) -> str | None:
        return PROBLEM if self._level else None

    def note(self, waiting_seconds: float) -> None:
        """So much audio has come since the engine last took any."""
        if self._indexer.model_size == "small":
            return
        now = time.monotonic()
        needed = min(int(waiting_seconds / self._level_seconds), MOST_THROTTLE)
        if needed >= self._level or now >= self._calm_at:
            self._calm_at = now + CALM_SECONDS
            self._set(max(needed, self._level - 1))

    def _set(self, level: int) -> None:
        if bool(level) != bool(self._level):
            log.warning(PROBLEM if level else "the box has caught up")
        self._level = level
        self._indexer.throttle(level)
