"""Asks PulseAudio, or PipeWire through its PulseAudio socket, about its sources. No audio passes through here."""

import os
import select
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from edgeidx.errors import AudioError

ANSWER_SECONDS = 3.0
_TAG_PROPERTY = "edgeidx.stream"


@dataclass(frozen=True)
class Source:
    index: int  # a source that is plugged in again has a new one
    name: str
    channel_map: tuple[str, ...]  # each channel's position, such as "front-left" or "aux4"
    monitor_of: str | None  # the sink whose sound it carries, if it is no microphone

    @property
    def channels(self) -> int:
        return len(self.channel_map)


def _source(info: Any) -> Source:
    return Source(info.index, info.name, tuple(info.channel_list), info.monitor_of_sink_name or None)


@contextmanager
def opening_stream(tag: str, source: Source | None) -> Iterator[None]:
    """A stream that is opened and started within bears this tag, and records this source if one is given.

    PortAudio passes nothing on to ALSA's plugins for the two servers, but they read the environment.
    """
    wanted = {f"PULSE_PROP_{_TAG_PROPERTY}": tag, "PIPEWIRE_PROPS": f'{{ {_TAG_PROPERTY} = "{tag}" }}'}
    if source:
        wanted |= {"PULSE_SOURCE": source.name, "PIPEWIRE_NODE": str(source.index)}
    before = {key: os.environ[key] for key in wanted if key in os.environ}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for key in wanted:
            del os.environ[key]
        os.environ.update(before)


def _poller(descriptors: list[Any]) -> select.poll:
    poller = select.poll()
    for each in descriptors:
        poller.register(each.fd, each.events)
    return poller


class SoundServer:
    """One connection, for one thread at a time. Only `is_quiet` and `interrupt` are for the others."""

    def __init__(self, address: str | None = None) -> None:
        try:
            import pulsectl  # it loads libpulse, which a box with plain ALSA need not have
        except OSError:
            raise AudioError("the sound server's library is missing; on Debian: sudo apt install libpulse0") from None
        self._library = pulsectl
        self._has_news = False
        self._is_waiting = False
        self._asleep_on: select.poll | None = None
        self._pulse = pulsectl.Pulse("edgeidx", address, connect=False)
        self._pulse.set_poll_func(self._poll)
        try:
            with self._asking() as pulse:
                pulse.connect(autospawn=False)  # with its own `timeout`, it takes that long even to succeed
        except AudioError:
            self.close()
            raise AudioError(
                "cannot ask the sound server which input is the microphone; with PipeWire, start pipewire-pulse"
            ) from None

    def _poll(self, descriptors: list[Any], seconds: float) -> int:
        """libpulse sleeps here. It would wait half a minute for an answer, and tell nobody that it is idle."""
        if self._is_waiting:
            self._asleep_on = _poller(descriptors)
        elif not 0 <= seconds < ANSWER_SECONDS:
            seconds = ANSWER_SECONDS
        ready = dict(_poller(descriptors).poll(1000 * seconds if seconds >= 0 else None))
        self._asleep_on = None
        for each in descriptors:
            each.revents = ready.get(each.fd, 0)
        has_timed_out = not ready and not self._is_waiting and seconds == ANSWER_SECONDS
        return -1 if has_timed_out else len(ready)

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        try:
            yield self._pulse
        except (self._library.PulseError, self._library.PulseDisconnected, self._library._pulsectl.pa.CallError):
            raise AudioError("the sound server has stopped answering") from None

    def sources(self) -> list[Source]:
        with self._asking() as pulse:
            return [_source(info) for info in pulse.source_list()]

    def source(self, name: str | None) -> Source | None:
        """The one of this name, or without one the default."""
        with self._asking() as pulse:
            try:
                return _source(pulse.get_source_by_name(name or "@DEFAULT_SOURCE@"))
            except self._library.PulseIndexError:
                return None

    def source_of(self, tag: str) -> Source | None:
        """What the stream that was opened with this tag records now, if anything."""
        with self._asking() as pulse:
            indices = [each.source for each in pulse.source_output_list() if each.proplist.get(_TAG_PROPERTY) == tag]
        return next((source for source in self.sources() if source.index in indices), None)

    def subscribe(self) -> None:
        """From now on, a change to a source, a recording stream or a default is news."""

        def note(_event: object) -> None:
            self._has_news = True
            raise self._library.PulseLoopStop

        with self._asking() as pulse:
            pulse.event_callback_set(note)
            pulse.event_mask_set("source", "source_output", "server")

    def wait_for_news(self) -> None:
        """Returns at once if any has come since it last returned."""
        if not self._has_news:
            self._is_waiting = True
            with self._asking() as pulse:
                pulse.event_listen()
            self._is_waiting = False
        self._has_news = False

    def is_quiet(self) -> bool:
        """Whether a thread sleeps in `wait_for_news`, with nothing on its way to it. This never blocks."""
        poller = self._asleep_on
        return poller is not None and not poller.poll(0) and poller is self._asleep_on

    def interrupt(self) -> None:
        """Ends a `wait_for_news` that is under way."""
        self._pulse.event_listen_stop()

    def close(self) -> None:
        self._pulse.close()
