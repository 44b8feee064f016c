"""How far honest rounding can move a line: any part of it may be cut short on the way."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tinygrad221.marking.intervals import INTERVALS, Interval, add, hull
from tinygrad221.textbook.formulas.expressions import (
    Call,
    Constant,
    Expression,
    Negative,
    Power,
    Product,
    Quotient,
    Ref,
    Sum,
)

FLOAT_FIGURES = 11  # the replay itself is in floats, and can be trusted no further
_ALL_DECIMALS = 290
_NUDGE = 1e-7  # of the last digit: a float's 0.755 may be a little short of the decimal
_ONE = hull(1.0)


class Precision(NamedTuple):
    """So many decimals, or so many significant figures where those are fewer."""

    decimals: int
    figures: int = FLOAT_FIGURES

    @property
    def in_figures(self) -> "Precision":
        return Precision(_ALL_DECIMALS, min(self.figures, max(self.decimals - 1, 3)))

    def decimals_at(self, x: float) -> int:
        if not 0 < abs(x) < math.inf:
            return self.decimals
        return min(self.decimals, self.figures - 1 - math.floor(math.log10(abs(x))))

    def loosen(self, x: Interval) -> Interval:
        """All that `x` can become if it is rounded or truncated here, or later, or not at all."""
        return Interval(-self._highest(-x.low), self._highest(x.high))

    def _highest(self, x: float) -> float:
        if not 1e-280 < abs(x) < 1e280:
            return x
        scale = 10.0 ** self.decimals_at(x)
        if x < 0:  # truncated
            return math.ceil(x * scale - _NUDGE) / scale
        once_or_twice, later = math.floor(x * scale + 0.55), math.ceil(x * scale * 10 - _NUDGE) / 10
        return max(once_or_twice, later) / scale


Loosen = Callable[[Interval], Interval]


def reach(node: Expression, values: Mapping[str, Interval], loosen: Loosen) -> Interval:
    """All that a calculator may show for `node`, if any of its parts was cut by `loosen`."""

    def part(x: Expression) -> Interval:
        if isinstance(x, Ref):
            return values[x.name]
        result = reach(x, values, loosen)
        is_typed = isinstance(x, Constant) and x.symbol not in ("pi", "e")
        return result if is_typed or isinstance(x, Negative) else loosen(result)

    parts = [part(x) for x in node.parts]
    match node:
        case Product():
            return _product(parts, loosen)
        case Sum():
            return add(parts)
        case Negative():
            return -parts[0]
        case Quotient(parts=(Sum(parts=terms), Constant())):  # a mean, perhaps term by term
            shares = add([loosen(part(term) / parts[1]) for term in terms])
            return hull(*shares, *parts[0] / parts[1])
        case Quotient():
            return parts[0] / parts[1]
        case Call(function=name) if name in _BY_HAND and max(map(abs, parts[0])) < 700:
            up, down = (loosen(INTERVALS["exp"](z)) for z in (parts[0], -parts[0]))
            return _BY_HAND[name](up, down, loosen)
        case Call(function=name):
            return INTERVALS[name](*parts)
        case Power():
            return INTERVALS["power"](*parts)
    return node.evaluate(values, INTERVALS)  # type: ignore[no-any-return]


def _product(factors: Sequence[Interval], loosen: Loosen) -> Interval:
    """A few factors may be multiplied in any order, and a long row of them from the left."""
    if len(factors) == 2:
        return factors[0] * factors[1]
    if len(factors) > 4:
        return functools.reduce(lambda so_far, x: loosen(so_far * x), factors)
    orders = (
        loosen(_product([*factors[:k], *factors[k + 1 :]], loosen)) * last
        for k, last in enumerate(factors)
    )
    return hull(*(end for order in orders for end in order))


def _sigmoid(up: Interval, down: Interval, loosen: Loosen) -> Interval:
    return _ONE / loosen(add([_ONE, down]))


def _tanh(up: Interval, down: Interval, loosen: Loosen) -> Interval:
    return hull(*((p - q) / (p + q) for p, q in [(up.low, down.high), (up.high, down.low)]))


def _bipolar(up: Interval, down: Interval, loosen: Loosen) -> Interval:
    return add([hull(2.0) * loosen(_sigmoid(up, down, loosen)), -_ONE])


# From e^z and e^-z, each written down.
_BY_HAND = {"sigmoid": _sigmoid, "tanh": _tanh, "bipolar_sigmoid": _bipolar}
