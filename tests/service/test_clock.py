import pytest

from edgeidx.service import clock


class Clocks:
    elapsed, offset = 0.0, 1_800_000_000.0

    def monotonic(self):
        return self.elapsed

    def time(self):
        return self.elapsed + self.offset


def test_times_follow_the_wall_clock_through_drift_and_steps(monkeypatch):
    monkeypatch.setattr(clock, "time", clocks := Clocks())
    audio = clock.AudioClock(7200)
    for clocks.elapsed in range(1, 3601):
        audio.tie(clocks.elapsed * 1.002)
    clocks.offset += 86400
    for seconds in (5, 1799.5, 3600):
        assert audio.at(seconds * 1.002).timestamp() == pytest.approx(clocks.offset + seconds, abs=0.03)
