"""Matrix products, which the networks, the cosine transform and GMM scoring all come down to."""

import numpy as np

from edgeidx.kernels.jit import helper, kernel
from edgeidx.kernels.lanes import WIDTH, aligned_zeros, load, maximum, padded, store

ROWS = 5


def pack(weights: np.ndarray, bias: np.ndarray | float = 0.0) -> np.ndarray:
    """Lay `x @ weights + bias` out for `affine`: (panels, 1 + inputs, 16), with the bias first.

    Outputs are padded with zeros to a multiple of 16.
    """
    inputs, outputs = weights.shape
    matrix = np.zeros((1 + inputs, padded(outputs)), np.float32)
    matrix[0, :outputs], matrix[1:, :outputs] = bias, weights
    panels = aligned_zeros(padded(outputs) // WIDTH, 1 + inputs, WIDTH)
    panels[:] = matrix.reshape(1 + inputs, -1, WIDTH).swapaxes(0, 1)
    return panels


@kernel
def affine(source: np.ndarray, stride: int, panels: np.ndarray, floor: float, out: np.ndarray) -> None:
    """Row r of `out` is the packed map of the inputs that start at row `r * stride` of `source`.

    The inputs may span several rows, which makes this a convolution over time. Results are raised
    to `floor`: 0 for a ReLU, minus infinity for none. Five rows share each load of the weights.
    """
    flat = source.reshape(-1)
    hop, inputs, last, width = stride * source.shape[1], panels.shape[1] - 1, len(out) - 1, out.shape[1]
    for first in range(0, len(out), ROWS):
        # Past the end, the last row is simply computed again.
        r1, r2, r3, r4 = min(first + 1, last), min(first + 2, last), min(first + 3, last), min(first + 4, last)
        x0, x1, x2, x3, x4 = flat[first * hop :], flat[r1 * hop :], flat[r2 * hop :], flat[r3 * hop :], flat[r4 * hop :]
        for index in range(len(panels)):
            panel, column = panels[index], index * WIDTH
            y0 = y1 = y2 = y3 = y4 = load(panel, 0)
            for i in range(inputs):
                weights = load(panel, (i + 1) * WIDTH)
                y0 += weights * x0[i]
                y1 += weights * x1[i]
                y2 += weights * x2[i]
                y3 += weights * x3[i]
                y4 += weights * x4[i]
            store(out, first * width + column, maximum(y0, floor))
            store(out, r1 * width + column, maximum(y1, floor))
            store(out, r2 * width + column, maximum(y2, floor))
            store(out, r3 * width + column, maximum(y3, floor))
            store(out, r4 * width + column, maximum(y4, floor))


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
