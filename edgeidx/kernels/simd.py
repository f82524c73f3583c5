"""Sixteen float32 values that kernels treat as one number.

LLVM maps them to one AVX-512 register, two of AVX2 or four of NEON, so one source is vectorized
everywhere. `+ - * /` work lane by lane, and a plain number stands for sixteen copies of itself.
"""

import math
import mmap
import operator
import platform
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from edgeidx.kernels.jit import helper

WIDTH = 16
Lanes: TypeAlias = Any

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
# Whether 32 lanes' worth of registers exist, against 8 elsewhere; and whether float16 widens in one instruction.
ROOMY = "+avx512f" in _FEATURES
WIDENS = "+f16c" in _FEATURES or platform.machine() == "aarch64"

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _LanesType()


def padded(size: int) -> int:
    """The next multiple of the width."""
    return -(-size // WIDTH) * WIDTH


def resident_zeros(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """For a meeting's large tables. Their memory is all taken now, and all given back when they are dropped."""
    pages = mmap.mmap(-1, math.prod(shape) * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
    return np.frombuffer(pages, dtype).reshape(shape)


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """An array that starts on a cache line, where a load of lanes costs half as much."""
    size = math.prod(shape)
    raw: np.ndarray = np.zeros(size + 2 * WIDTH, dtype)
    skip = -raw.ctypes.data % 64 // raw.itemsize
    return raw[skip : skip + size].reshape(shape)


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    def vector(value: Any, numba_type: Any) -> Any:
        if numba_type == _LANES:
            return value
        scalar = context.cast(builder, value, numba_type, types.float32)
        first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return [vector(value, numba_type) for value, numba_type in zip(values, signature.args, strict=True)]


def _define_operator(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def result_type(context: Any) -> Callable[..., Any]:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    @lower_builtin(symbol, _LanesType, _LanesType)
    @lower_builtin(symbol, _LanesType, types.Number)
    @lower_builtin(symbol, types.Number, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, values), flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _lanewise(build: Callable[..., Any], result: Any = _LANES) -> Any:
    """An intrinsic of one vector from a function that builds its instructions."""

    def typed(typing_context: Any, value: Any) -> Any:
        return result(value), lambda context, builder, *call: build(builder, *_vectors(context, builder, *call))

    return intrinsic(typed)


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: Any = _FLOATS) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), lanes.as_pointer())


def _is_flat_float32(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def load(typing_context: Any, array: Any, offset: Any) -> Any:
    """The lanes that start `offset` elements into a contiguous array of any shape.

    It holds float32, or float16 viewed as uint16, for which numba has no type.
    """

    def widen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, ir.VectorType(ir.HalfType(), WIDTH))
        return builder.fpext(builder.load(address, align=2), _FLOATS)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    if array.dtype == types.uint16 and array.layout == "C":
        return _LANES(array, types.intp), widen
    return (_LANES(array, types.intp), generate) if _is_flat_float32(array) else None


@intrinsic
def store(typing_context: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.none(array, types.intp, _LANES), generate) if _is_flat_float32(array) else None


@intrinsic
def transpose(typing_context: Any, square: Any) -> Any:
    """Of the 16 by 16 floats at the start of an array, in place: four rounds of shuffling halves like cards."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        places = [
            _address(context, builder, signature, [values[0], ir.IntType(32)(row * WIDTH)]) for row in range(WIDTH)
        ]
        rows, half = [builder.load(place, align=4) for place in places], WIDTH // 2
        zips = [_INTEGERS([start + lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH)]) for start in (0, half)]
        for _ in range(4):
            rows = [builder.shuffle_vector(rows[row], rows[row + half], each) for row in range(half) for each in zips]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place, align=4)

    return (types.none(square), generate) if _is_flat_float32(square) else None


@intrinsic
def maximum(typing_context: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", first, second), first, second)

    return _LANES(left, right), generate


def _reduce(builder: Any, name: str, *arguments: Any) -> Any:
    function_type = ir.FunctionType(ir.FloatType(), [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.vector.reduce.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=["reassoc", "nnan"])


splat = _lanewise(lambda builder, value: value)
total = _lanewise(lambda builder, value: _reduce(builder, "fadd", ir.FloatType()(0), value), types.float32)
largest = _lanewise(lambda builder, value: _reduce(builder, "fmax", value), types.float32)
_truncated = _lanewise(lambda builder, value: builder.sitofp(builder.fptosi(value, _INTEGERS), _FLOATS))
_from_exponent_field = _lanewise(
    lambda builder, value: builder.bitcast(builder.shl(builder.fptosi(value, _INTEGERS), _INTEGERS(23)), _FLOATS)
)
_exponent_field = _lanewise(
    lambda builder, value: builder.sitofp(builder.lshr(builder.bitcast(value, _INTEGERS), _INTEGERS(23)), _FLOATS)
)

_LN2 = float(np.log(2))
_BIAS = 127


@helper
def exp(x: Lanes) -> Lanes:
    """Good to 1e-5 of the result for x up to 80. Below -60 it gives exp(-60), which keeps clear of slow denormals."""
    x = maximum(x, -60)
    field = _truncated(x * (1 / _LN2) + (_BIAS + 0.5))
    rest = x - (field - _BIAS) * _LN2
    series = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest * (1 / 720))))))
    return series * _from_exponent_field(field)


@helper
def log(x: Lanes) -> Lanes:
    """For x from 1e-37 to 1e37."""
    field = _exponent_field(x * 2**0.5)
    mantissa = x * _from_exponent_field(2 * _BIAS - field)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    return (field - _BIAS) * _LN2 + ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))


@helper
def sigmoid(x: Lanes) -> Lanes:
    return 1 / (1 + exp(0 - maximum(x, -60)))


@helper
def dot(left: np.ndarray, right: np.ndarray) -> float:
    """For vectors whose length is a multiple of the width."""
    products = splat(0)
    for offset in range(0, len(left), WIDTH):
        products += load(left, offset) * load(right, offset)
    return total(products)
