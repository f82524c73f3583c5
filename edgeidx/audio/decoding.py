"""The sound of any file that FFmpeg reads, at its own rate and with all its channels."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from edgeidx.audio.containers import Part, parts_of
from edgeidx.errors import AudioError

# Timestamps that jump by less are rounding, or a codec's delay.
SHORTEST_GAP_SECONDS = 0.1
# A longer jump is a broken timestamp, not a pause.
LONGEST_GAP_SECONDS = 3600
# A gap is damage, and not a sender's pause, if this many bytes were passed over with it.
LOST_BYTES = 1000
# Headers round the length, and count a codec's padding.
SLACK_SECONDS = 0.5


class Piece(NamedTuple):
    frames: np.ndarray  # (frames, channels), float32, with full scale at 1
    rate: int  # in Hz


def _open(url: str, **options: str) -> InputContainer:
    """The list of protocols keeps a playlist from reaching the network."""
    return av.open(url, container_options={"protocol_whitelist": "file,subfile", **options})


def _piece(frame: av.AudioFrame) -> Piece:
    raw = frame.to_ndarray()
    raw = raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1)
    with np.errstate(over="ignore"):
        frames = raw.astype(np.float32, copy=False)
    if raw.dtype.kind != "f":
        frames /= 2 ** (frame.format.bits - 1)
    if raw.dtype.kind == "u":
        frames -= 1
    return Piece(frames, frame.rate)


def _silence(seconds: float, rate: int, channels: int, piece_seconds: float) -> Iterator[Piece]:
    length = round(seconds * rate)
    step = max(round(piece_seconds * rate), 1)
    for start in range(0, length, step):
        yield Piece(np.zeros((min(step, length - start), channels), np.float32), rate)


def _missing_seconds(container: InputContainer, stream: av.AudioStream, decoded: float, others_reach: float) -> float:
    """How far the seconds that were `decoded` fall short of the length that the header states, if it states one."""
    if container.duration_estimation_method == "bitrate":
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base) - decoded
    start = max(container.start_time or 0, 0) / av.time_base
    return (container.duration or 0) / av.time_base - max(start + decoded, others_reach)


class _Gatherer:
    """Joins a codec's short frames into pieces, since NumPy's cost for each call would be most of the work."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._fifo = av.AudioFifo()
        self._shape: tuple[object, ...] = ()

    def add(self, frame: av.AudioFrame) -> Iterator[Piece]:
        if (shape := (frame.rate, frame.layout, frame.format.name)) != self._shape:
            yield from self.flush()
            self._fifo = av.AudioFifo()
            self._shape = shape
        frame.pts = None
        self._fifo.write(frame)
        while full := self._fifo.read(max(round(self._seconds * frame.rate), 1)):
            yield _piece(full)

    def flush(self) -> Iterator[Piece]:
        if rest := self._fifo.read():
            yield _piece(rest)


class _Skips:
    """The bytes that the demuxer has lately passed over. Ogg's timestamps show the loss a page or two later."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=3)
        self._start = 0
        self._end = 0

    def follow(self, packet: av.Packet) -> None:
        if packet.pos is not None and packet.pos != self._start:  # an Ogg page's packets share a position
            self._recent.append(packet.pos - self._end)
            self._start = self._end = packet.pos
        self._end += packet.size

    @property
    def bytes(self) -> int:
        return sum(self._recent)


class Decoder:
    """Reads the track that a player would play, and keeps a player's time: a gap is filled with silence."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._url = f"file:{path}"  # or a name with a colon would be taken for a protocol
        # Seconds of audio so far, and how many there were at the first sign of damage.
        self.position = 0.0
        self.damaged_at: float | None = None
        try:
            if path.is_dir():
                raise AudioError(f"{path}: Is a directory")
            if path.is_file() and path.stat().st_size == 0:
                raise AudioError(f"{path}: the file is empty")
            self._container = _open(self._url)
        except OSError as error:
            raise AudioError(f"{path}: {error.strerror}") from None
        except av.FFmpegError as error:
            raise AudioError(f"{path}: not readable as audio or video ({error.strerror})") from None
        stream = self._container.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            raise AudioError(f"{path}: the file holds no audio")
        if stream.codec_context is None or not stream.codec_context.rate:
            raise AudioError(f"{path}: not readable as audio or video (no sound in it can be decoded)")
        self.rate: int = stream.codec_context.rate
        self.channels: int = stream.codec_context.channels
        self._kind = self._container.format.name.split(",")[0]
        self._is_piped_wav = self._kind == "wav" and not path.is_file()  # its writer could not know the length
        self.stated_seconds = 0.0 if self._is_piped_wav else max(_missing_seconds(self._container, stream, 0, 0), 0)

    def _note_damage(self) -> None:
        if self.damaged_at is None:
            self.damaged_at = self.position

    def _frames(self, container: InputContainer) -> Iterator[tuple[av.AudioFrame, _Skips]]:
        """Each frame that can be decoded, and what was passed over just before it."""
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
            self._note_damage()
            return
        stream.codec_context.thread_count = 1
        if self._kind == "flac":
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        began = self.position
        others_reach = 0.0  # in seconds; a video may outlast its sound
        skips = _Skips()
        try:
            for packet in container.demux():
                skips.follow(packet)
                if packet.stream is not stream:
                    ticks = (packet.pts or 0) + (packet.duration or 0)
                    others_reach = max(others_reach, float(ticks * (packet.time_base or 0)))
                    continue
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    self._note_damage()
                    continue
                for frame in frames:
                    yield frame, skips
        except av.FFmpegError:
            self._note_damage()
        missing = _missing_seconds(container, stream, self.position - began, others_reach)
        if missing > SLACK_SECONDS and not self._is_piped_wav:
            self._note_damage()

    def _pieces_of(self, container: InputContainer, seconds: float) -> Iterator[Piece]:
        gatherer = _Gatherer(seconds)
        due = (container.start_time or 0) / av.time_base  # the timestamp that the next frame should have
        for frame, skips in self._frames(container):
            gap = 0.0 if frame.time is None else frame.time - due
            if abs(gap) > SHORTEST_GAP_SECONDS:
                due += gap
                # Headers are passed over at the start, and an MP4's packets are read out of order.
                is_loss = gap > 0 and skips.bytes > LOST_BYTES and self.position > 0 and self._kind != "mov"
                if is_loss or gap > LONGEST_GAP_SECONDS:
                    self._note_damage()
                if 0 < gap <= LONGEST_GAP_SECONDS:
                    yield from gatherer.flush()
                    yield from _silence(gap, frame.rate, frame.layout.nb_channels, seconds)
                    self.position += gap
            due += frame.samples / frame.rate
            self.position += frame.samples / frame.rate
            yield from gatherer.add(frame)
        yield from gatherer.flush()

    def _pieces_of_part(self, part: Part, seconds: float) -> Iterator[Piece]:
        url = f"subfile,,start,{part.start},end,{part.end},,:{self._url}"
        options = {"ignore_length": "1"} if part.outruns_header else {}
        try:
            container = _open(url, **options)
        except av.FFmpegError:
            if self._kind != "mp3":  # there, it is a tag with no audio after it
                self._note_damage()
            return
        with container:
            yield from self._pieces_of(container, seconds)
        if part.is_cut_off:
            self._note_damage()

    def pieces(self, seconds: float) -> Iterator[Piece]:
        """None is longer than `seconds`. The rate and the channels can change where two files were joined."""
        with self._container:
            if not self._path.is_file():  # a pipe can be read only once
                yield from self._pieces_of(self._container, seconds)
                return
        for part in parts_of(self._path, self._kind):
            yield from self._pieces_of_part(part, seconds)
