"""All that is known of one meeting. Dropping it forgets the meeting's voices."""

from typing import Any

import numpy as np

from edgeidx import events
from edgeidx.config.settings import Config
from edgeidx.errors import CommandError
from edgeidx.events import Event
from edgeidx.indexing.delayed import DelayedTracker
from edgeidx.indexing.ledger import Decision, Ledger
from edgeidx.indexing.listener import Listener
from edgeidx.indexing.loudspeaker import RemoteTurns
from edgeidx.indexing.naming import Namer, chosen_name, note_people
from edgeidx.indexing.paper import PaperTracker
from edgeidx.indexing.tracker import TIMELINE_TICKS, Tracker, refill
from edgeidx.kernels.floor import decide, new_floor, rename_speaker
from edgeidx.kernels.jit import steady
from edgeidx.kernels.roster import find
from edgeidx.kernels.timeline import NOBODY
from edgeidx.models.model import Model
from edgeidx.timing import STEP_TICKS, TICK_SECONDS
from edgeidx.voices.gallery import Gallery
from edgeidx.voices.utterance import UtteranceEncoder

_SAVED = ("begun", "label", "expected", "first_tick", "decided", "last_speech", "now", "heard", "remote")


class Proceedings:
    """It listens from `tick` on, and the meeting begins with the first speech or at `begin`.

    Its owner keeps two ticks up to date: `heard`, which the audio has reached, and `now`, which the tracker has.
    """

    def __init__(self, config: Config, model: Model, listener: Listener, tuning: np.ndarray, tick: int) -> None:
        parts = config, model, listener.evidence
        is_paper = config.tracker.method == "paper"
        self.tracker: Tracker = PaperTracker(*parts) if is_paper else DelayedTracker(*parts, tuning)
        self.config, self.ledger, self.remote = config, Ledger(self.tracker.roster), RemoteTurns()
        self._floor, self._decide = new_floor(TIMELINE_TICKS), steady(decide)
        self._listener, self._tuning = listener, tuning
        self._gallery: Gallery | None = None
        self._namer: Namer | None = None
        self.begun, self.expected = False, 0
        self.label: str | None = None
        self.first_tick = self.decided = self.last_speech = self.now = self.heard = tick

    def state(self) -> dict[str, Any]:
        own = {name: vars(self)[name] for name in _SAVED}
        return {"own": own, "tracker": self.tracker.state(), "ledger": self.ledger.state(), "floor": [*self._floor]}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state["own"])
        self.tracker.restore(state["tracker"])
        self.ledger.restore(state["ledger"])
        refill(self._floor, state["floor"])

    @property
    def _seconds(self) -> float:
        return self.ledger.seconds(self.heard)

    def begin(self, tick: int, label: str | None = None) -> list[Event]:
        self.begun, self.label, self.ledger.origin, self.last_speech = True, label, tick, tick
        return [events.MeetingStart(offset=round(tick * TICK_SECONDS, 3), label=label)]

    def step(self, reconsider: bool) -> None:
        self.tracker.step(self.now, reconsider)
        if self._namer:
            self._namer.listen(self.now)

    def note_remote(self, block: np.ndarray) -> list[Event]:
        """`block` says which of the latest block's ticks are remote speech."""
        was_talking, out = self.remote.talking, list[Event]()
        self.remote.take(block, self.now)
        if self.remote.talking:
            if not self.begun:
                out += self.begin(max(self.remote.start, self.first_tick))
            self.last_speech = self.now
            if not was_talking:
                out.append(events.RemoteStart(start=self.ledger.seconds(self.remote.start), decided=self._seconds))
        return self._end_remote() if was_talking and not self.remote.talking else out

    def _end_remote(self) -> list[Event]:
        start, end = max(self.remote.start, self.ledger.origin), min(self.remote.end, self.heard)
        ended = events.RemoteEnd(start=self.ledger.seconds(end), decided=self._seconds)
        return [ended, self.ledger.remote_turn(start, end)] if start < end else [ended]

    def decide(self, stop: int, end: int) -> list[Event]:
        """Announce who talks up to tick `stop`. The meeting is known to end at tick `end`."""
        out = list[Event]()
        if stop > self.decided:
            count = self._decide(self.tracker.timeline, self.now, self.decided, stop, end, self._floor, self._tuning)
            self.decided = stop
            for decision in map(Decision._make, self._floor.decisions[:count].tolist() if count else ()):
                if not self.begun:
                    out += self.begin(decision.tick)
                out += self.ledger.announce(decision, self.heard)
                self.last_speech = max(self.last_speech, decision.tick)
        return out

    def update(self) -> list[Event]:
        """Once a second: names, merges, corrections and finished turns."""
        out = self._recognise()
        self.ledger.collect_merges()
        if self.begun:
            out += self.ledger.release_merges(self._seconds)
            out += self.ledger.update(self.now - self.tracker.lag_ticks, self._seconds)
        return out

    def conclude(self, end: int, reason: events.Reason) -> list[Event]:
        out = self.decide(end, end)
        if self.begun:
            if self.ledger.talking:
                out += self.ledger.announce(Decision(end), self.heard)
            if self.remote.talking:
                out += self._end_remote()
            self.tracker.conclude(self.now)
            self.ledger.collect_merges()
            out += self.ledger.release_merges(self._seconds, everything=True)
            out += self.ledger.update(self.now + 1, self._seconds)
            totals, length = self.ledger.totals(), self.ledger.seconds(end)
            out.append(events.MeetingEnd(start=length, reason=reason, totals=totals, label=self.label))
        return out

    def set_voices(self, gallery: Gallery | None, describe: UtteranceEncoder | None) -> list[Event]:
        self._gallery, out = gallery, list[Event]()
        for number, name in list(self.ledger.names.items()):
            if number not in self.ledger.given and (gallery is None or name not in gallery.names):
                out += self.ledger.rename(number, None, self._seconds)
        self.tracker.expect(gallery)
        if not (describe and self._namer):
            self._namer = Namer(describe, self._listener, self.tracker, self.now - STEP_TICKS) if describe else None
        note_people(self.tracker, self.ledger.names)
        return out + self._recognise(everyone=True)

    def _recognise(self, everyone: bool = False) -> list[Event]:
        out, names = list[Event](), self.ledger.names
        if self._namer and self._gallery and self.begun:
            for number, match in self._namer.update(self.now, self._gallery, everyone).items():
                if number not in self.ledger.given:
                    name = chosen_name(match, names.get(number), self._gallery.settings.threshold)
                    out += self.ledger.rename(number, name, self._seconds)
        if out:
            note_people(self.tracker, names)
        return out

    def _number(self, speaker: str) -> int:
        self.ledger.collect_merges()
        number = self.ledger.number_of(speaker)
        if number == NOBODY:
            raise CommandError(f"there is no speaker {speaker[:100]!r} in this meeting")
        if find(self.tracker.roster, number) < 0:
            raise CommandError(f"{speaker} has only just been heard; try again in a second")
        return number

    def name(self, speaker: str, name: str | None) -> list[Event]:
        number = self._number(speaker)
        self.ledger.given.add(number)
        out = self.ledger.rename(number, name, self._seconds)
        note_people(self.tracker, self.ledger.names)
        return out

    def withdraw_names(self) -> list[Event]:
        self.ledger.given.clear()
        return self.set_voices(None, None)

    def merge(self, speaker: str, into: str) -> list[Event]:
        absorbed, survivor = self._number(speaker), self._number(into)
        if absorbed == survivor:
            return []
        self.tracker.join(absorbed, survivor)
        rename_speaker(self._floor, absorbed, survivor)
        self.ledger.collect_merges()
        out = self.ledger.hand_over(absorbed, survivor, self.decided, self.heard)
        return out + self.ledger.release_merges(self._seconds) + self.ledger.correct(self._seconds)

    def expect(self, speakers: int) -> None:
        most = self.config.tracker.max_speakers
        if not 0 <= speakers <= most:
            raise CommandError(f"cannot expect {speakers} speakers: [tracker] max_speakers is {most}")
        self.expected, self.tracker.roster.counts["limit"] = speakers, speakers or most
