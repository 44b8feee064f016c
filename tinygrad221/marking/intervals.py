"""Arithmetic on ranges, for numbers that are known only to their last digit."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import localcontext
from typing import NamedTuple

from tinygrad221.text.numerals import to_decimal
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL
from tinygrad221.textbook.formulas.functions import FUNCTIONS, Function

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
    return _make(Interval, (0.0 if abs(low) < noise else low, 0.0 if abs(high) < noise else high))


def _power(base: Interval, exponent: Interval) -> Interval:
    bases = [*base, 0.0] if base.low < 0 < base.high else base
    return hull(*(math.pow(x, n) for x in bases for n in exponent))


def _telling_points(function: Function, x: Interval) -> set[float]:
    """Where in `x` the function may be highest or lowest: the ends, and around each break."""
    breaks = function.breaks
    if period := function.period:  # a wave is up at one break and down at the next
        first = math.floor(x.low / period)
        breaks = tuple(at + k * period for at in breaks for k in range(first, first + 3))
    around = (math.nextafter(at, side) for at in breaks for side in (-math.inf, at, math.inf))
    return {*x, *(point for point in around if x.low < point < x.high)}


def _over_ranges(function: Function) -> Callable[..., Interval]:
    quick = next((getattr(math, x) for x in function.spellings if hasattr(math, x)), None)

    def at(*point: float) -> float:
        if quick:
            with suppress(ValueError, OverflowError):
                return float(quick(*point))
        with localcontext(CONTEXT):
            return float(DECIMAL[function.name](*map(to_decimal, point)))

    @functools.lru_cache(maxsize=1024)  # each account of a sheet asks for much the same
    def over(*ranges: Interval) -> Interval:
        points = itertools.product(*(_telling_points(function, x) for x in ranges))
        values = [y for y in itertools.starmap(at, points) if not math.isnan(y)]
        return hull(*values) if values else UNDEFINED

    return over


def _mod(a: Interval, b: Interval) -> Interval:
    """Its breaks move with b. Across one, it takes every value from 0 to b."""
    fewest, most = (round(times, 12) // 1 for times in a / b)  # on paper, 0.3 / 0.1 is exactly 3
    return add([a, hull(-most) * b]) if fewest == most else hull(0, *b)


INTERVALS: Mapping[str, Callable[..., Interval]] = {
    **{name: _over_ranges(function) for name, function in FUNCTIONS.items()},
    "constant": functools.lru_cache(lambda value: hull(float(value))),
    "sum": add,
    "negative": Interval.__neg__,
    "power": _power,
    "mod": _mod,
}
