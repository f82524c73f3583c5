"""One open input of PortAudio's."""

import os
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from edgeidx.audio import alsa
from edgeidx.audio.convert import Converter
from edgeidx.audio.devices import choose_device, input_devices, portaudio
from edgeidx.audio.guard import StreamGuard
from edgeidx.audio.pace import uptime
from edgeidx.audio.ring import RingBuffer
from edgeidx.audio.server import SoundServer, Source, opening_stream
from edgeidx.config.settings import Audio
from edgeidx.errors import AudioError
from edgeidx.timing import STEP_SECONDS

# PortAudio parts its buffer into blocks of up to about a step. After a sleep the caches are cold, so wake-ups cost
# more than the kernels do. A fixed size would leave a remainder waiting, and so put every time out by that much.
BUFFER_SECONDS = 3 * STEP_SECONDS


class UnsharedError(AudioError):
    def __init__(self, device: str) -> None:
        super().__init__(
            f"using {device!r} would lock other programs out of it; use a sound server's input or set up dsnoop"
            " (docs/installing.md), or set [audio] exclusive = true"
        )


class Microphone:
    """It writes to the eventfd `wake` after each block, once `wake_at` frames have been written to `ring`.

    Read `ring` only as far as `progress` says. What lies beyond may not be the microphone's.
    """

    def __init__(self, settings: Audio, wake: int) -> None:
        self._settings = settings
        self._wake = wake
        self._guard: StreamGuard | None = None
        self.device = device = choose_device(settings.device, input_devices())
        if device.is_direct and not settings.exclusive:
            raise UnsharedError(device.name)
        # When the latest block came, and how many frames had by then.
        self.progress = uptime(), 0
        self.wake_at = 0
        with ExitStack() as stack:
            route = alsa.server_route(device.pcm) if device.is_alsa and not device.is_direct else None
            channels = self._channel_count(self._guard_source(route, stack) if route else None)
            self.convert = self._converter(device.name, channels)
            self.ring = RingBuffer(int(settings.buffer_seconds * device.rate), channels)
            with ExitStack() as opening:
                if self._guard:
                    opening.enter_context(opening_stream(self._guard.tag, device.source))
                self._open(channels, stack)
            self._resources = stack.pop_all()

    def _converter(self, name: str, channels: int) -> Converter:
        """It refuses a channel that is not among so many."""
        return Converter(name, self.device.rate, channels, self._settings.channel, self._settings.reference_channel)

    def _channel_count(self, source: Source | None) -> int:
        """To open the device with. Some would make up any number, by copying or with silence."""
        if not self.device.converts:
            return self.device.channels
        wanted = max(self._settings.channel, self._settings.reference_channel, 2)
        channels = min(wanted, alsa.unconverted_channels(self.device.pcm))
        return min(channels, source.channels) if source else channels

    def _guard_source(self, route: alsa.ServerRoute, stack: ExitStack) -> Source:
        """Finds the source that the stream will be on, refuses it if it is unfit, and sets the guard."""
        server = stack.enter_context(closing(SoundServer(route.address)))
        name = self.device.source.name if self.device.source else route.source
        source = server.source(name or os.environ.get("PULSE_SOURCE"))
        if source is None:
            raise AudioError(f"the sound server has no input {name!r}" if name else "no microphone is plugged in")
        # What lies behind the default input is the system's choice, and not the config's.
        check = partial(self._check, named=None if self.device.is_default else name)
        check(source)
        self._guard = stack.enter_context(closing(StreamGuard(server, check)))
        return source

    def _check(self, source: Source, named: str | None) -> None:
        if self.device.source and source.name != named:
            raise AudioError(f"{named!r} has gone")
        if source.monitor_of and source.name != named:
            raise AudioError(
                f"no microphone: the sound server offers {source.name!r}, which is what a loudspeaker plays; plug a"
                " microphone in and make it the default input, or name an input in [audio] device"
            )
        self._converter(source.name, source.channels)

    def _open(self, channels: int, stack: ExitStack) -> None:
        library = portaudio()
        device = self.device
        options = {"device": device.index, "channels": channels, "dtype": "float32", "samplerate": device.rate}
        try:
            stream = library.RawInputStream(**options, blocksize=0, latency=BUFFER_SECONDS, callback=self._capture)
        except library.PortAudioError as error:
            raise AudioError(f"cannot open {device.name!r}: {error}") from None
        stack.callback(stream.close)
        try:
            if not self._settings.exclusive:
                library.check_input_settings(**options)  # opens it again, as the next program would
        except library.PortAudioError:
            raise UnsharedError(device.name) from None
        try:
            stream.start()
        except library.PortAudioError as error:
            raise AudioError(f"cannot start {device.name!r}: {error}") from None

    def _capture(self, frames: Any, *_: Any) -> None:
        """PortAudio's thread: it must not block, and an exception would silently end the stream."""
        self.ring.write(frames)
        if self._guard is None or self._guard.vouches():
            self.progress = uptime(), self.ring.written
        if self.ring.written >= self.wake_at:
            os.eventfd_write(self._wake, 1)

    def check(self) -> None:
        """Raises `AudioError` once the sound server has taken the stream off its source."""
        if self._guard and self._guard.fault:
            raise self._guard.fault

    def close(self) -> None:
        self._resources.close()
