import threading

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgeidx.audio.ring import RingBuffer


def numbered(start, count):
    return np.arange(start, start + count, dtype="f4")[:, None].repeat(2, axis=1)


@given(st.integers(1, 40), st.lists(st.lists(st.integers(0, 90), max_size=4), max_size=20))
def test_a_reader_gets_the_newest_frames_in_order_and_a_count_of_the_rest(size, bursts):
    ring, written = RingBuffer(size, 2), 0
    for burst in bursts:
        for count in burst:
            ring.write(numbered(written, count))
            written += count
        lost, frames = ring.read()
        kept = min(sum(burst), size)
        assert lost == sum(burst) - kept
        np.testing.assert_array_equal(frames, numbered(written - kept, kept))


def test_a_racing_writer_never_tears_a_read():
    ring, position = RingBuffer(5000, 2), 0
    writer = threading.Thread(target=lambda: [ring.write(numbered(start, 2000)) for start in range(0, 8_000_000, 2000)])
    writer.start()
    while position < 8_000_000:
        lost, frames = ring.read()
        np.testing.assert_array_equal(frames, numbered(position + lost, len(frames)))
        position += lost + len(frames)
    writer.join()
