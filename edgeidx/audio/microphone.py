"""One open input of PortAudio's."""

import os
from typing import Any

from edgeidx.audio.convert import Converter
from edgeidx.audio.devices import choose_device, input_devices, portaudio
from edgeidx.audio.pace import uptime
from edgeidx.audio.ring import RingBuffer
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
    """It writes to the eventfd `wake` after each block, once `wake_at` frames have been written to `ring`."""

    def __init__(self, settings: Audio, wake: int) -> None:
        self.device = device = choose_device(settings.device, input_devices())
        if device.is_direct and not settings.exclusive:
            raise UnsharedError(device.name)
        wanted = max(settings.channel, settings.reference_channel, 2)
        channels = wanted if device.converts else device.channels
        self.convert = Converter(device.name, device.rate, channels, settings.channel, settings.reference_channel)
        self.ring, self._wake = RingBuffer(int(settings.buffer_seconds * device.rate), channels), wake
        # When the latest block came, and how many frames had by then.
        self.progress = uptime(), 0
        self.wake_at = 0
        library = portaudio()
        options = {"device": device.index, "channels": channels, "dtype": "float32", "samplerate": device.rate}
        try:
            self._stream = library.RawInputStream(
                **options, blocksize=0, latency=BUFFER_SECONDS, callback=self._capture
            )
        except library.PortAudioError as error:
            raise AudioError(f"cannot open {device.name!r}: {error}") from None
        try:
            if not settings.exclusive:
                library.check_input_settings(**options)  # opens it again, as the next program would
        except library.PortAudioError:
            self.close()
            raise UnsharedError(device.name) from None
        try:
            self._stream.start()
        except library.PortAudioError as error:
            self.close()
            raise AudioError(f"cannot start {device.name!r}: {error}") from None

    def _capture(self, frames: Any, *_: Any) -> None:
        """PortAudio's thread: it must not block, and an exception would silently end the stream."""
        self.ring.write(frames)
        self.progress = uptime(), self.ring.written
        if self.ring.written >= self.wake_at:
            os.eventfd_write(self._wake, 1)

    def close(self) -> None:
        self._stream.close()
