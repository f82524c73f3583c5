"""Checks every shape and value of a model, as the kernels check no bounds. A fault raises ValueError."""

import math

import numpy as np

from edgeidx.config.settings import Features
from edgeidx.kernels.simd import WIDTH
from edgeidx.kernels.tdnn import Weights
from edgeidx.models.constants import Constants
from edgeidx.models.ubm import Ubm
from edgeidx.timing import DELAY_TICKS, REACH_BLOCKS, STEP_FRAMES, STEP_TICKS

# No trained value comes near this, and sums of products of such values still fit in float32.
LARGEST_VALUE = 1e4
_LEVELS = 3


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _check_array(name: str, array: np.ndarray, *shape: int | None) -> None:
    """A length of None may be anything but 0."""
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    wanted = " by ".join("any" if length is None else str(length) for length in shape)
    _require(fits and array.size, f"{name} has the shape {array.shape}, and should be {wanted}")
    _require(array.dtype.kind == "f", f"{name} holds {array.dtype}, not floats")
    # A float16 has no fast maximum, but its bits without the sign sort as its size does.
    bits = f"u{array.itemsize}"
    sizes = array.view(bits) & (np.iinfo(bits).max >> 1)
    _require(sizes.max() <= np.array(LARGEST_VALUE, array.dtype).view(bits), f"{name} holds NaN or a huge value")


def _check_layer(name: str, weights: np.ndarray, inputs: int, outputs: int | None = None) -> int:
    """Returns its outputs. Its first row is the bias."""
    _check_array(name, weights, 1 + inputs, outputs)
    _require(weights.shape[1] % WIDTH == 0, f"{name} has {weights.shape[1]} outputs, not a multiple of {WIDTH}")
    _require(weights[1:].view(np.uint8).any(), f"{name} holds only zeros")
    return weights.shape[1]


def _check_convolutions(name: str, network: Weights, bands: int, others: set[str]) -> int:
    """Returns the width of the last."""
    shapes = network["shapes"]
    _require(shapes.dtype.kind in "iu" and shapes.shape[1:] == (3,) and len(shapes), f"{name}.shapes is no table")
    expected = {"shapes", *others, *map(str, range(len(shapes)))}
    _require(set(network) == expected, f"{name} has or lacks {', '.join(sorted(expected ^ set(network)))}")
    width, rows = bands, STEP_FRAMES
    for index, (window, stride, residual) in enumerate(shapes.tolist()):
        _require(
            0 < stride <= window and rows % stride == 0 and residual in (0, 1), f"{name}.{index} cannot be laid out so"
        )
        outputs = _check_layer(f"{name}.{index}", network[str(index)], window * width)
        _require(not residual or (outputs, stride) == (width, 1), f"{name}.{index} cannot add its input to its output")
        width, rows = outputs, rows // stride
    _require(rows == STEP_TICKS, f"{name} gives {rows} rows for a step, not {STEP_TICKS}")
    return width


def check_voice_networks(voice: Weights, recognition: Weights, bands: int) -> None:
    width = _check_convolutions("voice", voice, bands, {"output"})
    size = _check_layer("voice.output", voice["output"], width)
    width = _check_convolutions("recognition", recognition, bands, {"output"})
    _check_layer("recognition.output", recognition["output"], width, size)


def check_activity_network(network: Weights, bands: int) -> None:
    width = _check_convolutions(
        "activity", network, bands, {"gates", "memory_gates", "level_gates", "hidden", "output"}
    )
    size = len(network["hidden"]) - 1
    _check_layer("activity.hidden", network["hidden"], size, size)
    for name, inputs in (("gates", width), ("memory_gates", size), ("level_gates", _LEVELS)):
        _check_layer(f"activity.{name}", network[name], inputs, 4 * size)
    ticks, rest = divmod(_check_layer("activity.output", network["output"], size), 3)
    is_in_reach = STEP_TICKS + DELAY_TICKS <= ticks <= REACH_BLOCKS * STEP_TICKS + DELAY_TICKS
    _require(is_in_reach and not rest, "activity.output has an impossible number of ticks")


def check_ubm(ubm: Ubm, features: Features) -> None:
    mixture = ubm.mixture
    _check_array("weights", mixture.weights, None)
    gaussians = len(mixture.weights)
    _check_array("means", mixture.means, gaussians, features.size)
    _check_array("variances", mixture.variances, gaussians, features.size)
    _require(mixture.weights.min() > 0 and mixture.variances.min() > 1e-9, "a weight or a variance is not positive")
    _require(ubm.partitions, "classes is empty")
    for level, partition in enumerate(ubm.partitions):
        classes = partition.classes
        _require(classes.dtype.kind in "iu" and classes.shape == (gaussians,), "classes is not one for each Gaussian")
        _require(0 <= classes.min() <= classes.max() < gaussians, "classes holds an impossible class")
        _check_array(f"eigenvoices.{level}", partition.eigenvoices, gaussians, features.size, None)
    finest = ubm.partitions[-1]
    _check_array("discriminant", ubm.discriminant, (finest.classes.max() + 1) * finest.eigenvoices.shape[2], None)
    _require(ubm.discriminant.shape[1] % WIDTH == 0, f"discriminant's columns are not a multiple of {WIDTH}")


def check_constants(constants: Constants) -> None:
    numbers = [*constants.packed()[0].tolist(), *constants.shares.values(), *constants.change_weights.values()]
    _require(all(math.fabs(number) <= LARGEST_VALUE for number in numbers), "a constant is huge")
    for name in (
        "young_seconds",
        "merge_young_seconds",
        "newcomer_prior",
        "overlap_nearby_blocks",
        "recent_young_seconds",
        "stray_seconds",
        "speech_threshold",
    ):
        _require(getattr(constants, name) > 0, f"the constant {name} is not positive")
    _require(constants.speech_threshold < 1, "the constant speech_threshold is not below 1")
    shares = constants.shares.values()
    _require(min(shares, default=1) >= 0 and max(shares, default=1) > 0, "the shares are negative, or all 0")
