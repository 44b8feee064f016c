"""Exact arithmetic for formulas. A number that is not rational becomes a float, and stays one."""

import math
from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import TypeAlias

from tinygrad221.text.numerals import is_typed, to_decimal
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL
from tinygrad221.textbook.formulas.expressions import Expression, Values
from tinygrad221.textbook.formulas.functions import complete

Number: TypeAlias = Fraction | float
_MOST_BITS = 4000  # of a fraction that is carried on
_TYPED_DENOMINATOR = 10**6


def as_typed(number: Decimal) -> Number:
    """A given: a decimal that was typed, or a fraction such as "1/3" that gives its very digits."""
    if not number.is_finite() or abs(number.adjusted()) > 300:
        return float(number)
    if is_typed(number):
        return Fraction(number)
    short = Fraction(number).limit_denominator(_TYPED_DENOMINATOR)
    return short if CONTEXT.divide(*short.as_integer_ratio()) == number else float(number)


def _bits(x: Fraction) -> int:
    return max(part.bit_length() for part in x.as_integer_ratio())


def _power(x: Number, n: Number) -> Number:
    """Exact where the root is, as that of 9/4."""
    if isinstance(x, Fraction) and isinstance(n, Fraction) and _bits(x) * abs(n) < _MOST_BITS:
        root = x
        if n.denominator > 1:
            root = Fraction(
                *(round(math.pow(part, 1 / n.denominator)) for part in x.as_integer_ratio())
            )
        if n.denominator < _MOST_BITS and root**n.denominator == x:
            return root**n.numerator
    return math.pow(x, n)


def _transcendental(name: str) -> Callable[..., Number]:
    """Of rational numbers, it is rational only where it is 0 or 1, as exp(0) and ln(1) are."""

    def function(*numbers: Number) -> Number:
        with localcontext(CONTEXT):
            result = float(DECIMAL[name](*(to_decimal(float(x)) for x in numbers)))
        is_plain = all(isinstance(x, Fraction) and x in (0, 1) for x in numbers)
        return Fraction(result) if is_plain and result in (0, 1) else result

    return function


def _logarithm(base: int) -> Callable[[Number], Number]:
    def function(x: Number) -> Number:
        whole = round(result := math.log(x, base))
        return (
            Fraction(whole) if isinstance(x, Fraction) and Fraction(base) ** whole == x else result
        )

    return function


_EXACT = complete(
    {
        "constant": as_typed,
        "sum": sum,
        "negative": lambda x: -x,
        "power": _power,
        "sqrt": lambda x: _power(x, Fraction(1, 2)),
        "log2": _logarithm(2),
        "log10": _logarithm(10),
        "abs": abs,
        "max": max,
        "min": min,
        "floor": lambda x: Fraction(math.floor(x)),
        ">": lambda a, b: Fraction(a > b),
        ">=": lambda a, b: Fraction(a >= b),
    },
    _transcendental,
)


def exactly(formula: Expression, values: Values, approximate: Decimal) -> Number:
    """Its value as a fraction; or else `approximate`, which decimals gave, as a float."""
    try:
        result = formula.evaluate(values, _EXACT)
    except (ArithmeticError, ValueError):
        result = math.nan
    if isinstance(result, Fraction) and _bits(result) < _MOST_BITS:
        return result
    return float(approximate) if approximate else Fraction(0)  # 0 times anything
