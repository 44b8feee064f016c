"""Random numbers for compiled dropout. Each is a hash, so it is the same in any thread or order."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from tinygrad221 import maths, nn
from tinygrad221.compiler.elementary import from_bits, with_integer
from tinygrad221.compiler.tracers import OWN_CODE, Tracer
from tinygrad221.engine import Value
from tinygrad221.maths import SHUT, Number

# Vigna's SplitMix64: a step by the golden ratio, then rounds of a shift and a multiplication.
_GOLDEN, _ROUNDS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_FOR_EACH_ROW = 2**24 + 1  # more draws than a row can make


def _of_numbers(key: Number, serial: Number) -> float:
    z = (int(key) * _FOR_EACH_ROW + int(serial)) * _GOLDEN % 2**64
    for shift, factor in _ROUNDS:
        z = (z ^ z >> shift) * factor % 2**64
    return (z >> 12) / 2**52


def _of_tracers(key: Number, serial: Number) -> Number:
    row, draw = (Tracer("fptosi {floats} {0} to {ints}", x) for x in (key, serial))
    z = Tracer("add {ints} {0}, {1}", with_integer("mul", row, _FOR_EACH_ROW), draw)
    z = with_integer("mul", z, _GOLDEN)
    for shift, factor in _ROUNDS:
        z = Tracer("xor {ints} {0}, {1}", z, with_integer("lshr", z, shift))
        z = with_integer("mul", z, factor)
    return from_bits(with_integer("or", with_integer("lshr", z, 12), 1023 << 52)) - 1  # 1.xxx - 1


uniform = maths.Function(_of_numbers, lambda key, serial, y: (SHUT, SHUT), name="uniform")
OWN_CODE[uniform] = _of_tracers


def drawing_by(key: Value | None, f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, in which dropout draws by `key`, the number of the row. Without a key it is off."""

    def call(*arguments: Any) -> Any:
        draws = map(functools.partial(uniform, key), itertools.count())
        with nn.drawing_from(None if key is None else draws.__next__):
            return f(*arguments)

    vars(call)["__wrapped__"] = f
    return call
