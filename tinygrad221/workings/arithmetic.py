"""Formulas on `Value`s, so that autodiff can differentiate them."""

import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from tinygrad221 import maths
from tinygrad221.engine import Value
from tinygrad221.maths import Number
from tinygrad221.recording import graph
from tinygrad221.textbook.formulas.expressions import Arithmetic
from tinygrad221.textbook.formulas.functions import FUNCTIONS, Function

# Past these a fraction becomes a float: 1.1^9^9 has more digits than there is time to find.
_MOST_BITS, _MOST_EXPONENT = 1000, 64


def exactly(number: Decimal) -> Number:
    return Fraction(number) if abs(number.adjusted()) < _MOST_BITS else float(number)


def _number_of(x: Number) -> Number:
    return x.data if isinstance(x, Value) else x


def _as_float(x: Number) -> Number:
    if not isinstance(x, Value):
        return float(x)
    x.data = float(x.data)
    return x


def kept_short(x: Number) -> Number:
    number = _number_of(x)
    parts = number.as_integer_ratio() if isinstance(number, Fraction | int) else ()
    return _as_float(x) if any(part.bit_length() > _MOST_BITS for part in parts) else x


def _power(x: Number, n: Number) -> Number:
    is_vast = type(size := _number_of(n)) in (Fraction, int) and abs(size) > _MOST_EXPONENT
    return kept_short(maths.power(x, _as_float(n) if is_vast else n))


def method_name(function: Function) -> str | None:
    """What `Value` calls it: ln is `log`, and abs is `__abs__`."""
    names = (name for x in function.spellings for name in (x, f"__{x}__"))
    return next((name for name in names if hasattr(Value, name)), None)


def _method(name: str) -> Callable[..., Number]:
    def apply(x: Number, *others: Number) -> Number:
        result = getattr(x if isinstance(x, Value) else Value(x), name)(*others)
        return result if any(isinstance(item, Value) for item in (x, *others)) else result.data

    return apply


def _sum(terms: list[Number]) -> Number:
    """a + (-b) is recorded as the a - b that was written."""
    result = terms[0]
    for term in terms[1:]:
        subtracted = isinstance(term, Value) and term._op == "neg" and not term.label
        result = result - graph.inputs(term)[0] if subtracted else result + term
    return result


ON_VALUES: Arithmetic = {
    **{name: _method(found) for name, f in FUNCTIONS.items() if (found := method_name(f))},
    "constant": float,
    "power": _power,
    "negative": operator.neg,
    "sum": _sum,
}
