import numpy as np
import pytest

from edgeidx.audio.levels import Levels, power_of

NOISE = np.random.default_rng(0).normal(size=80000)


@pytest.mark.parametrize(
    ("gain", "noise", "offset", "word"),
    [
        (1, 1e-4, 0, "good"),
        (0, 0, 0.3, "silent"),
        (0.005, 1e-5, 0, "quiet"),
        (30, 1e-4, 0, "clipping"),
        (1, 0.02, 0, "noisy"),
        (0, 0.004, 0, "noisy"),
    ],
)
def test_the_verdict_is_in_plain_words(demo, gain, noise, offset, word):
    assert Levels.of((gain * demo[:80000] + noise * NOISE + offset).clip(-1, 1), 16000).verdict[0] == word


def test_what_is_not_finite_is_not_sound():
    assert power_of(np.array([np.nan, 1, -1, np.inf, 1e30], np.float32)) == 1
