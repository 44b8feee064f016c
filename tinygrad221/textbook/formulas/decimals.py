"""Decimal arithmetic for formulas, as on a calculator with 34 digits.

In decimal, 0.1 × 3 - 0.3 is exactly 0 and 0.3775 is exactly a tie, as they are on paper.
What is undefined comes out as NaN or infinity; nothing raises.
"""

import functools
from collections.abc import Callable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_FLOOR, Context, Decimal, localcontext

from tinygrad221.textbook.formulas.expressions import LONG_DIGITS, Expression, Values
from tinygrad221.textbook.formulas.functions import complete

DIGITS = 34
CONTEXT = Context(prec=DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
# A sigmoid or tanh near 1 keeps all its nines.
_LONG = Context(prec=LONG_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
_NOISE = DIGITS - 3  # so many orders of magnitude below its terms, a result is rounding error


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


def _floor(x: Decimal) -> Decimal:
    return (x + abs(x).scaleb(-_NOISE)).to_integral_value(ROUND_FLOOR)  # 1/3 × 3 is not below 1


def _mod(a: Decimal, b: Decimal) -> Decimal:
    if abs(a / b) < 1000:  # so that 1/3 × 3 % 1 and 5pi % pi are 0
        return _sum([a, -b * _floor(a / b)])
    return _LONG.remainder(_LONG.add(_LONG.remainder(a, b), b), b)  # every digit, and b's sign


def _by_mpmath(name: str) -> Callable[..., Decimal]:
    def function(*numbers: Decimal) -> Decimal:
        import mpmath  # only now: it loads slower than most problems are solved

        if any(x.is_nan() for x in numbers):
            return Decimal("NaN")
        # Past the range of floats, a number counts as infinite. Within it, every digit counts.
        texts = [str(x if x.is_finite() and x.adjusted() <= 308 else float(x)) for x in numbers]
        whole = min(max(0, *(x.adjusted() for x in numbers)), 308)
        with mpmath.workdps(DIGITS + whole + max(map(len, texts))):
            result = getattr(mpmath, name)(*map(mpmath.mpf, texts))
            return CONTEXT.create_decimal(str(result))  # NaN, if it is complex

    return function


def _wave(name: str, x: Decimal) -> Decimal:
    result = _by_mpmath(name)(x)
    is_noise = result.is_finite() and result.adjusted() < min(x.adjusted(), 3) - _NOISE
    return Decimal(0) if is_noise else result  # sin(pi) is 0


DECIMAL = complete(
    {
        "constant": lambda value: value,
        "sum": _sum,
        "negative": lambda x: x.copy_negate() if x else x,
        "power": _power,
        "exp": _exp,
        "ln": Decimal.ln,
        "sqrt": Decimal.sqrt,
        "abs": Decimal.copy_abs,
        "max": max,
        "min": min,
        "floor": _floor,
        ">": lambda a, b: _TRUE if a > b else _FALSE,
        ">=": lambda a, b: _TRUE if a >= b else _FALSE,
        # These have a definition or a name in mpmath too, but that would lose digits or zeros.
        "sin": functools.partial(_wave, "sin"),
        "cos": functools.partial(_wave, "cos"),
        "tanh": _tanh,
        "sigmoid": _sigmoid,
        "bipolar_sigmoid": lambda x: _tanh(x / 2),
        "softplus": _softplus,
        "logaddexp": lambda a, b: max(a, b) + _softplus(-abs(a - b)),
        "expm1": _by_mpmath("expm1"),
        "log1p": _by_mpmath("log1p"),
        "log2": lambda x: _by_mpmath("log")(x, Decimal(2)),
        "log10": Decimal.log10,
        "relu": lambda x: Decimal(0) if x <= 0 else x,
        "sign": lambda x: Decimal((x > 0) - (x < 0)),
        "mod": _mod,
    },
    _by_mpmath,
)


def calculate(expression: Expression, values: Values) -> Decimal:
    with localcontext(CONTEXT):
        return expression.evaluate(values, DECIMAL)  # type: ignore[no-any-return]
