"""Elementary functions for every number type, so that a derivative rule is written once.

Each is defined here for plain numbers. Any other type answers by name: a `Value` records a
node, a SymPy expression builds a formula, the compiler's tracer emits an instruction.
"""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, TypeAlias

Number: TypeAlias = Any  # whatever has + - * / and answers to the functions below
PLAIN = frozenset({float, int, Fraction})


def as_number(data: Any) -> Number | None:
    """Return `data` as the engine computes with it, or None if it is no number."""
    if type(data) in PLAIN or is_symbolic(data):
        return data
    if isinstance(data, int):
        return int(data)
    return float(data) if isinstance(data, Real) or _is_numpy_scalar(data) else None


def _is_numpy_scalar(data: Any) -> bool:
    """NumPy's booleans, and its arrays without axes, are not registered as `Real`."""
    return (
        type(data).__module__ == "numpy"
        and getattr(data, "ndim", None) == 0
        and (data.dtype.kind in "biuf")
    )


def is_symbolic(data: object) -> bool:
    sympy = sys.modules.get("sympy")  # nobody holds a symbol without having imported SymPy
    return sympy is not None and isinstance(data, sympy.Expr)


def is_finite(number: Number) -> bool:
    """Fractions, whole numbers and symbols always are."""
    return not isinstance(number, float | Decimal) or math.isfinite(number)


def _generic(on_plain: Callable[..., Number]) -> Callable[..., Number]:
    """Extend a function of plain numbers to the other number types."""

    @functools.wraps(on_plain)
    def function(*arguments: Number) -> Number:
        for argument in arguments:
            if type(argument) not in PLAIN:
                return _ask(on_plain, *arguments)
        return on_plain(*arguments)

    return function


def _ask(on_plain: Callable[..., Number], *arguments: Number) -> Number:
    name = on_plain.__name__
    for argument in arguments:
        if hasattr(argument, "_elementary"):
            return argument._elementary(name, *arguments)
    if any(map(is_symbolic, arguments)):
        from tinygrad221.recording import symbols

        return getattr(symbols, name)(*arguments)
    return on_plain(*map(float, arguments))


exp = _generic(math.exp)
log = _generic(math.log)
sqrt = _generic(math.sqrt)
sin = _generic(math.sin)
cos = _generic(math.cos)
tanh = _generic(math.tanh)


@_generic
def sech(x: float) -> float:
    """1 / cosh(x), which does not overflow."""
    small = math.exp(-abs(x))
    return 2 * small / (1 + small * small)


@_generic
def sigmoid(x: float) -> float:
    """1 / (1 + exp(-x)), which does not overflow."""
    small = math.exp(-abs(x))
    return (1 if x >= 0 else small) / (1 + small)


@_generic
def sigmoid_slope(x: float) -> float:
    """sigmoid(x) × (1 - sigmoid(x)), which keeps its digits where the sigmoid is near 1."""
    small = math.exp(-abs(x))
    return 1 / (1 + small) * (small / (1 + small))


@_generic
def log_of_sum(*terms: float) -> float:
    """log(Σ terms) where the largest term is 1, which keeps the digits of the small ones."""
    return math.log1p(math.fsum([-1, *terms]))


@_generic
def softplus(x: float) -> float:
    """log(1 + exp(x)), which does not overflow."""
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


@_generic
def maximum(a: float, b: float) -> float:
    """The larger; NaN if either is."""
    return b if b > a or b != b else a


@_generic
def minimum(a: float, b: float) -> float:
    """The smaller; NaN if either is."""
    return b if b < a or b != b else a


def power(x: Number, n: Number) -> Number:
    """x to the n: exact where it can be, and an error where `**` would turn complex."""
    if type(x) is float and type(n) in PLAIN:
        return math.pow(x, n)
    if type(x) in PLAIN and type(n) in PLAIN:
        return x**n if n % 1 == 0 and (x or n >= 0) else math.pow(x, n)
    return _ask(power, x, n)


# A slope may be infinite or undefined where the value is fine, so slopes use these two.


def quiet_power(x: Number, n: Number) -> Number:
    """`power`, with inf or NaN in place of an error."""
    if type(x) not in PLAIN or type(n) not in PLAIN:
        return _ask(quiet_power, x, n)
    try:
        return power(x, n)
    except (ValueError, OverflowError):
        if x < 0 and n % 1:
            return math.nan
        return -math.inf if x < 0 and n % 2 else math.inf


@_generic
def quiet_log(x: float) -> float:
    """`log`, with -inf or NaN in place of an error."""
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan


@_generic
def quiet_product(a: Number, b: Number) -> Number:
    """a * b, but 0 where either is 0. Only for formulas whose limit that is, such as 0 log 0."""
    return a and b and a * b


@_generic
def if_at_most(x: Number, limit: Number, then: Number, otherwise: Number) -> Number:
    """`then if x <= limit else otherwise`: a branch that every number type can take."""
    return then if x <= limit else otherwise


# Zero times infinity. A derivative is a sum over the paths through the graph. A path through a
# shut gate, such as an inactive ReLU, is left out of that sum, however steep its other slopes.
# No other zero is special: 0 × inf is NaN, because the true answer could be any number.


class _Shut(int):
    """The slope of a shut gate, and the gradient of a node that no open path reaches. It is 0."""

    def __mul__(self, other: object) -> int:
        return 0

    def __reduce__(self) -> str:
        return "SHUT"  # a copy is the same object


SHUT = _Shut()


@dataclass(frozen=True)
class Gate:
    """The slope 1 or `SHUT`, for numbers whose comparison is only decided later."""

    x: Number
    limit: Number
    open_above: bool

    def __mul__(self, passing: Number) -> Number:
        low, high = (0, passing) if self.open_above else (passing, 0)
        return if_at_most(self.x, self.limit, low, high)


def above(x: Number, limit: Number) -> Number:
    """A gate that is open where x > limit. `gate * number` lets the number through, or not."""
    if type(x) in PLAIN and type(limit) in PLAIN:
        return SHUT if x <= limit else 1
    return Gate(x, limit, open_above=True)


def at_most(x: Number, limit: Number) -> Number:
    """The gate that is open where `above` is shut."""
    if type(x) in PLAIN and type(limit) in PLAIN:
        return 1 if x <= limit else SHUT
    return Gate(x, limit, open_above=False)
