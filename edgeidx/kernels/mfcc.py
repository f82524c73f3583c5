"""Log-mel spectra, and the basis that `dense.affine` turns them into cepstra with.

Each lane holds one frame, so sixteen FFTs run as one.
"""

from typing import NamedTuple

import numpy as np

from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import WIDTH, aligned_zeros, load, log, splat, store, total, transpose
from edgeidx.timing import FRAME_SAMPLES, SAMPLE_RATE

FFT_SIZE = 512
POWER_FLOOR = 1e-12
_HALF = FFT_SIZE // 2
_REVERSED = np.array([int(f"{i:08b}"[::-1], 2) for i in range(_HALF)])
_COS = np.cos(np.pi * np.arange(_HALF) / _HALF).astype(np.float32)
_SIN = -np.sin(np.pi * np.arange(_HALF) / _HALF).astype(np.float32)


class MelPlan(NamedTuple):
    """Tables and scratch space for `log_mel`."""

    window: np.ndarray  # (samples,)
    emphasis: np.float32
    filters: np.ndarray  # (bands, bins)
    spans: np.ndarray  # (bands, 2) each filter's first and past-the-end bin
    spectrum: np.ndarray  # (bins, real and imaginary, lanes)
    power: np.ndarray  # (bins, lanes)
    square: np.ndarray  # (16, 16) for turning frames into lanes and back
    offsets: np.ndarray  # (lanes,) what each frame's mean leaves after pre-emphasis, or empty to leave that in


def mel_filters(bands: int) -> np.ndarray:
    """Triangles of equal area on Slaney's scale, which is linear below 1 kHz."""
    octave = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / octave, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * octave))
    hertz = np.arange(_HALF) * SAMPLE_RATE / FFT_SIZE
    triangles = [np.interp(hertz, edges[b : b + 3], [0, 2 / (edges[b + 2] - edges[b]), 0]) for b in range(bands)]
    return np.array(triangles, np.float32)


def cosine_basis(bands: int, count: int) -> np.ndarray:
    """The first columns of the orthonormal DCT-II."""
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count))) * np.sqrt(2 / bands)
    basis[:, 0] /= np.sqrt(2)
    return basis


def _plan(window: np.ndarray, emphasis: float, filters: np.ndarray, removes_mean: bool) -> MelPlan:
    used = filters > 0
    return MelPlan(
        window=window.astype(np.float32),
        emphasis=np.float32(emphasis),
        filters=filters.astype(np.float32),
        spans=np.stack([used.argmax(axis=1), _HALF - used[:, ::-1].argmax(axis=1)], axis=1),
        spectrum=aligned_zeros(_HALF, 2, WIDTH),
        power=aligned_zeros(_HALF, WIDTH),
        square=aligned_zeros(WIDTH, WIDTH),
        offsets=np.zeros(WIDTH if removes_mean else 0, np.float32),
    )


def mel_plan(window_samples: int, bands: int, emphasis: float) -> MelPlan:
    """The window is a Hamming window of at most 512 samples. Its length and the bands are multiples of 16."""
    return _plan(np.hamming(window_samples), emphasis, mel_filters(bands), removes_mean=False)


def kaldi_plan(bands: int) -> MelPlan:
    """Kaldi's filter banks: Povey's window of 25 ms, and triangles of height 1 on HTK's scale from 20 Hz up."""
    mels = np.log1p(np.arange(_HALF) * SAMPLE_RATE / FFT_SIZE / 700)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(SAMPLE_RATE / 2 / 700), bands + 2)
    filters = np.array([np.interp(mels, edges[band : band + 3], [0, 1, 0]) for band in range(bands)])
    return _plan(np.hanning(SAMPLE_RATE // 40) ** 0.85, 0.97, filters, removes_mean=True)


@helper
def _gather(samples: np.ndarray, frames: int, plan: MelPlan) -> None:
    """Even samples become real parts and odd ones imaginary, in bit-reversed order."""
    square, spectrum = plan.square, plan.spectrum
    for lane in range(len(plan.offsets)):
        sums = splat(0)
        for at in range(0, len(plan.window), WIDTH):
            sums += load(samples, min(lane, frames - 1) * FRAME_SAMPLES + at + 1)
        plan.offsets[lane] = total(sums) / len(plan.window) * (1 - plan.emphasis)
    for at in range(0, len(plan.window), WIDTH):
        for lane in range(WIDTH):
            start = min(lane, frames - 1) * FRAME_SAMPLES + at
            emphasized = load(samples, start + 1) - load(samples, start) * plan.emphasis
            if len(plan.offsets):
                emphasized -= plan.offsets[lane]
            store(square, lane * WIDTH, emphasized * load(plan.window, at))
        transpose(square)
        for index in range(WIDTH):
            store(spectrum, (2 * _REVERSED[(at + index) // 2] + index % 2) * WIDTH, load(square, index * WIDTH))
    for index in range(len(plan.window), FFT_SIZE):
        store(spectrum, (2 * _REVERSED[index // 2] + index % 2) * WIDTH, splat(0))


@helper
def _fft(spectrum: np.ndarray) -> None:
    """Radix 2, in place, from bit-reversed order."""
    span = 1
    while span < _HALF:
        for k in range(span):
            cos = splat(_COS[k * (_HALF // span)])
            sin = splat(_SIN[k * (_HALF // span)])
            for index in range(k, _HALF, 2 * span):
                low, high = spectrum[index], spectrum[index + span]
                real, imaginary = load(low, 0), load(low, WIDTH)
                turned_real = load(high, 0) * cos - load(high, WIDTH) * sin
                turned_imaginary = load(high, 0) * sin + load(high, WIDTH) * cos
                store(low, 0, real + turned_real)
                store(low, WIDTH, imaginary + turned_imaginary)
                store(high, 0, real - turned_real)
                store(high, WIDTH, imaginary - turned_imaginary)
        span *= 2


@helper
def _real_power(spectrum: np.ndarray, power: np.ndarray) -> None:
    """Untangle the half-length complex transform into the power of the real one."""
    for k in range(_HALF):
        own, mirror = spectrum[k], spectrum[-k % _HALF]
        even_real = load(own, 0) + load(mirror, 0)
        even_imaginary = load(own, WIDTH) - load(mirror, WIDTH)
        odd_real = load(own, WIDTH) + load(mirror, WIDTH)
        odd_imaginary = load(mirror, 0) - load(own, 0)
        real = even_real + odd_real * _COS[k] - odd_imaginary * _SIN[k]
        imaginary = even_imaginary + odd_real * _SIN[k] + odd_imaginary * _COS[k]
        store(power, k * WIDTH, (real * real + imaginary * imaginary) * 0.25)


@kernel
def log_mel(samples: np.ndarray, plan: MelPlan, out: np.ndarray) -> None:
    """Fill `out` (frames, bands) with natural logarithms of band power.

    Frame f is the window that starts at `samples[1 + 160 f]`: pre-emphasis needs one sample before.
    """
    for first in range(0, len(out), WIDTH):
        frames = min(WIDTH, len(out) - first)
        _gather(samples[first * FRAME_SAMPLES :], frames, plan)
        _fft(plan.spectrum)
        _real_power(plan.spectrum, plan.power)
        for band in range(len(plan.filters)):
            energy = splat(POWER_FLOOR)
            for k in range(plan.spans[band, 0], plan.spans[band, 1]):
                energy += load(plan.power, k * WIDTH) * plan.filters[band, k]
            store(plan.square, band % WIDTH * WIDTH, log(energy))
            if band % WIDTH == WIDTH - 1:
                transpose(plan.square)
                for lane in range(frames):
                    store(out[first + lane], band + 1 - WIDTH, load(plan.square, lane * WIDTH))
