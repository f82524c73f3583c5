import os
import subprocess
import sys
import threading
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
import soxr

from edgeidx.audio.convert import Converter
from edgeidx.audio.recording import Recording, recordings_among
from edgeidx.errors import AudioError

CODECS = {"m4a": "aac", "mp4": "aac", "aac": "aac", "webm": "libopus", "opus": "libopus", "mp3": "libmp3lame"}


@pytest.fixture
def speech(demo):
    return demo[16000:112000]


def save(path, sound, rate=48000, channels=1, pause_at=None, video_seconds=0, **options):
    """With `pause_at`, the timestamps jump by two seconds there, as when a sender is muted."""
    suffix = path.suffix[1:]
    frames = soxr.resample(sound, 16000, rate)[None].repeat(channels, axis=0)
    if suffix not in CODECS:
        soundfile.write(path, frames.T, rate)
        return path
    with av.open(str(path), "w", container_options=options) as file:
        track = file.add_stream(CODECS[suffix], rate, layout=f"{channels}c")
        file.metadata["title"] = "Monday"
        if video_seconds:
            video = file.add_stream("mpeg4", 1, width=32, height=32)
            for _ in range(video_seconds):
                file.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))))
            file.mux(video.encode())
        frame = av.AudioFrame.from_ndarray(frames, "fltp", f"{channels}c")
        frame.rate = rate
        frame.time_base = Fraction(1, rate)
        frame.pts = 0
        for packet in track.encode(frame) + track.encode():
            if pause_at and packet.pts * packet.time_base > pause_at:
                packet.pts = packet.dts = packet.pts + int(2 / packet.time_base)
            file.mux(packet)
    return path


def assert_whole(path, seconds):
    samples, damage = read(path)
    assert (len(samples) / 16000, damage) == (pytest.approx(seconds, abs=0.1), None)
    return samples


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


def test_more_channels_than_the_limit_are_refused(tmp_path):
    soundfile.write(tmp_path / "a.aiff", np.zeros((10, 1000)), 16000)
    with pytest.raises(AudioError, match="1000 channels; the most is 512"):
        Recording(tmp_path / "a.aiff")


def test_a_channel_can_be_picked(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile([0.25, 0.5], (100, 1)), 16000)
    assert [read(tmp_path / "a.wav", channel)[0][0] for channel in (0, 1, 2)] == [0.375, 0.25, 0.5]
    with pytest.raises(AudioError, match="channel is 3, but there are only 2"):
        read(tmp_path / "a.wav", 3)


@pytest.mark.parametrize(("name", "video_seconds"), [("a.m4a", 0), ("a.mp4", 9), ("a.webm", 0), ("a.aac", 0)])
def test_what_calls_and_phones_save_is_read(tmp_path, speech, name, video_seconds):
    samples = assert_whole(save(tmp_path / name, speech, channels=2, video_seconds=video_seconds), 6)
    assert samples.std() == pytest.approx(speech.std(), rel=0.05)


def test_a_variable_rate_mp3_without_a_length_is_read_whole(tmp_path, speech):
    path = tmp_path / "a.mp3"
    for sound in (np.concatenate([speech, 0 * speech]), np.concatenate([0 * speech, speech])):
        soundfile.write(path, soxr.resample(sound, 16000, 44100), 44100, bitrate_mode="VARIABLE", compression_level=0.3)
        path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4), 1))
        assert_whole(path, 12)


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "opus", "flac", "wav", "m4a", "webm"])
@pytest.mark.parametrize(("rate", "channels"), [(48000, 1), (24000, 2)])
def test_two_files_that_were_joined_are_both_read(tmp_path, speech, suffix, rate, channels):
    first = save(tmp_path / f"a.{suffix}", speech[:32000])
    second = save(tmp_path / f"b.{suffix}", speech[32000:], rate, channels)
    parts = np.concatenate([read(first)[0], read(second)[0]])
    first.write_bytes(first.read_bytes() + second.read_bytes())
    np.testing.assert_allclose(assert_whole(first, 6), parts, atol=0.02)


@pytest.mark.parametrize("declared", [0, 32000, 0x7FFFF000])
def test_a_wav_whose_recorder_died_is_read_whole(tmp_path, speech, declared):
    content = save(path := tmp_path / "a.wav", speech, 16000).read_bytes()
    sizes = [size.to_bytes(4, "little") for size in (declared + 36, declared)]
    path.write_bytes(content[:4] + sizes[0] + content[8:40] + sizes[1] + content[44:])
    np.testing.assert_allclose(assert_whole(path, 6), speech, atol=1e-4)


@pytest.mark.parametrize("tail", [b"LIST" + (9004).to_bytes(4, "little") + b"INFO", b"ID3"])
def test_what_follows_a_wavs_audio_is_not_played(tmp_path, speech, tail):
    content = save(path := tmp_path / "a.wav", speech, 16000).read_bytes()
    path.write_bytes(content + tail + bytes(9000))
    assert len(assert_whole(path, 6)) == len(speech)


def test_a_flac_that_was_written_to_a_pipe_claims_no_length(tmp_path, speech):
    content = save(path := tmp_path / "a.flac", speech).read_bytes()
    path.write_bytes(content[:22] + bytes(4) + content[26:])
    assert Recording(path).seconds == 0
    assert len(Recording(path).whole(300)) == len(speech)


def test_a_senders_pause_keeps_later_times_right(tmp_path, speech):
    samples = assert_whole(save(tmp_path / "a.webm", speech, pause_at=3), 8)
    envelopes = [sound.reshape(-1, 800).std(axis=1) for sound in (samples[96000:128000], speech[64000:96000])]
    assert np.corrcoef(*envelopes)[0, 1] > 0.9


@pytest.mark.parametrize("suffix", ["flac", "ogg", "opus", "m4a", "webm"])
def test_damage_in_the_middle_is_told_and_the_rest_keeps_its_time(tmp_path, demo, suffix):
    content = bytearray(save(path := tmp_path / f"a.{suffix}", demo[:320000], 16000).read_bytes())
    middle = len(content) // 2
    content[middle : middle + 4000] = np.random.default_rng(0).bytes(4000)
    path.write_bytes(content)
    samples, damage = read(path)
    assert len(samples) / 16000 == pytest.approx(20, abs=0.15)
    assert "damaged after" in damage
    assert len(Recording(path).whole(2)) == 32000
    with pytest.raises(AudioError, match="damaged"):
        Recording(path).whole(18)


def test_a_recording_can_come_through_a_fifo(tmp_path, speech):
    content = save(tmp_path / "a.flac", speech).read_bytes()
    os.mkfifo(fifo := tmp_path / "fifo")
    threading.Thread(target=fifo.write_bytes, args=[content], daemon=True).start()
    assert_whole(fifo, 6)


def test_a_name_is_never_taken_for_an_address(tmp_path, speech, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save(tmp_path / "a.wav", speech).rename(os.fsdecode(b"data:10,30 %d \xe9.wav"))
    assert_whole(path, 6)


def test_a_folder_stands_for_the_recordings_in_it(tmp_path, speech):
    wanted = [save(tmp_path / name, speech[:8000]) for name in ("a.WAV", "b.m4a", "c.au")]
    for name in ("a.rttm", "notes.txt", "._a.WAV"):
        (tmp_path / name).write_text("not sound " * 100)
    (tmp_path / "empty").mkdir()
    assert recordings_among([tmp_path, wanted[0]]) == wanted
    with pytest.raises(AudioError, match="holds no recordings"):
        recordings_among([tmp_path / "empty"])


@pytest.mark.parametrize("factors", [(1, -1), (-1, 1), (1, np.nan), (np.inf, 1), (1, 1, -1, np.nan)])
def test_an_inverted_or_broken_channel_does_not_silence_the_rest(tmp_path, speech, factors):
    with np.errstate(invalid="ignore"):
        soundfile.write(tmp_path / "a.wav", speech[:, None] * factors, 16000, "FLOAT")
    np.testing.assert_allclose(abs(read(tmp_path / "a.wav")[0][800:]), abs(speech[800:]), atol=1e-6)


def test_the_mix_does_not_depend_on_how_the_audio_is_cut(speech):
    frames = np.stack([speech, speech * np.where(np.arange(len(speech)) < 9000, 1, -1)], axis=1, dtype="f4")
    whole = Converter("", 16000, 2, 0)(frames).samples
    convert = Converter("", 16000, 2, 0)
    pieces = [convert(piece).samples for piece in np.array_split(frames, 611)]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    np.testing.assert_array_equal(whole[-8000:], speech[-8000:])


def test_microphones_that_stand_apart_are_simply_averaged(demo):
    frames = np.stack([np.roll(demo, delay) for delay in (0, 3, 20, 45)], axis=1)
    np.testing.assert_allclose(Converter("", 16000, 4, 0)(frames).samples[48000:], frames.mean(1)[48000:], atol=1e-6)


def test_a_daemon_loads_no_decoder_until_it_is_given_a_file():
    modules = "edgeidx.cli.run, edgeidx.service.daemon, edgeidx.service.startup, edgeidx.audio.capture"
    code = f"import sys, {modules}; print('av' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
