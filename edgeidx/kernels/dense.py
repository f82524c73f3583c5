"""Matrix products, which the networks, the cosine transform and GMM scoring all come down to."""

import numpy as np

from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.simd import ROOMY, WIDENS, WIDTH, Lanes, aligned_zeros, load, maximum, padded, store

ROWS = 5


def pack(weights: np.ndarray, bias: np.ndarray | float = 0.0) -> np.ndarray:
    """Lay `x @ weights + bias` out for `affine`: (panels, 1 + inputs, 16), with the bias first.

    Outputs are padded with zeros to a multiple of 16. Weights that come as float16 stay so if the CPU widens them
    cheaply: fetching them is half of a network's cost.
    """
    inputs, outputs = weights.shape
    dtype = np.float16 if weights.dtype == np.float16 and WIDENS else np.float32
    matrix = np.zeros((1 + inputs, padded(outputs)), dtype)
    matrix[0, :outputs], matrix[1:, :outputs] = bias, weights
    panels = aligned_zeros(padded(outputs) // WIDTH, 1 + inputs, WIDTH, dtype=dtype)
    panels[:] = matrix.reshape(1 + inputs, -1, WIDTH).swapaxes(0, 1)
    return panels.view(np.uint16) if dtype is np.float16 else panels


@helper
def _store_rows(out: np.ndarray, first: int, column: int, rows: tuple[Lanes, ...], floor: float) -> None:
    for row in range(min(ROWS, len(out) - first)):
        store(out[first + row], column, maximum(rows[row], floor))


@kernel
def affine(source: np.ndarray, stride: int, panels: np.ndarray, floor: float, out: np.ndarray) -> None:
    """Row r of `out` is the packed map of the inputs that start at row `r * stride` of `source`.

    The inputs may span several rows, which makes this a convolution over time. Results are raised
    to `floor`: 0 for a ReLU, minus infinity for none. Five rows share each load of the weights, and
    where there are registers enough, two panels share each load of the inputs.
    """
    flat = source.reshape(-1)
    hop = stride * source.shape[1]
    inputs = panels.shape[1] - 1
    last = len(out) - 1
    for index in range(0, len(panels), 1 + ROOMY):
        # Past the end, the last panel or row is simply computed again.
        partner = min(index + 1, len(panels) - 1)
        left, right = panels[index], panels[partner]
        for first in range(0, len(out), ROWS):
            x0 = flat[first * hop :]
            x1 = flat[min(first + 1, last) * hop :]
            x2 = flat[min(first + 2, last) * hop :]
            x3 = flat[min(first + 3, last) * hop :]
            x4 = flat[min(first + 4, last) * hop :]
            y0 = y1 = y2 = y3 = y4 = load(left, 0)
            z0 = z1 = z2 = z3 = z4 = load(right, 0)
            for i in range(inputs):
                w, v = load(left, (i + 1) * WIDTH), load(right, (i + 1) * WIDTH)
                y0, y1, y2, y3, y4 = y0 + w * x0[i], y1 + w * x1[i], y2 + w * x2[i], y3 + w * x3[i], y4 + w * x4[i]
                z0, z1, z2, z3, z4 = z0 + v * x0[i], z1 + v * x1[i], z2 + v * x2[i], z3 + v * x3[i], z4 + v * x4[i]
            _store_rows(out, first, index * WIDTH, (y0, y1, y2, y3, y4), floor)
            if ROOMY:  # otherwise the compiler drops all that led here
                _store_rows(out, first, partner * WIDTH, (z0, z1, z2, z3, z4), floor)


@helper
def add_affine_row(row: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """Add the packed map of one vector to `out`. Two sums run side by side; the length must be even."""
    for index in range(len(panels)):
        panel = panels[index]
        even, odd = load(panel, 0), load(out, index * WIDTH)
        for i in range(0, panels.shape[1] - 1, 2):
            even += load(panel, (i + 1) * WIDTH) * row[i]
            odd += load(panel, (i + 2) * WIDTH) * row[i + 1]
        store(out, index * WIDTH, even + odd)


@helper
def add_scaled(target: np.ndarray, source: np.ndarray, scale: float) -> None:
    """`target += scale * source`, over the size of `source`, a multiple of 16."""
    for offset in range(0, source.size, WIDTH):
        store(target, offset, load(target, offset) + load(source, offset) * scale)


@helper
def copy(target: np.ndarray, source: np.ndarray) -> None:
    """Fill the start of `target`. The two may overlap if `target` starts first."""
    into, values = target.reshape(-1), source.reshape(-1)
    for index in range(len(values)):
        into[index] = values[index]


@helper
def shift(window: np.ndarray, rows: int) -> None:
    """Drop the oldest rows of a window, leaving as many at its end to be overwritten."""
    copy(window, window[rows:])
