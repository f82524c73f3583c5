"""The voice and activity networks, run one step at a time with their history kept in place."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edgeidx.kernels.dense import add_affine_row, add_scaled, affine, copy, pack, shift
from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import WIDTH, aligned_zeros, load, sigmoid, store
from edgeidx.timing import STEP_FRAMES, STEP_TICKS

Weights = Mapping[str, np.ndarray]


class Layer(NamedTuple):
    rows: np.ndarray  # (rows, inputs): what the window needs of the last step, then this step's rows
    history: int
    stride: int
    residual: bool
    panels: np.ndarray  # as `dense.pack` lays weights out, like every map below


class VoiceNetwork(NamedTuple):
    layers: tuple[Layer, ...]
    top: np.ndarray  # (5 ticks, width) what the last layer gave
    output: np.ndarray


class ActivityNetwork(NamedTuple):
    layers: tuple[Layer, ...]
    top: np.ndarray  # (5 ticks, width) what the last layer gave
    input_gates: np.ndarray
    memory_gates: np.ndarray
    hidden: np.ndarray
    output: np.ndarray
    gates: np.ndarray  # (5 ticks, 4 size)
    memory: np.ndarray  # (size + 4,) the LSTM's output, then the tick's levels
    cell: np.ndarray  # (size,)
    head: np.ndarray  # (1, size)
    scores: np.ndarray  # (1, 3 times ticks) logits


def pack_network(weights: Weights) -> Weights:
    """From matrices whose first row is the bias. Any number of running networks can share the result."""
    packed = {name: each if name == "shapes" else pack(each[1:], each[0]) for name, each in weights.items()}
    if "level_gates" in packed:  # the LSTM reads its output and the levels as one row, of an even length
        del packed["level_gates"]
        memory, levels = weights["memory_gates"][1:], weights["level_gates"][1:]
        packed["memory_gates"] = pack(np.concatenate([memory, levels, np.zeros_like(levels[:1])]))
    return packed


def _inputs(panels: np.ndarray) -> int:
    return panels.shape[1] - 1


def _stack(packed: Weights) -> tuple[tuple[Layer, ...], np.ndarray]:
    layers, fresh = [], STEP_FRAMES
    for index, (window, stride, residual) in enumerate(packed["shapes"].tolist()):
        panels = packed[str(index)]
        rows = aligned_zeros(window - stride + fresh, _inputs(panels) // window)
        layers.append(Layer(rows, window - stride, stride, bool(residual), panels))
        fresh //= stride
    return tuple(layers), aligned_zeros(fresh, len(panels) * WIDTH)


def voice_network(packed: Weights) -> VoiceNetwork:
    return VoiceNetwork(*_stack(packed), packed["output"])


def activity_network(packed: Weights) -> ActivityNetwork:
    size = _inputs(packed["hidden"])
    maps = packed["gates"], packed["memory_gates"], packed["hidden"], packed["output"]
    state = aligned_zeros(STEP_TICKS, 4 * size), aligned_zeros(_inputs(packed["memory_gates"])), aligned_zeros(size)
    scores = aligned_zeros(1, len(packed["output"]) * WIDTH)
    return ActivityNetwork(*_stack(packed), *maps, *state, aligned_zeros(1, size), scores)


@helper
def _convolve(layers: tuple[Layer, ...], mel: np.ndarray, top: np.ndarray) -> None:
    copy(layers[0].rows[layers[0].history :], mel)
    for index in range(len(layers)):
        layer = layers[index]
        out = top if index == len(layers) - 1 else layers[index + 1].rows[layers[index + 1].history :]
        affine(layer.rows, layer.stride, layer.panels, 0.0, out)
        if layer.residual:
            add_scaled(out, layer.rows[layer.history // 2 :][: len(out)], 1.0)
        shift(layer.rows, len(layer.rows) - layer.history)


@kernel
def embed(network: VoiceNetwork, mel: np.ndarray, out: np.ndarray) -> None:
    """From one step's `mel` (20, bands), an embedding for each tick in `out` (5, size)."""
    _convolve(network.layers, mel, network.top)
    affine(network.top, 1, network.output, -np.inf, out)


@helper
def _tanh(x: np.ndarray) -> np.ndarray:
    return 2 * sigmoid(2 * x) - 1


@kernel
def detect(network: ActivityNetwork, mel: np.ndarray, levels: np.ndarray, out: np.ndarray) -> None:
    """The probabilities of nobody, one talker and several, for the latest ticks, oldest first.

    `mel` is (20, bands) and `levels` (5, 3).
    `out` (ticks, 3) reaches back further than this step: the network answers again for ticks that it now knows more of.
    """
    _convolve(network.layers, mel, network.top)
    affine(network.top, 1, network.input_gates, -np.inf, network.gates)
    size, memory = len(network.cell), network.memory
    for tick in range(STEP_TICKS):
        gates = network.gates[tick]
        copy(memory[size:], levels[tick])
        add_affine_row(memory, network.memory_gates, gates)
        for at in range(0, size, WIDTH):
            kept = sigmoid(load(gates, size + at)) * load(network.cell, at)
            cell = kept + sigmoid(load(gates, at)) * _tanh(load(gates, 2 * size + at))
            store(network.cell, at, cell)
            store(memory, at, sigmoid(load(gates, 3 * size + at)) * _tanh(cell))
    affine(memory.reshape(1, -1), 1, network.hidden, 0.0, network.head)
    affine(network.head, 1, network.output, -np.inf, network.scores)
    scores = network.scores.reshape(3, -1)
    for back in range(len(out)):
        one = np.exp(min(scores[1, back] - scores[0, back], 30))
        several = np.exp(min(scores[2, back] - scores[0, back], 30))
        row = out[len(out) - 1 - back]
        total = 1 + one + several
        row[0] = 1 / total
        row[1] = one / total
        row[2] = several / total
