"""The whole engine behind one object, with no clock, socket, file or thread."""

from typing import Literal

import numpy as np

from edgeidx import events
from edgeidx.events import Event, Total
from edgeidx.indexing.delayed import DelayedTracker
from edgeidx.indexing.ledger import Decision, Ledger
from edgeidx.indexing.listener import Listener
from edgeidx.indexing.naming import Namer, chosen_name, note_people
from edgeidx.indexing.paper import PaperTracker
from edgeidx.indexing.tracker import TIMELINE_TICKS, Tracker
from edgeidx.kernels.floor import decide, new_floor
from edgeidx.kernels.roster import NO_TICK, admit, drop_segments, new_roster
from edgeidx.kernels.timeline import NOBODY
from edgeidx.kernels.tuning import Tuning
from edgeidx.settings import Config
from edgeidx.speakers.gallery import Gallery
from edgeidx.speakers.model import Model, load_model
from edgeidx.speakers.utterance import Describer
from edgeidx.timing import DELAY_TICKS, SAMPLE_RATE, STEP_SAMPLES, STEP_TICKS, TICK_SAMPLES, TICK_SECONDS

UPDATE_STEPS = 5
# After this much silence nothing is left undecided, so the rest of a gap can be jumped over.
GAP_STEPS = TIMELINE_TICKS // STEP_TICKS + UPDATE_STEPS
_SILENCE = np.zeros(STEP_SAMPLES, np.float32)


def tuning_for(config: Config) -> Tuning:
    tuning = Tuning(
        speech_threshold=config.speech.threshold,
        pause_ticks=round(config.speech.pause_seconds / TICK_SECONDS),
        merge_similarity=config.tracker.same_voice,
    )
    # One setting moves both thresholds for telling voices apart: that between speakers, and that for a block.
    similarity = tuning.newcomer_similarity + (tuning.merge_similarity - Tuning().merge_similarity) / 2
    return tuning._replace(
        newcomer_similarity=similarity, overlap_odds=tuning.overlap_odds if config.tracker.overlap else -np.inf
    )


class Indexer:
    """Takes 16 kHz mono samples in blocks of any size, and returns the events that they complete.

    A meeting begins with speech, or at `start_meeting`. With `one_meeting`, only `finish` ends it.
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
        self._model = model or load_model(config.model.path)
        self._tuning = (tuning or tuning_for(config)).packed()
        self._listener = Listener(self._model, config.speech)
        self._latency_ticks = int(config.tracker.latency_seconds / TICK_SECONDS + 1e-6)
        self._silence_ticks = np.inf if one_meeting else config.meetings.silence_minutes * 60 / TICK_SECONDS
        self._longest_ticks = np.inf if one_meeting else config.meetings.max_hours * 3600 / TICK_SECONDS
        self._pending, self._filled = np.zeros(STEP_SAMPLES, np.float32), 0
        self._heard = 0  # ticks of audio that the listener has had
        self._end = NO_TICK  # the tick at which the input ended
        self._gallery: Gallery | None = None
        self._describe: Describer | None = None
        self._forget(0)

    def _forget(self, tick: int) -> None:
        """Drop every voice, and attend only to what comes from `tick` on."""
        parts = self._config, self._model, self._listener.evidence
        is_paper = self._config.tracker.method == "paper"
        self._tracker: Tracker = PaperTracker(*parts) if is_paper else DelayedTracker(*parts, self._tuning)
        self._ledger, self._floor = Ledger(self._tracker.roster), new_floor(TIMELINE_TICKS)
        self._tracker.expect(self._gallery)
        self._listener.forget()
        self._namer: Namer | None = None
        self._first_tick = self._decided = self._last_speech = tick
        self.in_meeting = False

    @property
    def position(self) -> float:
        """Seconds of input so far, gaps included."""
        return (self._heard * TICK_SAMPLES + self._filled) / SAMPLE_RATE

    @property
    def meeting_seconds(self) -> float:
        return self._ledger.seconds(self.position / TICK_SECONDS) if self.in_meeting else 0.0

    @property
    def speaker(self) -> str | None:
        """Who has the floor."""
        return None if self._ledger.holder == NOBODY else self._ledger.id_of(self._ledger.holder)

    def totals(self) -> list[Total]:
        return self._ledger.totals()

    def feed(self, samples: np.ndarray) -> list[Event]:
        """`samples` is one-dimensional: floats from -1 to 1, or int16."""
        if self._end != NO_TICK:
            raise ValueError("this Indexer has finished; make another")
        if samples.ndim != 1 or not (samples.dtype.kind == "f" or samples.dtype == np.int16):
            raise ValueError(f"expected one channel of floats or int16, not {samples.dtype} of shape {samples.shape}")
        out, used = list[Event](), 0
        while used < len(samples):
            part = samples[used : used + STEP_SAMPLES - self._filled]
            self._pending[self._filled : self._filled + len(part)] = part / 32768 if part.dtype == np.int16 else part
            used, self._filled = used + len(part), self._filled + len(part)
            if self._filled == STEP_SAMPLES:
                self._filled = 0
                out += self._step()
        return out

    def gap(self, seconds: float) -> list[Event]:
        """Audio was lost. Time moves on by exactly this much, as if through silence."""
        if not 0 <= seconds < np.inf:
            raise ValueError(f"a gap cannot last {seconds} s")
        out: list[Event] = [events.Gap(start=self.meeting_seconds, seconds=round(seconds, 3))]
        steps, rest = divmod(round(seconds * SAMPLE_RATE), STEP_SAMPLES)
        for _ in range(min(steps, GAP_STEPS)):
            out += self.feed(_SILENCE)
        jump = max(steps - GAP_STEPS, 0) * STEP_TICKS
        self._heard, self._decided = self._heard + jump, self._decided + jump
        return out + self._end_if_due() + self.feed(_SILENCE[:rest])

    def set_voices(self, gallery: Gallery | None) -> list[Event]:
        """Recognise these voices from now on. A name that is not among them is withdrawn at once."""
        self._gallery, out = gallery, list[Event]()
        for number, name in list(self._ledger.names.items()):
            if gallery is None or name not in gallery.names:
                out += self._ledger.rename(number, None, self._heard)
        self._tracker.expect(gallery)
        if gallery is None:
            self._describe = self._namer = None
        note_people(self._tracker, self._ledger.names)
        return out + self._name(everyone=True)

    def start_meeting(self) -> list[Event]:
        """Begin a meeting now, unless one is under way."""
        return [] if self.in_meeting else self._begin(self._decided)

    def finish(self) -> list[Event]:
        """The input has ended: decide what is left, close the open turn and end the meeting."""
        end, out = self._heard + self._filled // TICK_SAMPLES, list[Event]()
        self._end = min(self._end, end)
        while self._heard - DELAY_TICKS <= self._end:
            self._pending[self._filled :], self._filled = 0, 0
            out += self._step()
        return out + self._close("stopped")

    def _begin(self, tick: int) -> list[Event]:
        self.in_meeting, self._ledger.origin, self._last_speech = True, tick, tick
        return [events.MeetingStart(offset=round(tick * TICK_SECONDS, 3))]

    def _step(self) -> list[Event]:
        self._listener.step(self._pending)
        self._heard += STEP_TICKS
        self._listener.silence_outside(self._first_tick - self._heard, self._end - self._heard)
        now = self._heard - DELAY_TICKS
        is_update = self._heard // STEP_TICKS % UPDATE_STEPS == 0
        self._tracker.step(now, reconsider=is_update)
        if self._gallery:
            self._describe = self._describe or Describer(self._model)
            self._namer = self._namer or Namer(self._describe, self._listener, self._tracker, now - STEP_TICKS)
            self._namer.listen(now)
        # The next chance to decide is a step away, so all that would be late by then is decided now.
        out = self._decide(min(self._heard + STEP_TICKS - self._latency_ticks, self._end), self._end)
        if is_update:
            out += self._name() + self._update(now - self._tracker.lag_ticks) + self._end_if_due()
        return out

    def _decide(self, stop: int, end: int) -> list[Event]:
        out, now = list[Event](), self._heard - DELAY_TICKS
        if stop > self._decided:
            count = decide(self._tracker.timeline, now, self._decided, stop, end, self._floor, self._tuning)
            self._decided = stop
            for decision in map(Decision._make, self._floor.decisions[:count].tolist() if count else ()):
                if not self.in_meeting:
                    out += self._begin(decision.tick)
                out += self._ledger.announce(decision, min(self._heard, self._end))
                self._last_speech = decision.tick
        return out

    def _name(self, everyone: bool = False) -> list[Event]:
        out, names = list[Event](), self._ledger.names
        if self._namer and self._gallery and self.in_meeting:
            for number, match in self._namer.update(self._heard - DELAY_TICKS, self._gallery, everyone).items():
                name = chosen_name(match, names.get(number), self._config.voices.threshold)
                out += self._ledger.rename(number, name, min(self._heard, self._end))
        if out:
            note_people(self._tracker, names)
        return out

    def _update(self, settled: int) -> list[Event]:
        self._ledger.collect_merges()
        if not self.in_meeting:
            return []
        heard = min(self._heard, self._end)
        return self._ledger.release_merges(self._ledger.seconds(heard)) + self._ledger.update(settled, heard)

    def _end_if_due(self) -> list[Event]:
        if self.in_meeting and not self._ledger.talking and self._heard - self._last_speech >= self._silence_ticks:
            return self._close("silence")
        if self.in_meeting and self._heard - self._ledger.origin >= self._longest_ticks:
            return self._close("length")
        return []

    def _close(self, reason: Literal["silence", "length", "stopped"]) -> list[Event]:
        now = self._heard - DELAY_TICKS
        end = min(now, self._end)
        out = self._decide(end, end)
        if self.in_meeting:
            heard = min(self._heard, self._end)
            if self._ledger.talking:
                out += self._ledger.announce(Decision(end), heard)
            self._tracker.conclude(now)
            self._ledger.collect_merges()
            out += self._ledger.release_merges(self._ledger.seconds(heard), everything=True) + self._update(now + 1)
            out.append(events.MeetingEnd(start=self._ledger.seconds(end), reason=reason, totals=self.totals()))
        self._forget(now)
        return out


def warm_up(config: Config, model: Model) -> None:
    """Compile or load every kernel, so that none holds up live audio."""
    indexer = Indexer(config, model)
    indexer.start_meeting()
    indexer.feed(np.zeros(UPDATE_STEPS * STEP_SAMPLES, np.float32))
    indexer.finish()
    drop_segments(new_roster(1, 1, 16), 0)
    tracker = DelayedTracker(config, model, Listener(model, config.speech).evidence, Tuning().packed())
    for _ in range(2):
        admit(tracker.roster)
    tracker.join(1, 2)
