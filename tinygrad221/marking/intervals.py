"""Arithmetic on ranges, for numbers that are known only to their last digit."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tinygrad221 import maths

_make = tuple.__new__  # several times faster than calling a NamedTuple


class Interval(NamedTuple):
    low: float
    high: float

    def __mul__(self, other: "Interval") -> "Interval":  # type: ignore[override]
        (a, b), (c, d) = self, other
        ends = sorted((a * c, a * d, b * c, b * d))
        return _make(Interval, (ends[0], ends[3]))

    def __neg__(self) -> "Interval":
        return _make(Interval, (-self.high, -self.low))

    def __truediv__(self, other: "Interval") -> "Interval":
        low, high = other
        if low == high == 0:  # nobody writes infinity: where x is 0, they put 0
            return other
        return ANYTHING if low <= 0 <= high else self * Interval(1 / high, 1 / low)

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


ANYTHING, UNDEFINED = Interval(-math.inf, math.inf), Interval(math.nan, math.nan)


def hull(*numbers: float) -> Interval:
    return Interval(min(numbers), max(numbers))


def add(terms: Sequence[Interval]) -> Interval:
    low = high = 0.0
    for least, most in terms:
        low, high = low + least, high + most
    noise = 1e-14 * abs(terms[0].low)  # on paper, 0.1 + 0.2 - 0.3 is exactly 0
    return _make(Interval, (low if abs(low) > noise else 0.0, high if abs(high) > noise else 0.0))


def _rising(function: Callable[..., float]) -> Callable[..., Interval]:
    """For a function that never falls as any argument rises."""
    return lambda *ranges: _make(Interval, [function(*ends) for ends in zip(*ranges, strict=True)])


def _power(base: Interval, exponent: Interval) -> Interval:
    bases = [*base, 0.0] if base.low < 0 < base.high else base
    return hull(*(math.pow(x, n) for x in bases for n in exponent))


def _wave(function: Callable[[float], float]) -> Callable[[Interval], Interval]:
    def over(x: Interval) -> Interval:
        first = math.ceil(x.low / (math.pi / 2))  # peaks and troughs lie on quarter turns
        turns = [k * math.pi / 2 for k in range(first, first + 4)]
        return hull(*map(function, [*x, *(turn for turn in turns if turn <= x.high)]))

    return over


def _leaky_relu(x: Interval, slope: Interval) -> Interval:
    ends = [*x, 0.0] if x.low < 0 < x.high else x
    return hull(*(end if end > 0 else end * leak for end in ends for leak in slope))


INTERVALS: Mapping[str, Callable[..., Interval]] = {
    "constant": functools.lru_cache(lambda value: hull(float(value))),
    "sum": add,
    "negative": Interval.__neg__,
    "power": _power,
    "exp": _rising(math.exp),
    "ln": _rising(maths.quiet_log),
    "sqrt": _rising(lambda x: math.sqrt(max(x, 0))),
    "sin": _wave(math.sin),
    "cos": _wave(math.cos),
    "tanh": _rising(math.tanh),
    "sigmoid": _rising(maths.sigmoid),
    "softplus": _rising(maths.softplus),
    "relu": _rising(lambda x: max(x, 0.0)),
    "leaky_relu": _leaky_relu,
    "abs": lambda x: Interval(max(x.low, -x.high, 0.0), max(-x.low, x.high)),
    "max": _rising(max),
    "min": _rising(min),
    "sign": _rising(lambda x: float((x > 0) - (x < 0))),
    ">": lambda a, b: Interval(float(a.low > b.high), float(a.high > b.low)),
    ">=": lambda a, b: Interval(float(a.low >= b.high), float(a.high >= b.low)),
}
