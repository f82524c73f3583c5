"""The whole engine behind one object, with no clock, socket, file or thread."""

import pickle
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.events import Event, Span, Total
from edgeidx.indexing.listener import Listener
from edgeidx.indexing.loudspeaker import Loudspeaker
from edgeidx.indexing.proceedings import Proceedings
from edgeidx.indexing.tracker import TIMELINE_TICKS, refill
from edgeidx.indexing.tuning import Tuning, tuning_for
from edgeidx.kernels.roster import NO_TICK
from edgeidx.kernels.timeline import NOBODY
from edgeidx.models.model import Model, load_model
from edgeidx.timing import DELAY_TICKS, SAMPLE_RATE, STEP_SAMPLES, STEP_SECONDS, STEP_TICKS, TICK_SAMPLES, TICK_SECONDS
from edgeidx.voices.gallery import Gallery
from edgeidx.voices.utterance import UtteranceEncoder

UPDATE_STEPS = 5
# After this much silence nothing is left undecided, so the rest of a gap can be jumped over.
GAP_STEPS = TIMELINE_TICKS // STEP_TICKS + UPDATE_STEPS
_SILENCE = np.zeros(STEP_SAMPLES, np.float32)


def _check(samples: np.ndarray) -> None:
    if samples.ndim != 1 or not (samples.dtype.kind == "f" or samples.dtype == np.int16):
        raise ValueError(f"expected one channel of floats or int16, not {samples.dtype} of shape {samples.shape}")


def _floats(samples: np.ndarray) -> np.ndarray:
    return samples / 32768 if samples.dtype == np.int16 else samples


class Indexer:
    """Takes 16 kHz mono samples in blocks of any size, and returns the events that they complete.

    A meeting begins with speech, or at `start_meeting`. With `one_meeting`, neither silence nor length ends it.
    `tuning` is for experiments, and takes the place of what the config says of the same things.
    """

    def __init__(
        self,
        config: Config | None = None,
        model: Model | None = None,
        one_meeting: bool = False,
        tuning: Tuning | None = None,
    ) -> None:
        self._config = config = config or Config()
        self._model, self._one_meeting = model or load_model(config.model.path), one_meeting
        self._tuning = (tuning or tuning_for(config)).packed()
        self._listener = Listener(self._model, config.speech)
        self._loudspeaker: Loudspeaker | None = None
        self._pending, self._filled = np.zeros(STEP_SAMPLES, np.float32), 0
        self._pending_reference: np.ndarray | None = None
        self._heard = 0  # ticks of audio that the listener has had
        self._end = NO_TICK  # the tick at which the input ended
        self._gallery: Gallery | None = None
        self._describe: UtteranceEncoder | None = None
        # Is called as a meeting ends, with a function that gives its final index.
        self.on_index: Callable[[Callable[[], list[Span]]], object] | None = None
        self._forget(0)

    def _forget(self, tick: int, config: Config | None = None) -> None:
        """Drop every voice, and attend only to what comes from `tick` on."""
        self._meeting = Proceedings(config or self._config, self._model, self._listener, self._tuning, max(tick, 0))
        self._keep_time()
        self._meeting.set_voices(self._gallery, self._describe)
        self._listener.forget()

    @property
    def position(self) -> float:
        """Seconds of input so far, gaps included."""
        return (self._heard * TICK_SAMPLES + self._filled) / SAMPLE_RATE

    @property
    def slack_seconds(self) -> float:
        """How long input may be left waiting. After a quiet spell, no decision falls due within the latency."""
        latency = self._config.tracker.latency_seconds
        is_idle = self._listener.rested_seconds > max(latency - 1, 0) and not self._loudspeaker
        return max(latency - 2 * STEP_SECONDS, 0) if is_idle else 0.0

    @property
    def in_meeting(self) -> bool:
        return self._meeting.begun

    @property
    def meeting_seconds(self) -> float:
        return self._meeting.ledger.seconds(self.position / TICK_SECONDS) if self.in_meeting else 0.0

    @property
    def label(self) -> str | None:
        return self._meeting.label

    @property
    def speaker(self) -> str | None:
        """Who has the floor."""
        ledger = self._meeting.ledger
        return None if ledger.holder == NOBODY else ledger.id_of(ledger.holder)

    @property
    def speakers_published(self) -> int:
        return self._meeting.ledger.speakers_published

    @property
    def remote(self) -> bool:
        """Whether someone is talking through the loudspeaker."""
        return self._meeting.remote.talking

    def totals(self) -> list[Total]:
        return self._meeting.ledger.totals()

    def turns(self) -> list[Span]:
        """The meeting's revised index so far."""
        return self._meeting.ledger.index()

    def snapshot(self) -> events.Snapshot:
        """What replaying the meeting's events would give."""
        ledger = self._meeting.ledger
        return events.Snapshot(
            start=self.meeting_seconds,
            label=self.label,
            speaker=self.speaker,
            talking=[ledger.id_of(number) for number in ledger.talking],
            remote=self.remote,
            names={ledger.id_of(number): name for number, name in ledger.names.items()},
            merged=dict(ledger.merged),
            turns=self.turns(),
        )

    def feed(self, samples: np.ndarray, reference: np.ndarray | None = None) -> list[Event]:
        """`samples` is one-dimensional: floats from -1 to 1, or int16. `reference` is what the loudspeaker played."""
        return list(self.stream(samples, reference))

    def stream(self, samples: np.ndarray, reference: np.ndarray | None = None) -> Iterator[Event]:
        """`feed`, but a live decision comes out before the second thoughts that follow it. Take all that it gives."""
        if self._end != NO_TICK:
            raise ValueError("this Indexer has finished; make another")
        _check(samples)
        if reference is not None:
            _check(reference)
            if len(reference) != len(samples):
                raise ValueError(f"there are {len(samples)} samples, but {len(reference)} of the reference")
            if self._pending_reference is None:
                self._pending_reference = np.zeros_like(self._pending)
                self._loudspeaker = self._loudspeaker or Loudspeaker(self._model, self._listener)
        used = 0
        while used < len(samples):
            count = min(len(samples) - used, STEP_SAMPLES - self._filled)
            part, place = slice(used, used + count), slice(self._filled, self._filled + count)
            self._pending[place] = _floats(samples[part])
            if self._pending_reference is not None:
                self._pending_reference[place] = 0 if reference is None else _floats(reference[part])
            used, self._filled = part.stop, place.stop % STEP_SAMPLES
            if not self._filled:
                yield from self._step()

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
        self._heard, self._meeting.decided = self._heard + jump, self._meeting.decided + jump
        self._keep_time()
        return out + self._end_if_due() + self.feed(_SILENCE[:rest])

    def set_voices(self, gallery: Gallery | None) -> list[Event]:
        """Recognise these voices from now on. A name that is not among them is withdrawn at once."""
        self._gallery, self._describe = gallery, (self._describe or UtteranceEncoder(self._model)) if gallery else None
        return self._meeting.set_voices(gallery, self._describe)

    def configure(self, config: Config) -> None:
        """Thresholds, the latency and the meeting's limits change now, and the tracker's sizes with the next meeting.

        The model and the speech detector never do.
        """
        self._config, self._tuning[:], before = config, tuning_for(config).packed(), self._meeting
        if not self.in_meeting and before.config != config:
            self._forget(before.now)
            self._meeting.expect(min(before.expected, config.tracker.max_speakers))

    def start_meeting(self) -> list[Event]:
        """Begin a meeting now, unless one is under way."""
        return [] if self.in_meeting else self._meeting.begin(self._meeting.decided)

    def new_meeting(self, label: str | None = None) -> list[Event]:
        """End the meeting and begin another, unless it has this label already, or has none and nobody has spoken."""
        if self.in_meeting and self.label == label and (label or not self.speaker):
            return []
        out = self.end_meeting()
        return out + self._meeting.begin(self._meeting.decided, label)

    def end_meeting(self) -> list[Event]:
        return self._close("command") if self.in_meeting else []

    def name(self, speaker: str, name: str | None) -> list[Event]:
        """Until the meeting ends, and whatever known voice they sound like. Two ids with one name are merged."""
        return self._meeting.name(speaker, name)

    def withdraw_names(self) -> list[Event]:
        """Those that were given, and those of known voices, which are no longer recognised."""
        self._gallery = self._describe = None
        return self._meeting.withdraw_names()

    def merge(self, speaker: str, into: str) -> list[Event]:
        return self._meeting.merge(speaker, into)

    def expect_speakers(self, count: int) -> None:
        """Keep this meeting, or else the next, to so many speakers. 0 is as many as there are."""
        self._meeting.expect(count)

    def set_remote(self, talking: bool) -> None:
        """While this holds, all speech is the loudspeaker's. It lapses with the meeting."""
        self._loudspeaker = self._loudspeaker or Loudspeaker(self._model, self._listener)
        self._loudspeaker.told = talking

    def finish(self) -> list[Event]:
        """The input has ended: decide what is left, close the open turn and end the meeting."""
        end, out = self._heard + self._filled // TICK_SAMPLES, list[Event]()
        self._end = min(self._end, end)
        while self._heard - DELAY_TICKS <= self._end:
            if self._pending_reference is not None:
                self._pending_reference[self._filled :] = 0
            self._pending[self._filled :], self._filled = 0, 0
            out += self._step()
        return out + self._close("stopped")

    def save(self, file: BinaryIO) -> None:
        """The meeting's voices and turns, without any audio, for `restore` in the same release."""
        told = bool(self._loudspeaker and self._loudspeaker.told)
        state = self._meeting.config, self._heard, self._filled, told, self._listener.memory, self._meeting.state()
        pickle.dump(state, file, pickle.HIGHEST_PROTOCOL)

    def restore(self, file: BinaryIO) -> None:
        """Carry a saved meeting on. This unpickles, so give it only what you saved yourself."""
        config, self._heard, self._filled, told, memory, state = pickle.load(file)
        refill(self._listener.memory, memory)
        self._pending[:] = 0
        self._forget(0, config)
        self._meeting.restore(state)
        self._meeting.ledger.skip_turn_ids()
        if told:
            self.set_remote(True)

    def _keep_time(self) -> None:
        self._meeting.now, self._meeting.heard = self._heard - DELAY_TICKS, min(self._heard, self._end)

    def _step(self) -> Iterator[Event]:
        listener, meeting = self._listener, self._meeting
        listener.hear(self._pending)
        self._heard += STEP_TICKS
        self._keep_time()
        if self._loudspeaker:
            yield from meeting.note_remote(self._loudspeaker.step(self._pending_reference))
        listener.describe()
        listener.silence_outside(meeting.first_tick - self._heard, self._end - self._heard)
        is_update = self._heard // STEP_TICKS % UPDATE_STEPS == 0
        meeting.step(reconsider=is_update)
        # The next chance to decide is a step away, so all that would be late by then is decided now.
        latency_ticks = int(self._config.tracker.latency_seconds / TICK_SECONDS + 1e-6)
        yield from meeting.decide(min(self._heard + STEP_TICKS - latency_ticks, self._end), self._end)
        if is_update:
            yield from meeting.update() + self._end_if_due()

    def _end_if_due(self) -> list[Event]:
        limits, meeting = self._config.meetings, self._meeting
        if self.in_meeting and not self._one_meeting:
            silent_ticks = 0 if meeting.ledger.talking else self._heard - meeting.last_speech
            if silent_ticks >= limits.silence_minutes * 60 / TICK_SECONDS:
                return self._close("silence")
            if self._heard - meeting.ledger.origin >= limits.max_hours * 3600 / TICK_SECONDS:
                return self._close("length")
        return []

    def _close(self, reason: events.Reason) -> list[Event]:
        now = self._heard - DELAY_TICKS
        out = self._meeting.conclude(min(now, self._end), reason)
        if self.in_meeting and self.on_index:
            self.on_index(self.turns)
        if self._loudspeaker:
            self._loudspeaker.told = False
        self._forget(now)
        return out
