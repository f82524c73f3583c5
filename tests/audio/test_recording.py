import numpy as np
import pytest
import soundfile
import soxr

from edgeidx.audio.recording import Recording
from edgeidx.errors import AudioError


def read(path, channel=0):
    recording = Recording(path, channel)
    return np.concatenate([block.samples for block in recording.blocks()]), recording.damage


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_U8", 8000, 1),
        ("a.wav", "PCM_16", 44100, 2),
        ("a.wav", "PCM_24", 48000, 6),
        ("a.wav", "FLOAT", 96000, 1),
        ("a.flac", "PCM_24", 22050, 2),
        ("a.ogg", "VORBIS", 32000, 2),
        ("a.ogg", "OPUS", 48000, 1),
        ("a.mp3", "MPEG_LAYER_III", 44100, 2),
        ("a.mp3", "MPEG_LAYER_III", 16000, 1),
    ],
)
def test_usual_formats_give_the_same_sound(tmp_path, demo, name, subtype, rate, channels):
    speech = demo[16000:112000]
    soundfile.write(
        tmp_path / name, soxr.resample(speech, 16000, rate)[:, None].repeat(channels, axis=1), rate, subtype
    )
    samples, damage = read(tmp_path / name)
    assert damage is None
    assert len(samples) == len(speech)
    assert np.corrcoef(samples, speech)[0, 1] > 0.9
    whole = soxr.resample(soundfile.read(tmp_path / name, always_2d=True)[0].mean(axis=1), rate, 16000)
    np.testing.assert_allclose(samples, whole, atol=1e-4)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_a_cut_off_file_gives_what_it_has_and_says_so(tmp_path, demo, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, demo[:320000], 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples, damage = read(path)
    assert 8 < len(samples) / 16000 < 12
    assert "cut off" in damage


def test_a_wav_that_was_written_to_a_pipe_is_not_cut_off(tmp_path, demo):
    path = tmp_path / "a.wav"
    soundfile.write(path, demo[:32000], 16000)
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 4 + content[8:40] + b"\xff" * 4 + content[44:])
    samples, damage = read(path)
    assert (len(samples), damage) == (32000, None)


def test_a_channel_can_be_picked(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile([0.25, 0.5], (100, 1)), 16000)
    assert [read(tmp_path / "a.wav", channel)[0][0] for channel in (0, 1, 2)] == [0.375, 0.25, 0.5]
    with pytest.raises(AudioError, match="channel is 3, but there are only 2"):
        read(tmp_path / "a.wav", 3)
