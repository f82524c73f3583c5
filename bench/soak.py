"""Days of audio through the real daemon at full speed: meetings, silences, and one meeting of twelve hours.

usage: python -m bench.soak DATA [--days N]

It fails if memory grows by 2 MiB after the first hour, if a block's cost climbs, or if a time is wrong.
"""

import argparse
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile

from bench.processes import resident_mib, site
from bench.tables import header, row
from edgeidx import events
from edgeidx.cli.benchmark import cpu_seconds
from edgeidx.client import Subscriber
from edgeidx.formats.labels import read_labels
from edgeidx.timing import SAMPLE_RATE

MINUTE = 60 * SAMPLE_RATE
LONG_DAY, MEETING_HOURS, LONG_HOURS = 2, (0, 2, 3, 5, 7, 8), range(12)
MEETING_MINUTES = 40


def hours(data: Path, days: int) -> Iterator[tuple[int, float | None, np.ndarray]]:
    """Each hour's day, when in it a meeting begins if one does, and its samples. A meeting has four or eight voices."""
    paths = sorted(data.glob("staged/[nt]*/*.flac"))
    first_words = [min(read_labels(path.with_suffix(".rttm"))).start for path in paths]
    tens = [soundfile.read(path, dtype="int16")[0][: 10 * MINUTE] for path in paths]
    noise = soundfile.read(data / "rooms/noise/room_a.flac")[0]
    quiet, count = np.resize(noise / noise.std() * 20, 60 * MINUTE).astype(np.int16), 0
    for day in range(1, days + 1):
        for hour in range(24):
            is_long = day == LONG_DAY
            if hour not in (LONG_HOURS if is_long else MEETING_HOURS):
                yield day, None, quiet
                continue
            count += not (is_long and hour)
            pair = np.concatenate([tens[count % len(tens)], tens[(count + count % 2) % len(tens)]])
            talk = np.resize(
                pair, (60 if is_long and hour < LONG_HOURS[-1] else MEETING_MINUTES + 15 * is_long) * MINUTE
            )
            begins = None if is_long and hour else first_words[count % len(tens)]
            yield day, begins, np.concatenate([talk, quiet[len(talk) :]])


class Witness:
    def __init__(self, subscriber: Subscriber) -> None:
        self._subscriber, self._seq, self._origin, self._offset = subscriber, 0, None, 0.0
        self.worst_time = 0.0
        self.starts: list[float] = []
        self.lengths: list[float] = []

    def drain(self, seconds: float = 0) -> None:
        while event := self._subscriber.receive(seconds):
            assert event.seq > self._seq, "seq went back"
            self._seq = event.seq
            if isinstance(event, events.MeetingStart):
                self._offset = event.offset
                self.starts.append(event.offset)
            elif isinstance(event, events.MeetingEnd):
                replayed = self._subscriber.meeting.totals()
                assert set(map(repr, event.totals)) == set(map(repr, replayed)), "the events do not add up"
                self.lengths.append(event.start)
            if event.meeting:
                origin = datetime.fromisoformat(event.time).timestamp() - self._offset - event.start
                self._origin = self._origin or origin
                self.worst_time = max(self.worst_time, abs(origin - self._origin))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--days", type=int, default=7)
    arguments, sizes, begun, costs = parser.parse_args(), [], [], {}
    header("day", ["resident MiB", "µs for a block: talk", "quiet"])
    with site("meetings.max_hours = 13") as here, here.daemon("--input", "-", "--speed", 0) as (daemon, subscriber, _):
        witness, began = Witness(subscriber), time.monotonic()
        for hour, (day, begins, samples) in enumerate(hours(arguments.data, arguments.days)):
            begun += [] if begins is None else [hour * 3600 + begins]
            used = cpu_seconds(daemon.pid)
            for minute in samples.reshape(60, -1):
                daemon.stdin.write(minute.data)
                witness.drain()
            costs.setdefault((day, samples[:MINUTE].std() > 100), []).append((cpu_seconds(daemon.pid) - used) / 18e-3)
            sizes.append(resident_mib(daemon.pid))
            if hour % 24 == 23:
                row(
                    str(day),
                    [f"{max(sizes[-24:]):.1f}", *(f"{np.median(costs[day, talk]):.0f}" for talk in (True, False))],
                )
        daemon.stdin.close()
        witness.drain(2)
    took = time.monotonic() - began
    growth, long_day = max(sizes) - sizes[0], costs.get((LONG_DAY, True), [0])
    late = np.subtract(witness.starts, begun[1:]) if len(witness.starts) == len(begun) - 1 else np.array([np.inf])
    print(f"\n{len(witness.lengths)} meetings, the longest {max(witness.lengths) / 3600:.1f} h, in {took:.0f} s")
    print(f"memory: {sizes[0]:.1f} MiB after the first hour, and at most {growth:.2f} MiB more")
    print(f"µs for a block in each hour of the long meeting: {' '.join(f'{each:.0f}' for each in long_day)}")
    print(f"wall-clock times are within {1000 * witness.worst_time:.1f} ms of the samples' count")
    print(f"the last day's promptest meeting begins {late[-len(MEETING_HOURS) :].min():.2f} s after its first word")
    is_flat = np.median(costs[arguments.days, False]) < 1.3 * np.median(costs[1, False]) and long_day[
        -1
    ] <= 1.3 * np.median(long_day[:4])
    # A few short words do not begin a meeting, so only the promptest starts show where the audio's clock is.
    is_on_time = late.min() > -0.2 and late[-len(MEETING_HOURS) :].min() < 0.2
    if growth >= 2 or not is_flat or witness.worst_time > 0.005 or not is_on_time:
        raise SystemExit("the soak has failed")


if __name__ == "__main__":
    main()
