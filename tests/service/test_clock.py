import numpy as np
import pytest

from edgeidx.audio.pace import Pace
from edgeidx.service import clock


@pytest.mark.parametrize("drift", [-0.002, 0.002])
def test_a_day_of_drift_and_jitter_keeps_times_right_and_loses_nothing(monkeypatch, drift):
    monkeypatch.setattr(clock, "uptime", lambda: 0.0)
    pace, audio, waiting = Pace(), clock.AudioClock(), 0
    for block, late in enumerate(np.random.default_rng(0).exponential(0.01, 432_000).tolist(), 1):
        waiting += 0.2
        lost = pace.take(waiting, block * 0.2 / (1 + drift) + late)
        assert not lost
        if lost is not None:
            audio.tie(block * 0.2, pace.accounted)
            waiting = 0
    for position in (5, 1799.5, 43200, 86400):
        assert audio.moment(position) == pytest.approx(position / (1 + drift), abs=0.1)


@pytest.mark.parametrize(("backlog", "lost"), [(100, 0), (60, 4), (0, 10)])
def test_after_a_stop_only_what_never_comes_is_lost(backlog, lost):
    pace, waiting, reported = Pace(0.0), 0, []
    for arrival in [10 + 0.001 * each for each in range(backlog)] + [10.1 + 0.1 * each for each in range(20)]:
        waiting += 0.1
        if (missing := pace.take(waiting, arrival)) is not None:
            waiting, reported = 0, [*reported, missing]
    assert (sum(reported), pace.accounted) == (pytest.approx(lost, abs=0.01), pytest.approx(12, abs=0.02))
