"""The kernels against the networks' definitions in plain NumPy."""

import numpy as np
from scipy.special import expit, softmax

from edgeidx.kernels.tdnn import activity_network, detect, embed, voice_network

MEL = np.random.default_rng(0).normal(-10, 2, (200, 80)).astype("f4")


def apply(matrix, rows):
    return rows @ matrix[1:].astype(float) + matrix[0]


def convolve(weights, rows):
    for index, (window, stride, residual) in enumerate(weights["shapes"]):
        padded = np.pad(rows, ((window - stride, 0), (0, 0)))
        spans = np.array([padded[first : first + window] for first in range(0, len(rows), stride)])
        rows = np.maximum(apply(weights[str(index)], spans.reshape(len(spans), -1)), 0)
        rows = rows + spans[:, window // 2] if residual else rows
    return rows


def test_voice_vectors(model):
    network, found = voice_network(model.packed_voice), np.empty((10, 5, 128), "f4")
    for step in range(10):
        embed(network, MEL[20 * step : 20 * step + 20], found[step])
    expected = apply(model.voice_network["output"], convolve(model.voice_network, MEL))
    np.testing.assert_allclose(found.reshape(50, -1), expected, atol=1e-4 * np.abs(expected).max())


def test_activity(model):
    weights, levels = model.activity_network, np.random.default_rng(1).uniform(0, 1, (50, 3)).astype("f4")
    network, found = activity_network(model.packed_activity), np.empty((16, 3), "f4")
    for step in range(10):
        detect(network, MEL[20 * step : 20 * step + 20], levels[5 * step : 5 * step + 5], found)

    memory = cell = np.zeros(128)
    for gates in apply(weights["gates"], convolve(weights, MEL)) + apply(weights["level_gates"], levels):
        admit, keep, candidate, emit = np.split(gates + apply(weights["memory_gates"], memory), 4)
        cell = expit(keep) * cell + expit(admit) * np.tanh(candidate)
        memory = expit(emit) * np.tanh(cell)
    scores = apply(weights["output"], np.maximum(apply(weights["hidden"], memory), 0)).reshape(3, 16)
    np.testing.assert_allclose(found, softmax(scores, axis=0).T[::-1], atol=1e-4)
