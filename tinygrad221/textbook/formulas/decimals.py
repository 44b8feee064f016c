"""Decimal arithmetic for formulas, as on a calculator with 34 digits.

In decimal, 0.1 × 3 - 0.3 is exactly 0 and 0.3775 is exactly a tie, as they are on paper.
What is undefined comes out as NaN or infinity; nothing raises.
"""

import functools
from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

from tinygrad221.textbook.formulas.expressions import LONG_DIGITS, Arithmetic, Expression, Values

DIGITS = 34
CONTEXT = Context(prec=DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
# A sigmoid or tanh near 1 keeps all its nines.
_LONG = Context(prec=LONG_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
_NOISE = DIGITS - 3  # so many orders of magnitude below its terms, a result is rounding error
PI = Decimal("3.141592653589793238462643383279503")
E = CONTEXT.exp(1)


class _Shut(Decimal):
    """The 0 of a comparison that is false, which shuts a path: it stays 0 even times infinity.

    No other zero does. That is the policy of docs/engine.md, which the engine follows too.
    """

    def __mul__(self, other: object) -> Decimal:
        return self

    __rmul__ = __truediv__ = __mul__


_TRUE, _FALSE = Decimal(1), _Shut(0)


def _sum(terms: Sequence[Decimal]) -> Decimal:
    result = sum(terms[1:], terms[0])
    if not result:
        return _FALSE if all(term is _FALSE for term in terms) else result
    if result.adjusted() < terms[-1].adjusted() - _NOISE and terms[-1] and result.is_finite():
        return result if any(+term != term for term in terms) else Decimal(0)
    return result


@functools.lru_cache(maxsize=1024)  # a softmax asks for each one many times
def _exp(x: Decimal) -> Decimal:
    return x.exp(CONTEXT)


def _sigmoid(x: Decimal) -> Decimal:
    small = _exp(-abs(x))
    tail = small / (1 + small)
    return _LONG.subtract(1, tail) if x > 0 else tail


def _tanh(x: Decimal) -> Decimal:
    if abs(x) < Decimal("1e-17"):
        return x
    with localcontext(prec=DIGITS + 20):  # near 0, the subtraction takes up to 17 of them
        small = (-2 * abs(x)).exp()
        tail = 2 * small / (1 + small)
    return (_LONG if abs(x) > 1 else CONTEXT).subtract(1, tail).copy_sign(x)


def _softplus(x: Decimal) -> Decimal:
    small = _exp(-abs(x))
    return max(x, Decimal(0)) + (small if small.adjusted() < -DIGITS else _LONG.add(1, small).ln())


def _power(x: Decimal, n: Decimal) -> Decimal:
    return _LONG.multiply(x, x) if n == 2 else Decimal(1) if n == 0 else (+x) ** n


def _circular(name: str, x: Decimal) -> Decimal:
    import mpmath

    if not x.is_finite() or x.adjusted() > 308:
        return Decimal("NaN")
    with mpmath.workdps(DIGITS + max(x.adjusted(), 0)):
        result = +Decimal(str(getattr(mpmath, name)(mpmath.mpf(str(x)))))
    return Decimal(0) if result.adjusted() < min(x.adjusted(), 3) - _NOISE else result  # sin(pi)


DECIMAL: Arithmetic = {
    "constant": lambda value: value,
    "sum": _sum,
    "negative": lambda x: x.copy_negate() if x else x,
    "power": _power,
    "exp": _exp,
    "ln": Decimal.ln,
    "sqrt": Decimal.sqrt,
    "sin": functools.partial(_circular, "sin"),
    "cos": functools.partial(_circular, "cos"),
    "tanh": _tanh,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "relu": lambda x: Decimal(0) if x <= 0 else x,
    "leaky_relu": lambda x, slope: slope * x if x <= 0 else x,
    "abs": Decimal.copy_abs,
    "max": max,
    "min": min,
    "sign": lambda x: Decimal((x > 0) - (x < 0)),
    ">": lambda a, b: _TRUE if a > b else _FALSE,
    ">=": lambda a, b: _TRUE if a >= b else _FALSE,
}


def calculate(expression: Expression, values: Values) -> Decimal:
    with localcontext(CONTEXT):
        return expression.evaluate(values, DECIMAL)  # type: ignore[no-any-return]
