"""The elementary functions, each declared once: its value, and its slope toward each argument.

That declaration makes it a function of floats, fractions, symbols and `Value`s, a method of
`Value`, a function that NumPy finds by name, and one that compiles.
"""

# mypy: disable-error-code="has-type"
# The slopes refer to each other, as sin and cos do.

import math
import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, TypeAlias

Number: TypeAlias = Any  # whatever has + - * / and answers to the functions below
PLAIN = frozenset({float, int, Fraction})


@dataclass(eq=False, repr=False)
class Function:
    """`value` is one of `math`'s, or is written in arithmetic and other functions, without `if`.

    `slopes` is written so too. It gets the arguments and then the value. `formula` gets SymPy and
    the arguments, and is needed where SymPy has no function of this name or `value` would be ugly.
    """

    value: Callable[..., Number]
    slopes: Callable[..., Number]
    formula: Callable[..., Number] | None = None
    name: str = ""  # the first that it is assigned to

    def __call__(self, *arguments: Number) -> Number:
        for argument in arguments:
            if type(argument) not in PLAIN:
                return self._of_any(*arguments)
        return self.value(*arguments)

    def _of_any(self, *arguments: Number) -> Number:
        for argument in arguments:
            if hasattr(argument, "_apply"):  # a `Value` records a node, a tracer an instruction
                return argument._apply(self, *arguments)
        if not any(map(is_symbolic, arguments)):
            return self.value(*map(float, arguments))
        sympy = sys.modules["sympy"]
        if self.formula:
            return self.formula(sympy, *arguments)
        return (getattr(sympy, self.name) if self.is_in_c else self.value)(*arguments)

    def rule(self, *arguments: Number) -> tuple[Number, ...]:
        """The value and then the slopes, as the functions of `rules` give them."""
        y = self(*arguments)
        slopes = self.slopes(*arguments, y)
        return (y, *slopes) if isinstance(slopes, tuple) else (y, slopes)

    @property
    def arity(self) -> int:
        return self.slopes.__code__.co_argcount - 1

    @property
    def is_in_c(self) -> bool:
        return self.value is getattr(math, self.name, None)

    def __repr__(self) -> str:
        return f"maths.{self.name}"

    def __reduce__(self) -> str:
        return self.name  # a copy is the same object


def _declared() -> dict[str, Function]:
    """The functions so far, under all their names."""
    found = {name: f for name, f in globals().items() if isinstance(f, Function)}
    for name, function in found.items():
        function.name = vars(function).setdefault("__name__", name)  # as any function has
        function.__doc__ = f"{function.name}, of a float, a fraction, a symbol or a `Value`."
    return found


# A second name is NumPy's or SciPy's. No slope raises where the value does not.

exp = Function(math.exp, lambda x, y: y)
exp2 = Function(math.exp2, lambda x, y: y * log(_exact(2, x)), lambda s, x: 2**x)
expm1 = Function(math.expm1, lambda x, y: exp(x), lambda s, x: s.exp(x) - 1)
log = Function(math.log, lambda x, y: 1 / x)
log2 = Function(math.log2, lambda x, y: 1 / log(_exact(2, x)) / x, lambda s, x: s.log(x, 2))
log10 = Function(math.log10, lambda x, y: 1 / log(_exact(10, x)) / x, lambda s, x: s.log(x, 10))
log1p = Function(math.log1p, lambda x, y: 1 / (1 + x), lambda s, x: s.log(1 + x))
sqrt = Function(math.sqrt, lambda x, y: _inverse(y) / 2)
erf = Function(math.erf, lambda x, y: 2 / sqrt(_pi(x)) * exp(-x * x))

sin = Function(math.sin, lambda x, y: cos(x))
cos = Function(math.cos, lambda x, y: -sin(x))
tan = Function(math.tan, lambda x, y: 1 + y * y)
asin = arcsin = Function(math.asin, lambda x, y: _inverse(sqrt(one_minus_square(x))))
acos = arccos = Function(math.acos, lambda x, y: -_inverse(sqrt(one_minus_square(x))))
atan = arctan = Function(math.atan, lambda x, y: 1 / (1 + x * x))
degrees = rad2deg = Function(lambda x: x * (180 / _pi(x)), lambda x, y: 180 / _pi(x))
radians = deg2rad = Function(lambda x: x * (_pi(x) / 180), lambda x, y: _pi(x) / 180)
hypot = Function(
    math.hypot, lambda a, b, y: (cosine(a, b), cosine(b, a)), lambda s, a, b: s.sqrt(a**2 + b**2)
)
atan2 = arctan2 = Function(
    math.atan2,
    lambda a, b, y: (cosine(b, a) * (r := _inverse(hypot(a, b))), -cosine(a, b) * r),
)

sinh = Function(math.sinh, lambda x, y: cosh(x))
cosh = Function(math.cosh, lambda x, y: sinh(x))
tanh = Function(math.tanh, lambda x, y: (s := sech(x)) * s)  # 1 - y² would lose its digits
asinh = arcsinh = Function(math.asinh, lambda x, y: 1 / hypot(x, 1))
acosh = arccosh = Function(math.acosh, lambda x, y: _inverse(sqrt(x - 1) * sqrt(x + 1)))
atanh = arctanh = Function(math.atanh, lambda x, y: 1 / one_minus_square(x))

sign = Function(
    lambda x: if_at_most(0, x, if_at_most(x, 0, 0, 1), if_at_most(x, 0, -1, x)),  # NaN stays
    lambda x, y: 0,
    lambda s, x: s.sign(x),
)
logaddexp = Function(
    lambda a, b: maximum(a, b) + softplus(if_at_most(a, b, if_at_most(b, a, 0, a - b), b - a)),
    lambda a, b, y: (sigmoid(a - b), sigmoid(b - a)),
    lambda s, a, b: s.log(s.exp(a) + s.exp(b)),
)

# These values do use `if`, or `math`, for speed. So the compiler has its own code for each.

sigmoid = expit = Function(
    lambda x: 1 / (1 + math.exp(-x)) if x >= 0 else (small := math.exp(x)) / (1 + small),
    lambda x, y: sigmoid_slope(x),  # y(1 - y) would lose its digits
    lambda s, x: 1 / (1 + s.exp(-x)),
)
bipolar_sigmoid = Function(
    lambda x: tanh(x / 2), lambda x, y: 2 * sigmoid_slope(x), lambda s, x: 2 * sigmoid(x) - 1
)
softplus = Function(
    lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))),
    lambda x, y: sigmoid(x),
    lambda s, x: s.log(1 + s.exp(x)),
)
maximum = Function(
    lambda a, b: b if b > a or b != b else a,  # NaN if either is
    lambda a, b, y: (at_most(b, a), above(b, a)),  # a tie goes to the first
    lambda s, a, b: s.Max(a, b),
)
minimum = Function(
    lambda a, b: b if b < a or b != b else a,
    lambda a, b, y: (at_most(a, b), above(a, b)),
    lambda s, a, b: s.Min(a, b),
)
mod = remainder = Function(
    operator.mod, lambda a, b, y: (1, -quotient(a, b)), lambda s, a, b: a % b
)

FUNCTIONS = _declared()


def clip(x: Number, low: Number = None, high: Number = None) -> Number:
    """`x`, held between the limits that are given. At a limit, the gradient goes to `x`."""
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def power(x: Number, n: Number) -> Number:
    """x to the n: exact where it can be, and an error where `**` would turn complex."""
    if type(x) is float and type(n) in PLAIN:
        return math.pow(x, n)
    if type(x) in PLAIN and type(n) in PLAIN:
        return x**n if n % 1 == 0 and (x or n >= 0) else math.pow(x, n)
    return n.__rpow__(x) if type(x) is Fraction else x**n  # a fraction would turn itself to float


def _exact(number: int, like: Number) -> Number:
    """Beside a symbol it is SymPy's number, so that log 2 and π stay formulas."""
    like = getattr(like, "_number", like)
    return number * like**0 if is_symbolic(like) else number


def _pi(like: Number) -> Number:
    return acos(_exact(-1, like))


# The parts of slopes and losses. They have slopes too, so that derivatives nest. Most exist to
# keep digits that the plain formula would lose; the quiet ones give inf or NaN for an error.


def _inverse(x: Number) -> Number:
    return 1 / x if type(x) is float and x else quiet_power(x, -1)


def _quiet_power(x: Number, n: Number) -> Number:
    try:
        return power(x, n)
    except (ValueError, OverflowError):
        if x < 0 and n % 1:
            return math.nan
        return -math.inf if x < 0 and n % 2 else math.inf


def power_slope(x: Number, n: Number) -> Number:
    """n x**(n - 1), which is 0 for n = 0 whatever x is."""
    if type(n) in PLAIN:
        raised = _quiet_power if type(x) is float else quiet_power
        return n and n * (x if n == 2 else raised(x, n - 1))
    return quiet_product(quiet_power(x, n - 1), n)


quiet_power = Function(
    _quiet_power, lambda x, n, y: (power_slope(x, n), SHUT), lambda s, x, n: s.Pow(x, n)
)
quiet_log = Function(
    lambda x: math.log(x) if x > 0 else -math.inf if x == 0 else math.nan,
    lambda x, y: _inverse(x),
    lambda s, x: s.log(x),
)
quiet_product = Function(  # 0 where either is 0, for formulas whose limit that is, as 0 log 0
    lambda a, b: a and b and a * b, lambda a, b, y: (b, a), lambda s, a, b: a * b
)
if_at_most = Function(  # a branch that every kind of number can take
    lambda x, limit, then, otherwise: then if x <= limit else otherwise,
    lambda x, limit, *_: (SHUT, SHUT, at_most(x, limit), above(x, limit)),
    lambda s, x, limit, then, otherwise: s.Piecewise((then, s.Le(x, limit)), (otherwise, True)),
)
quotient = Function(operator.floordiv, lambda a, b, y: (0, 0), lambda s, a, b: s.floor(a / b))
one_minus_square = Function(lambda x: (1 - x) * (1 + x), lambda x, y: -2 * x)
cosine = Function(  # of the angle of the point (a, b)
    lambda a, b: a / if_at_most(length := hypot(a, b), 0, math.nan, length),
    lambda a, b, y: ((s := cosine(b, a)) * (turn := s * _inverse(hypot(a, b))), -y * turn),
    lambda s, a, b: a / hypot(a, b),
)
sech = Function(
    lambda x: 2 * (small := math.exp(-abs(x))) / (1 + small * small),
    lambda x, y: -y * tanh(x),
    lambda s, x: s.sech(x),
)
sigmoid_slope = Function(
    lambda x: 1 / (1 + (small := math.exp(-abs(x)))) * (small / (1 + small)),
    lambda x, y: -y * tanh(x / 2),  # tanh(x/2) is 2 sigmoid(x) - 1
    lambda s, x: sigmoid(x) * sigmoid(-x),
)
log_of_sum = Function(  # where the largest term is 1
    lambda *terms: math.log1p(math.fsum([-1, *terms])),
    lambda first, *others: (1 / sum(others[:-1], first),) * len(others),
    lambda s, *terms: s.log(s.Add(*terms)),
)
_declared()


# Zero times infinity. A derivative is a sum over the paths through the graph. A path through a
# shut gate, such as an inactive ReLU, is left out of that sum, however steep its other slopes.
# No other zero is special: 0 × inf is NaN, because the true answer could be any number.

SHUT = None  # the slope of a shut gate: not 0, but none at all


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
    """A gate that is open where x > limit."""
    if type(x) in PLAIN and type(limit) in PLAIN:
        return SHUT if x <= limit else 1
    return Gate(x, limit, open_above=True)


def at_most(x: Number, limit: Number) -> Number:
    """The gate that is open where `above` is shut."""
    if type(x) in PLAIN and type(limit) in PLAIN:
        return 1 if x <= limit else SHUT
    return Gate(x, limit, open_above=False)


def through(gate: Number, number: Number) -> Number:
    """The number if the gate is open, and otherwise 0."""
    return 0 if gate is SHUT else gate * number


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
    return not isinstance(number, (float, Decimal)) or math.isfinite(number)
