import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import pytest

from edgeidx.config.settings import Features
from edgeidx.kernels.dense import affine, pack
from edgeidx.kernels.energy import decide_by_energy, new_levels, track_levels
from edgeidx.kernels.mfcc import cosine_basis, kaldi_plan, log_mel, mel_plan
from edgeidx.models.features import cepstra, cepstral_transform


@pytest.mark.parametrize(("window", "bands"), [(480, 80), (400, 64), (512, 32)])
def test_mfcc_matches_librosa(demo, window, bands):
    samples, frames = demo[16000:80000], 333
    mel, found = np.empty((frames, bands), "f4"), np.empty((frames, 32), "f4")
    log_mel(samples, mel_plan(window, bands, 0.97), mel)
    affine(mel, 1, pack(cosine_basis(bands, 30)), -np.inf, found)

    emphasized = np.pad(samples[1:].astype(float) - 0.97 * samples[:-1], ((512 - window) // 2, 0))
    power = librosa.feature.melspectrogram(
        y=emphasized,
        sr=16000,
        n_fft=512,
        hop_length=160,
        win_length=window,
        window=np.hamming(window),
        center=False,
        n_mels=bands,
    )
    expected = np.log(power[:, :frames] + 1e-12)
    np.testing.assert_allclose(mel, expected.T, atol=5e-3)
    np.testing.assert_allclose(found[:, :30], librosa.feature.mfcc(S=expected, n_mfcc=30).T, atol=5e-3)


@pytest.mark.parametrize("offset", [0, 0.2])
def test_filter_banks_match_kaldi(demo, offset):
    samples, found = demo[16000:80000] + np.float32(offset), np.empty((333, 80), "f4")
    log_mel(samples, kaldi_plan(80), found)

    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    banks = kaldi.OnlineFbank(options)
    banks.accept_waveform(16000, samples[1:])
    expected = np.array([banks.get_frame(index) for index in range(len(found))])
    np.testing.assert_allclose(np.maximum(found, np.log(np.finfo("f4").eps)), expected, atol=0.02)


def test_the_papers_26_features_are_cepstra_energy_and_their_deltas():
    features = Features(cepstra=12, energy=True, deltas=True)
    mel = np.random.default_rng(0).normal(size=(50, 80)).astype("f4")
    static = np.roll(librosa.feature.mfcc(S=mel.T, n_mfcc=13), -1, axis=0)
    expected = np.vstack([static, librosa.feature.delta(static, width=5, mode="nearest")]).T
    np.testing.assert_allclose(cepstra(mel, features, cepstral_transform(features))[:, :26], expected, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 4, 5, 13])
def test_affine_is_a_strided_convolution(rows):
    rng = np.random.default_rng(rows)
    source, weights, bias = (
        rng.normal(size=(2 * rows + 1, 7)).astype("f4"),
        rng.normal(size=(21, 20)),
        rng.normal(size=20),
    )
    out = np.empty((rows, 32), "f4")
    affine(source, 2, pack(weights, bias), 0.0, out)
    expected = [np.maximum(source[2 * row : 2 * row + 3].ravel() @ weights + bias, 0) for row in range(rows)]
    np.testing.assert_allclose(out[:, :20], expected, atol=1e-4)


@pytest.mark.parametrize("gain", [1, 0.03])
def test_the_energy_detector_adapts_to_the_gain_and_ignores_muting(gain):
    noise = np.random.default_rng(0).normal(size=64321)
    loudness = np.repeat([1e-3, 0.1, 0, 1e-3, 0], 16000)[: len(noise)]
    mel, levels, activity = np.empty((400, 80), "f4"), np.empty((100, 3), "f4"), np.empty((100, 3), "f4")
    log_mel((noise * loudness * gain).astype("f4"), mel_plan(480, 80, 0.97), mel)
    track_levels(mel, new_levels(), levels)
    decide_by_energy(levels, 12.0, activity)
    assert activity[:, 1].reshape(4, 25)[:, 1:-1].mean(axis=1).tolist() == [0, 1, 0, 0]
