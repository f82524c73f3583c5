"""One meeting as it happens: evidence in, events out. Dropping it forgets the meeting's voices."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.events import Event
from edgeidx.evidence.evidence import Evidence
from edgeidx.evidence.source import Spec
from edgeidx.evidence.stream import Clock
from edgeidx.indexing.recognition import Recogniser
from edgeidx.indexing.state import Decision, MeetingState
from edgeidx.kernels.jit import steady
from edgeidx.kernels.tables import Tables, refill
from edgeidx.models.model import Model
from edgeidx.timing import STEP_TICKS, TICK_SECONDS
from edgeidx.tracking.floor import decide, new_floor
from edgeidx.tracking.online.tracker import OnlineTracker
from edgeidx.tracking.paper.tracker import PaperTracker
from edgeidx.tracking.timeline import TIMELINE_TICKS
from edgeidx.tracking.tracker import Tracker, TrackerState
from edgeidx.voices.gallery import Gallery

# Between rounds of reclustering, recognition and publishing turns.
UPDATE_TICKS = 5 * STEP_TICKS


class SavedMeeting(NamedTuple):
    config: Config
    state: MeetingState
    tracker: TrackerState
    floor: Tables


class LiveMeeting:
    """It listens from the clock's `first` tick on, and begins with the first speech or at `begin`.

    Its tracker, sizes and latency are those of the config that it was made with.
    """

    def __init__(self, config: Config, model: Model, specs: Sequence[Spec], clock: Clock) -> None:
        self.config = config
        self.clock = clock
        self.state = MeetingState(decided=clock.first, last_speech=clock.first)
        self._model = model
        constants = model.constants.under(config)
        self.tracker: Tracker
        if config.tracker.method == "paper":
            self.tracker = PaperTracker(config, model, constants)
        else:
            self.tracker = OnlineTracker(config.tracker, specs, constants)
        self.floor = new_floor(TIMELINE_TICKS)
        self._decide_kernel = steady(decide)
        self._latency_ticks = int(config.tracker.latency_seconds / TICK_SECONDS + 1e-6)
        self._gallery: Gallery | None = None
        self._recogniser: Recogniser | None = None

    def save(self) -> SavedMeeting:
        return SavedMeeting(self.config, self.state, self.tracker.state(), self.floor._asdict())

    def restore(self, saved: SavedMeeting) -> None:
        """Into a meeting that was made with the saved config."""
        self.state = saved.state
        self.state.turns.skip_ids()
        self.tracker.restore(saved.tracker)
        refill(self.floor._asdict(), saved.floor)

    def set_thresholds(self, config: Config) -> None:
        self.tracker.constants[:] = self._model.constants.under(config).packed()

    @property
    def heard(self) -> int:
        """The tick at which an event that is made now is decided."""
        return min(self.clock.heard, self.clock.end)

    def begin(self, label: str | None = None) -> list[Event]:
        return [self.state.begin(self.state.decided, label)]

    def step(self, evidence: Evidence) -> Iterator[Event]:
        """The live decisions come first, so that they need not wait for the rest."""
        clock = self.clock
        now, is_update = clock.now, clock.heard % UPDATE_TICKS == 0
        if evidence.remote is not None:
            yield from self._follow_remote(evidence.remote)
        self.tracker.step(evidence, now, is_update)
        if self._recogniser:
            self._recogniser.keep(evidence, now)
        # The next chance to decide is a step away, so all that would be late by then is decided now.
        yield from self._decide(min(clock.heard + STEP_TICKS - self._latency_ticks, clock.end), clock.end)
        if is_update:
            yield from self._update()

    def skip(self, ticks: int) -> None:
        """The clock has jumped over silence, in which there is nothing to decide."""
        self.state.decided += ticks

    def _decide(self, stop: int, end: int) -> list[Event]:
        """Announce who talks up to tick `stop`. The meeting is known to end at tick `end`."""
        state, tracker = self.state, self.tracker
        if stop <= state.decided:
            return []
        start, state.decided = state.decided, stop
        count = self._decide_kernel(tracker.timeline, self.clock.now, start, stop, end, self.floor, tracker.constants)
        out: list[Event] = []
        for row in self.floor.decisions[:count].tolist() if count else ():
            decision = Decision(*row)
            if not state.begun:
                out.append(state.begin(decision.tick))
            out += state.announce(decision, self.heard)
            state.last_speech = max(state.last_speech, decision.tick)
        return out

    def _update(self) -> list[Event]:
        out = self._recognise()
        self.collect_merges()
        if self.state.begun:
            out += self.state.release_merges(self.heard)
            out += self._publish_turns(self.clock.now - self.tracker.lag_ticks)
        return out

    def collect_merges(self) -> None:
        self.state.note_merges(self.tracker.take_merges())

    def corrections(self) -> list[Event]:
        return self.state.revised(self.state.turns.corrections(self.tracker.table), self.heard)

    def _publish_turns(self, settled: int) -> list[Event]:
        state, table = self.state, self.tracker.table
        out = self.corrections()
        out += map(state.turn, state.turns.finished(table, settled))
        return out + state.revised(state.turns.make_room(table), self.heard)

    def _follow_remote(self, block: np.ndarray) -> list[Event]:
        state, remote = self.state, self.state.remote
        was_talking = remote.talking
        remote.take(block, self.clock.now)
        if not remote.talking:
            return self._end_remote() if was_talking else []
        out = [] if state.begun else [state.begin(max(remote.start, self.clock.first))]
        state.last_speech = self.clock.now
        if not was_talking:
            out.append(events.RemoteStart(start=state.seconds(remote.start), decided=state.seconds(self.heard)))
        return out

    def _end_remote(self) -> list[Event]:
        state = self.state
        start = max(state.remote.start, state.turns.origin)
        end = min(state.remote.end, self.heard)
        ended = events.RemoteEnd(start=state.seconds(end), decided=state.seconds(self.heard))
        return [ended, state.turn(state.turns.add_remote(start, end))] if start < end else [ended]

    def conclude(self, reason: events.Reason, speakers: tuple[int, int] | None = None) -> list[Event]:
        """`speakers` is the least and the most people that the meeting is known to have had."""
        state, now = self.state, self.clock.now
        end = min(now, self.clock.end)
        out = self._decide(end, end)
        if state.begun:
            if state.talking:
                out += state.announce(Decision(end), self.heard)
            if state.remote.talking:
                out += self._end_remote()
            self.tracker.conclude(now)
            if speakers:
                self.collect_merges()
                self.tracker.hold_count(*speakers, now)
            self.collect_merges()
            out += state.release_merges(self.heard, everything=True)
            out += self._publish_turns(now + 1)
            ended = events.MeetingEnd(start=state.seconds(end), reason=reason, totals=state.totals(), label=state.label)
            out.append(ended)
        return out

    def renamed(self, numbers: list[int]) -> list[Event]:
        """The events for speakers whose names have changed. The tracker learns of it too."""
        if numbers:
            self.tracker.identify(self.state.people())
        return self.state.renamed(numbers, self.heard)

    def set_voices(self, gallery: Gallery | None) -> list[Event]:
        self._gallery = gallery
        self.tracker.expect(gallery.directions if gallery else None)
        self._recogniser = (self._recogniser or Recogniser(self._model, self.clock.now)) if gallery else None
        return self._recognise(everyone=True)

    def _recognise(self, everyone: bool = False) -> list[Event]:
        gallery, renamed = self._gallery, list[int]()
        if self._recogniser and gallery and self.state.begun:
            for number, utterance in self._recogniser.update(self.tracker.table, self.clock.now, everyone).items():
                renamed += self.state.names.recognise(number, gallery.match(utterance), gallery.settings.threshold)
        return self.renamed(renamed)
