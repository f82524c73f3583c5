import numpy as np
import pytest
import soundfile

from edgeidx.audio.encoding import encoding


@pytest.mark.parametrize(("kind", "channels"), [("flac", 1), ("flac", 2), ("flac", 7), ("wav", 1), ("wav", 20)])
def test_an_interrupted_recording_holds_every_sample_of_every_channel(tmp_path, kind, channels):
    frames = np.random.default_rng(0).uniform(-1.1, 1.1, (10001, channels)).astype("f4")
    path = tmp_path / f"a.{kind}"
    with pytest.raises(KeyboardInterrupt), path.open("wb") as file, encoding(file, kind, 44100, channels) as write:
        for block in (frames[:7], frames[7:7], frames[7:]):
            write(block)
        raise KeyboardInterrupt
    kept, rate = soundfile.read(path, always_2d=True)
    assert (rate, soundfile.info(path).subtype) == (44100, "PCM_24")
    np.testing.assert_allclose(kept, frames.clip(-1, 1), atol=2**-23)
