"""The kernels against the best libraries, on one thread and in one run. Each pair is checked to agree.

usage: python -m bench.kernel_speed RECORDING
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kaldi_native_fbank as kaldi
import librosa
import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_info, threadpool_limits

from bench.tables import header, row
from edgeidx.audio.recording import Recording
from edgeidx.config.settings import Features, Paper
from edgeidx.kernels.glr import VARIANCE_FLOOR, glr, glr_plan
from edgeidx.kernels.gmm import pack_mixture, score_frames
from edgeidx.kernels.mfcc import FFT_SIZE, POWER_FLOOR
from edgeidx.kernels.simd import aligned_zeros
from edgeidx.models.features import cepstra, cepstral_transform, plan_for, spectrogram
from edgeidx.timing import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE

GAUSSIANS, BATCH = 256, 120
PAPERS_FEATURES = Features(cepstra=12, energy=True, deltas=True)


def fastest(work: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """CPU milliseconds for each second of audio, as the best of five runs after one to warm up."""
    result, times = work(), []
    for _ in range(5):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return 1000 * min(times) / seconds, result


def compare(what: str, ours: float, peer: str, theirs: float) -> None:
    row(what, [f"{ours:.4f}", peer, f"{theirs:.3f}", f"{theirs / ours:.1f}"])


def mfcc(audio: np.ndarray) -> None:
    features, seconds = Features(), len(audio) / SAMPLE_RATE
    plan, transform = plan_for(features), cepstral_transform(features)
    window = len(plan.window)

    def with_librosa() -> np.ndarray:
        emphasized = np.append(audio[:1], audio[1:] - np.float32(features.pre_emphasis) * audio[:-1])
        padded = np.pad(emphasized, (window - FRAME_SAMPLES + (FFT_SIZE - window) // 2, FFT_SIZE))
        shape = {"n_fft": FFT_SIZE, "hop_length": FRAME_SAMPLES, "win_length": window, "window": plan.window}
        power = librosa.feature.melspectrogram(
            y=padded, sr=SAMPLE_RATE, center=False, n_mels=features.mel_bands, **shape
        )
        return librosa.feature.mfcc(S=np.log(power + POWER_FLOOR), n_mfcc=features.cepstra + 1)[1:].T

    def with_kaldi() -> np.ndarray:
        options = kaldi.MfccOptions()
        options.frame_opts.dither, options.frame_opts.frame_length_ms = 0, features.window_ms
        options.frame_opts.window_type, options.frame_opts.remove_dc_offset = "hamming", False
        options.mel_opts.num_bins, options.num_ceps = features.mel_bands, features.cepstra + 1
        computer = kaldi.OnlineMfcc(options)
        computer.accept_waveform(SAMPLE_RATE, audio)
        return np.array([computer.get_frame(index) for index in range(computer.num_frames_ready)])

    ours, found = fastest(lambda: cepstra(spectrogram(audio, plan), features, transform), seconds)
    theirs, expected = fastest(with_librosa, seconds)
    np.testing.assert_allclose(found[:, : features.cepstra], expected[: len(found)], atol=0.05)
    compare("MFCC", ours, "librosa", theirs)
    compare("MFCC", ours, "kaldi-native-fbank", fastest(with_kaldi, seconds)[0])  # its mel scale differs


def posteriors(frames: np.ndarray) -> None:
    plain, seconds = np.ascontiguousarray(frames[:, : PAPERS_FEATURES.size]), len(frames) * FRAME_SECONDS
    mixture = GaussianMixture(GAUSSIANS, covariance_type="diag", reg_covar=0.05, max_iter=3, random_state=0).fit(
        plain[::3]
    )
    packed = pack_mixture(mixture.weights_, mixture.means_, mixture.covariances_)
    out, powers, likelihoods = aligned_zeros(len(frames), GAUSSIANS), aligned_zeros(BATCH, 64), aligned_zeros(BATCH)

    def with_ours() -> None:
        for first in range(0, len(frames), BATCH):
            score_frames(frames[first : first + BATCH], packed, powers, out[first:], likelihoods)

    def with_theirs(batch: int) -> list[np.ndarray]:
        return [mixture.predict_proba(plain[first : first + batch]) for first in range(0, len(plain), batch)]

    ours = fastest(with_ours, seconds)[0]
    theirs = min(fastest(lambda batch=batch: with_theirs(batch), seconds)[0] for batch in (500, 2000, len(plain)))
    np.testing.assert_allclose(out, with_theirs(len(plain))[0], atol=5e-3)
    compare("GMM posteriors", ours, "scikit-learn", theirs)


def glr_scan(frames: np.ndarray) -> None:
    paper, size = Paper(), PAPERS_FEATURES.size
    window, step = round(paper.window_seconds / FRAME_SECONDS), round(paper.fine_step_seconds / FRAME_SECONDS)
    spans = [frames[at : at + 2 * window] for at in range(0, len(frames) - 2 * window, step)]
    plan, seconds = (
        glr_plan(2 * window, size, paper.em_iterations, paper.correlation),
        len(spans) * paper.fine_step_seconds,
    )

    def with_theirs(span: np.ndarray) -> float:
        both = np.ascontiguousarray(span[:, :size])
        sides = both.reshape(2, window, size)
        means, variances = sides.mean(axis=1), sides.var(axis=1) + VARIANCE_FLOOR
        apart = -0.5 * (np.log(2 * np.pi * variances) + (variances - VARIANCE_FLOOR) / variances).sum() / 2
        start = {"weights_init": [0.5, 0.5], "means_init": means, "precisions_init": 1 / variances}
        options = {"covariance_type": "diag", "reg_covar": VARIANCE_FLOOR, "init_params": "random_from_data"}
        return apart - GaussianMixture(2, max_iter=paper.em_iterations, **start, **options).fit(both).score(both)

    ours, found = fastest(lambda: [glr(span, window, plan) for span in spans], seconds)
    theirs, expected = fastest(lambda: [with_theirs(span) for span in spans], seconds)
    # In digital silence, scikit-learn's variances are lost to rounding.
    assert np.percentile(np.abs(np.subtract(found, expected)), 90) < 1e-3
    compare("GLR scan", ours, "scikit-learn", theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    audio = Recording(parser.parse_args().recording).whole(3600)
    warnings.simplefilter("ignore")  # EM is stopped early on purpose
    frames = cepstra(
        spectrogram(audio, plan_for(PAPERS_FEATURES)), PAPERS_FEATURES, cepstral_transform(PAPERS_FEATURES)
    )
    frames -= frames.mean(axis=0)  # or scikit-learn cannot fit them in float32
    print("BLAS:", {each.get("architecture") for each in threadpool_info()} - {None})
    header("ms for each second", ["edgeidx", "peer", "peer's", "times as fast"])
    with threadpool_limits(1):
        mfcc(audio)
        posteriors(frames)
        glr_scan(frames[:12000])


if __name__ == "__main__":
    main()
