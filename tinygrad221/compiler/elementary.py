"""Machine code for those functions of `maths` that branch, or that training spends its time in.

The C library takes one number at a time. So `exp`, `log` and their kin are spelt out as
polynomials, which fill a vector, and are right to a few units in the last place.
"""

import math
import struct
from collections.abc import Sequence
from decimal import Context, Decimal

from tinygrad221 import maths
from tinygrad221.compiler import lookups
from tinygrad221.compiler.tracers import OWN_CODE, Tracer
from tinygrad221.maths import Number

# log 2 in two parts. The first has so few bits that an exponent times it is exact.
_LN2_HIGH = math.floor(math.log(2) * 2**42) / 2**42
_LN2_LOW = float(Decimal(2).ln(Context(prec=40)) - Decimal(_LN2_HIGH))
_FAR = 746  # from here on, exp(-x) is 0 and exp(x) is inf
_ROUNDER = 1.5 * 2**52  # a float this large has no bits left for a fraction


def _if(comparison: str, a: Number, b: Number, then: Number, otherwise: Number) -> Tracer:
    holds = Tracer("fcmp " + comparison + " {floats} {0}, {1}", a, b)
    return Tracer("select {bools} {0}, {floats} {1}, {floats} {2}", holds, then, otherwise)


def if_at_most(x: Number, limit: Number, then: Number, otherwise: Number) -> Tracer:
    return _if("ole", x, limit, then, otherwise)


def maximum(a: Number, b: Number) -> Tracer:
    return _if("uno", b, b, b, _if("ogt", b, a, b, a))


def minimum(a: Number, b: Number) -> Tracer:
    return _if("uno", b, b, b, _if("olt", b, a, b, a))


def quiet_product(a: Number, b: Number) -> Tracer:
    return _if("oeq", a, 0, a, _if("oeq", b, 0, b, a * b))


def sqrt(x: Tracer) -> Tracer:
    return Tracer("sqrt", x)


def _truncated(a: Number, b: Number) -> tuple[Tracer, Tracer]:
    """C's remainder has the sign of a, Python's that of b. Also gives 1 where they differ."""
    rest = Tracer("frem {floats} {0}, {1}", a, b)
    return rest, _if("olt", rest * Tracer("copysign", 1, b), 0, 1, 0)


def mod(a: Number, b: Number) -> Tracer:
    rest, differs = _truncated(a, b)
    return Tracer("copysign", if_at_most(differs, 0, rest, rest + b), b)


def quotient(a: Number, b: Number) -> Tracer:
    rest, differs = _truncated(a, b)
    return Tracer("round", (a - rest) / b - differs)


def multiply_add(a: Number, b: Number, c: Number) -> Tracer:
    """a * b + c, in one instruction where the CPU has it."""
    return Tracer("fmuladd", a, b, c)


def _polynomial(x: Tracer, coefficients: Sequence[Number]) -> Number:
    """Estrin's scheme: pairs of terms make a polynomial in x², and need not wait for each other."""
    if len(coefficients) == 1:
        return coefficients[0]
    even, odd = coefficients[::2], coefficients[1::2]
    pairs = [multiply_add(x, high, low) for low, high in zip(even, odd, strict=False)]
    return _polynomial(x * x, [*pairs, *even[len(odd) :]])


def _bits(x: Tracer) -> Tracer:
    return Tracer("bitcast {floats} {0} to {ints}", x)


def from_bits(bits: Tracer) -> Tracer:
    return Tracer("bitcast {ints} {0} to {floats}", bits)


def with_integer(opcode: str, bits: Tracer, integer: int) -> Tracer:
    (same_bits,) = struct.unpack("d", struct.pack("Q", integer))  # constants are floats
    return Tracer(opcode + " {ints} {0}, {1}", bits, _bits(same_bits))


def _two_to_the(rounded: Tracer, plus: int = 0) -> Tracer:
    """2 ** (k + plus), given k + _ROUNDER, whose last bits are moved to a float's exponent."""
    return from_bits(with_integer("shl", with_integer("add", _bits(rounded), 1023 + plus), 52))


def _split_exp(x: Tracer) -> tuple[Tracer, Tracer, Tracer, Tracer]:
    """exp(x) = 2**k c (1 + r q), with c almost 1 and r small. Gives k + _ROUNDER, c, r and q."""
    rounded = multiply_add(x, 1 / math.log(2), _ROUNDER)
    k = rounded - _ROUNDER
    r = multiply_add(k, -_LN2_HIGH, x)
    q = _polynomial(r, [1 / math.factorial(n) for n in range(1, 14)])
    return rounded, multiply_add(k, -_LN2_LOW, 1), r, q


def exp(x: Tracer) -> Tracer:
    x = _if("olt", x, -_FAR, -_FAR, _if("ogt", x, _FAR, _FAR, x))
    rounded, c, r, q = _split_exp(x)
    shift = if_at_most(x, 0, 64, -64)  # 2**k itself may not fit in a float
    near = multiply_add(c * r, q, c) * _two_to_the(rounded + shift)
    return near * if_at_most(x, 0, 2.0**-64, 2.0**64)


def _decay_parts(x: Tracer) -> tuple[Tracer, Tracer, Tracer]:
    """exp(-|x|) as a q + b, unless it is too small for a float."""
    rounded, c, r, q = _split_exp(-abs(x))
    scale = _two_to_the(rounded, plus=64) * (c * 2.0**-64)
    return scale * r, q, scale


def _decay(x: Tracer, plus: float = 0) -> Tracer:
    """exp(-|x|) + plus, which keeps its digits even if plus is -1."""
    a, q, b = _decay_parts(x)
    return _if("ogt", abs(x), _FAR, plus, multiply_add(a, q, b + plus if plus else b))


def sigmoid(x: Tracer) -> Tracer:
    """Online training waits for q and then for the division, so no choice comes between them."""
    a, q, b = _decay_parts(x)
    numerator = multiply_add(if_at_most(x, 0, a, 0), q, if_at_most(x, 0, b, 1))
    return _if("ogt", abs(x), _FAR, if_at_most(x, 0, 0, 1), numerator / multiply_add(a, q, b + 1))


def sigmoid_slope(x: Tracer) -> Tracer:
    return sigmoid(x) * sigmoid(-x)


def sech(x: Tracer) -> Tracer:
    small = _decay(x)
    return 2 * small * (1 / multiply_add(small, small, 1))


def tanh(x: Tracer) -> Tracer:
    small, gap = _decay(x), _decay(x, plus=-1)
    inverse = 1 / multiply_add(small, small, 1)  # the same division as in sech, its slope
    near_one = multiply_add(-2 * small * small, inverse, 1)
    size = _if("olt", small, 0.5, near_one, multiply_add(gap, small, gap) * inverse)
    return Tracer("copysign", size, x)


def softplus(x: Tracer) -> Tracer:
    small = _decay(x)
    above_root_two = _if("ogt", small, math.sqrt(2) - 1, 1, 0)
    excess = (small - above_root_two) * (1 - above_root_two / 2)
    return if_at_most(x, 0, 0, x) + _log_of_parts(above_root_two, excess)


def _log_of_parts(k: Tracer, excess: Tracer) -> Tracer:
    """log(2**k (1 + excess)) for a small excess, from log((1 + s) / (1 - s)) = 2s + 2s³/3 + …"""
    s = excess / (2 + excess)
    tail = s * s * _polynomial(s * s, [2 / n for n in range(3, 23, 2)])
    fraction = multiply_add(s, tail - excess, excess)
    return multiply_add(k, _LN2_HIGH, multiply_add(k, _LN2_LOW, fraction))


def _log_of_normal(x: Tracer, scaled_by: Number = 0) -> Tracer:
    """log(x / 2**scaled_by), for an x that is positive, finite and not tiny."""
    (root_half,) = struct.unpack("q", struct.pack("d", math.sqrt(0.5)))
    bits = with_integer("sub", _bits(x), root_half)
    k = Tracer("sitofp {ints} {0} to {floats}", with_integer("ashr", bits, 52))
    mantissa = from_bits(with_integer("add", with_integer("and", bits, 2**52 - 1), root_half))
    return _log_of_parts(k - scaled_by, mantissa - 1)


def log(x: Tracer) -> Tracer:
    normal = _if("olt", x, 2.0**-1000, x * 2.0**64, x)  # the tiniest floats have no exponent
    y = _log_of_normal(normal, _if("olt", x, 2.0**-1000, 64, 0))
    undefined = _if("oeq", x, 0, -math.inf, math.nan)
    return _if("ogt", x, 0, _if("oeq", x, math.inf, x, y), undefined)


def log_of_total(total: Tracer, small: Tracer) -> Tracer:
    """`log_of_sum`, given also the sum of the terms below 1, which shows what the rounding lost."""
    return _log_of_normal(total) + if_at_most(2, total, 0, (small - (total - 1)) * (1 / total))


def position(index: Number, count: Number) -> Tracer:
    """NaN for an index that Python would refuse."""
    place = _if("olt", index, 0, index + count, index)
    is_whole = _if("oeq", Tracer("floor", place), place, place, math.nan)
    return _if("oge", place, 0, _if("olt", place, count, is_whole, math.nan), math.nan)


def quiet_power(x: Number, n: Number) -> Number:
    return (x + 0.0) ** n  # adding 0 turns -0 into 0, whose inverse is inf, as in the engine


_SPELT_OUT = (
    if_at_most, maximum, minimum, mod, quotient, sqrt, exp, log, sigmoid, sigmoid_slope,
    sech, tanh, softplus, quiet_product, quiet_power,
)  # fmt: skip
OWN_CODE.update({getattr(maths, code.__name__): code for code in _SPELT_OUT})
OWN_CODE[lookups.position] = position
OWN_CODE[maths.quiet_log] = log  # machine code never raises
