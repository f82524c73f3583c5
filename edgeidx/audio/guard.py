"""Keeps a sound server's stream on the source that it was opened for.

When a source goes, the server moves its streams to the next, which is often the loudspeaker's monitor. It says so
before it sends any of that sound. So audio is safe to use if all the server's news had been dealt with when it came.
"""

import os
import threading
from collections.abc import Callable

from edgeidx.audio.server import SoundServer, Source
from edgeidx.errors import AudioError


class MovedError(AudioError):
    """The stream is now on another source that is fit to use, and should be opened again."""


class StreamGuard:
    """Watches the stream that is opened with its `tag`. `check` raises `AudioError` for a source that is unfit."""

    def __init__(self, server: SoundServer, check: Callable[[Source], object]) -> None:
        self.tag = f"s{os.urandom(8).hex()}"
        self.fault: AudioError | None = None
        self._server = server
        self._check = check
        self._source: Source | None = None
        self._is_attached = False
        self._is_closing = False
        server.subscribe()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def _look(self) -> None:
        source = self._server.source_of(self.tag)
        if source:
            self._check(source)
            self._source = self._source or source
            if source.index != self._source.index:
                raise MovedError(f"the input has changed from {self._source.name!r} to {source.name!r}")
        elif self._source and self._source not in self._server.sources():
            raise AudioError(f"no microphone: {self._source.name!r} has gone")
        # ALSA's plugin makes its stream anew at the start and after an overrun, so for a moment there may be none.
        self._is_attached = source is not None

    def _watch(self) -> None:
        try:
            while not self._is_closing:
                self._look()
                self._server.wait_for_news()
        except AudioError as error:
            self.fault = error

    def vouches(self) -> bool:
        """Whether all the audio that has come so far is from one fit source. This never blocks."""
        return self._server.is_quiet() and self._is_attached

    def close(self) -> None:
        self._is_closing = True
        while self._thread.is_alive():
            self._server.interrupt()
            self._thread.join(0.05)
