"""The whole engine behind one object, with no clock, socket, file or thread."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.events import Event, Span, Total
from edgeidx.evidence.evidence import Evidence
from edgeidx.evidence.front_end import FrontEnd
from edgeidx.evidence.source import Source
from edgeidx.evidence.sources import sources_for
from edgeidx.evidence.stream import Clock, EvidenceStream
from edgeidx.indexing.corrections import Corrections, Undo
from edgeidx.indexing.live_meeting import UPDATE_TICKS, LiveMeeting, SavedMeeting
from edgeidx.kernels.tables import Tables
from edgeidx.models.model import Model, choose_model
from edgeidx.names import clean_name, tidy
from edgeidx.timing import SAMPLE_RATE, STEP_SAMPLES, STEP_SECONDS, STEP_TICKS, TICK_SECONDS
from edgeidx.tracking.timeline import TIMELINE_TICKS
from edgeidx.voices.gallery import Gallery

# After this much silence nothing is left undecided, so the rest of a gap can be jumped over.
GAP_STEPS = (TIMELINE_TICKS + UPDATE_TICKS) // STEP_TICKS
# A conferencing application that dies after `remote on` must not silence the room for good.
REMOTE_LAPSE_SECONDS = 600
_SILENCE = np.zeros(STEP_SAMPLES, np.float32)


class _Saved(NamedTuple):
    model: str
    clock: Clock
    front_end: Tables
    meeting: SavedMeeting
    undos: deque[Undo]


class Indexer:
    """Takes 16 kHz mono samples in blocks of any size, and returns the events that they complete.

    A meeting begins with speech, or at `start_meeting`. With `one_meeting`, neither silence nor length ends it.
    `sources` takes the place of the model's own sources of evidence.
    """

    def __init__(
        self,
        config: Config | None = None,
        model: Model | None = None,
        one_meeting: bool = False,
        sources: Sequence[Source] | None = None,
    ) -> None:
        self._config = config or Config()
        self._model = model or choose_model(self._config.model)
        self._one_meeting = one_meeting
        self._front_end = FrontEnd(self._model, sources or sources_for(self._model, self._config.speech))
        self._stream = EvidenceStream(self._front_end)
        self._gallery: Gallery | None = None
        # Is called as a meeting ends, with a function that gives its final index.
        self.on_index: Callable[[Callable[[], list[Span]]], object] | None = None
        self._await_meeting()

    def _await_meeting(self) -> None:
        """Drop every voice, and attend only to what comes from now on."""
        self._stream.forget()
        self._meeting = LiveMeeting(self._config, self._model, self._front_end.specs, self._stream.clock)
        self._corrections = Corrections(self._meeting)
        self.set_voices(self._gallery)

    @property
    def position(self) -> float:
        """Seconds of input so far, gaps included."""
        return self._stream.clock.seconds

    @property
    def slack_seconds(self) -> float:
        """How long input may be left waiting. After a quiet spell, no decision falls due within the latency."""
        latency = self._meeting.config.tracker.latency_seconds
        is_idle = self._front_end.rested_seconds > max(latency - 1, 0)
        return max(latency - 2 * STEP_SECONDS, 0) if is_idle else 0.0

    @property
    def model_size(self) -> str:
        return self._model.size

    def throttle(self, level: int) -> None:
        """From 0 to 3: the higher, the less often the large models run, at a cost in accuracy."""
        self._front_end.throttle(level)

    @property
    def in_meeting(self) -> bool:
        return self._meeting.state.begun

    @property
    def meeting_seconds(self) -> float:
        return self._meeting.state.seconds(self.position / TICK_SECONDS) if self.in_meeting else 0.0

    @property
    def label(self) -> str | None:
        return self._meeting.state.label

    @property
    def speaker(self) -> str | None:
        """Who has the floor."""
        return self._meeting.state.speaker()

    @property
    def speakers_published(self) -> int:
        return self._meeting.state.ids.published

    @property
    def names(self) -> set[str]:
        """Those that the meeting's speakers have now."""
        return set(self._meeting.state.names.current().values())

    @property
    def remote(self) -> bool:
        """Whether someone is talking through the loudspeaker."""
        return self._meeting.state.remote.talking

    def totals(self) -> list[Total]:
        return self._meeting.state.totals()

    def turns(self) -> list[Span]:
        """The meeting's revised index so far."""
        return self._meeting.state.index()

    def snapshot(self) -> events.Snapshot:
        """What replaying the meeting's events would give."""
        return self._meeting.state.snapshot(self.meeting_seconds)

    def feed(self, samples: np.ndarray, reference: np.ndarray | None = None) -> list[Event]:
        """`samples` is one-dimensional: floats from -1 to 1, or int16. `reference` is what the loudspeaker played."""
        return list(self.stream(samples, reference))

    def stream(self, samples: np.ndarray, reference: np.ndarray | None = None) -> Iterator[Event]:
        """`feed`, but a live decision comes out before the revisions that follow it. Take all that it gives."""
        return self._index(self._stream.feed(samples, reference))

    def _index(self, steps: Iterator[Evidence]) -> Iterator[Event]:
        for evidence in steps:
            yield from self._meeting.step(evidence)
            if self._stream.clock.heard % UPDATE_TICKS == 0:
                yield from self._end_if_due()

    def finish(self, speakers: tuple[int, int] | None = None) -> list[Event]:
        """The input has ended: decide what is left, close the open turn and end the meeting.

        `speakers` is the least and the most people in it. The revised index is split and merged to suit that.
        """
        if speakers and not 1 <= speakers[0] <= speakers[1]:
            raise ValueError(f"a meeting cannot have from {speakers[0]} to {speakers[1]} speakers")
        return list(self._index(self._stream.finish())) + self._close("stopped", speakers)

    def gap(self, seconds: float) -> list[Event]:
        """Audio was lost. Time moves on by exactly this much, as if through silence."""
        gap = events.Gap(start=self.meeting_seconds, seconds=round(seconds, 3))
        return [gap, *self.wait(seconds)]

    def wait(self, seconds: float) -> list[Event]:
        """A gap, or a part of one, without the event that reports it."""
        if not 0 <= seconds < np.inf:
            raise ValueError(f"a gap cannot last {seconds} s")
        steps, rest = divmod(round(seconds * SAMPLE_RATE), STEP_SAMPLES)
        out = [event for _ in range(min(steps, GAP_STEPS)) for event in self.feed(_SILENCE)]
        jump = max(steps - GAP_STEPS, 0) * STEP_TICKS
        self._stream.skip(jump)
        self._meeting.skip(jump)
        return out + self._end_if_due() + self.feed(_SILENCE[:rest])

    def configure(self, config: Config) -> None:
        """Thresholds and the meeting's limits change now; the tracker, its sizes and the latency with the next meeting.

        The model and the speech detector never do.
        """
        self._config = config
        self._meeting.set_thresholds(config)
        if not self.in_meeting and self._meeting.config != config:
            expected = min(self._meeting.state.expected, config.tracker.max_speakers)
            self._await_meeting()
            self.expect_speakers(expected)

    def start_meeting(self) -> list[Event]:
        """Begin a meeting now, unless one is under way."""
        return [] if self.in_meeting else self._meeting.begin()

    def new_meeting(self, label: str | None = None) -> list[Event]:
        """End the meeting and begin another, unless it has this label already, or has none and nobody has spoken."""
        label = tidy(label or "") or None
        if self.in_meeting and self.label == label and (label or not self.speaker):
            return []
        ended = self.end_meeting()
        return ended + self._meeting.begin(label)

    def end_meeting(self) -> list[Event]:
        return self._close("command") if self.in_meeting else []

    def _end_if_due(self) -> list[Event]:
        if self._one_meeting or not self.in_meeting:
            return []
        limits, state, heard = self._config.meetings, self._meeting.state, self._stream.clock.heard
        silent_ticks = 0 if state.talking else heard - state.last_speech
        if silent_ticks >= limits.silence_minutes * 60 / TICK_SECONDS:
            return self._close("silence")
        if heard - state.turns.origin >= limits.max_hours * 3600 / TICK_SECONDS:
            return self._close("length")
        return []

    def _close(self, reason: events.Reason, speakers: tuple[int, int] | None = None) -> list[Event]:
        out = self._meeting.conclude(reason, speakers)
        if self.in_meeting and self.on_index:
            self.on_index(self.turns)
        self.set_remote(False)
        self._await_meeting()
        return out

    def set_voices(self, gallery: Gallery | None) -> list[Event]:
        """Recognise these voices from now on. One that is no longer among them loses its name, even if given."""
        self._gallery = gallery
        forgotten = self._meeting.state.names.enrol(gallery.names if gallery else ())
        out = [event for name in forgotten for event in self.withdraw_name(name)]
        return out + self._meeting.set_voices(gallery)

    def name(self, speaker: str, name: str | None) -> list[Event]:
        """Until the meeting ends, and whatever known voice they sound like. A name that is taken moves to them."""
        return self._corrections.name(speaker, clean_name(name) if name else None)

    def withdraw_name(self, name: str) -> list[Event]:
        """From whoever has it, and from what `undo` would bring back."""
        return self._corrections.withdraw(name)

    def withdraw_names(self) -> list[Event]:
        """Those that were given, and those of known voices, which are no longer recognised."""
        return self._corrections.withdraw(None) + self.set_voices(None)

    def merge(self, speaker: str, into: str) -> list[Event]:
        return self._corrections.merge(speaker, into)

    def expect_speakers(self, count: int) -> list[Event]:
        """Keep this meeting, or else the next, to so many speakers. 0 is as many as there are.

        The most alike are merged now, but never two who have different names.
        """
        return self._corrections.expect(count)

    def undo(self) -> list[Event]:
        """Take back the latest `name`, `merge` or `expect_speakers` that has not been taken back."""
        return self._corrections.undo()

    def set_remote(self, talking: bool) -> None:
        """While this holds, all speech is the loudspeaker's. It lapses with the meeting, or after ten minutes."""
        self._stream.mark_remote(round(REMOTE_LAPSE_SECONDS / TICK_SECONDS) if talking else 0)

    def save(self, file: BinaryIO) -> None:
        """The meeting's voices and turns, without any audio, for `restore` with the same release and model."""
        front_end, meeting = self._front_end.state(), self._meeting.save()
        saved = _Saved(self._model.digest, self._stream.clock, front_end, meeting, self._corrections.history)
        pickle.dump(saved, file, pickle.HIGHEST_PROTOCOL)

    def restore(self, file: BinaryIO) -> None:
        """Carry a saved meeting on. This unpickles, so give it only what you saved yourself."""
        saved: _Saved = pickle.load(file)
        if saved.model != self._model.digest:
            raise ValueError("that meeting was saved under another model")
        meeting = LiveMeeting(saved.meeting.config, self._model, self._front_end.specs, saved.clock)
        meeting.restore(saved.meeting)
        meeting.set_thresholds(self._config)
        meeting.set_voices(self._gallery)
        self._front_end.forget()
        self._front_end.restore(saved.front_end)
        self._stream.resume(saved.clock)
        self._meeting = meeting
        self._corrections = Corrections(meeting, saved.undos)
