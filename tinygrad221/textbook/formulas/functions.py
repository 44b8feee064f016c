"""Each function of a formula, declared once, with the slopes that a textbook gives it.

These are deliberately not the engine's rules: they check them. The parser, the printer and
each arithmetic (decimals, ranges, symbols, `Value`s) are derived from this table.
"""

# A slope may use a function that is declared further down.
# mypy: disable-error-code="has-type"
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from typing import Any

from tinygrad221.conventions import LEAK
from tinygrad221.text.numerals import to_decimal
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    PI,
    ZERO,
    Arithmetic,
    Complement,
    Expression,
    Ref,
    call,
)

FUNCTIONS: dict[str, "Function"] = {}


@dataclass(frozen=True)
class Function:
    """Making one declares it, and calling it builds an expression."""

    name: str
    slopes: Callable[..., list[Expression]]  # from its result, and then its arguments
    _: KW_ONLY
    also: str = ""  # its other spellings
    # Its definition. Without one, it is what mpmath and SymPy know by this name.
    means: Callable[..., Expression] | None = None
    default: Decimal | None = None  # for a last argument that is left out
    # Its shape: in each argument it only rises or only falls, except at these points, where it
    # turns, jumps or ends. With a `period`, they repeat.
    breaks: tuple[float, ...] = ()
    period: float = 0
    jump: Callable[..., Expression] | None = None  # what is 0 just where its value jumps
    text: str = ""  # templates, for one that is not set as name(arguments)
    latex: str = ""
    typed: bool = True  # or else it appears only in slopes

    def __post_init__(self) -> None:
        FUNCTIONS[self.name] = self

    def __call__(self, *arguments: Expression | int) -> Expression:
        return call(self.name, *arguments)

    @property
    def spellings(self) -> list[str]:
        return [self.name, *self.also.split()]

    @property
    def arity(self) -> int:
        return self.slopes.__code__.co_argcount - 1


def complete(
    own: dict[str, Callable[..., Any]], by_name: Callable[[str], Callable[..., Any]]
) -> Arithmetic:
    """An arithmetic's `own` functions, and each of the rest by its definition or its name."""

    def defined(means: Callable[..., Expression], names: str) -> Callable[..., Any]:
        formula = means(*map(Ref, names))
        return lambda *numbers: formula.evaluate(dict(zip(names, numbers, strict=True)), whole)

    whole: Arithmetic = own | {
        name: defined(f.means, "abcdef"[: f.arity]) if f.means else by_name(name)
        for name, f in FUNCTIONS.items()
        if name not in own
    }
    return whole


# fmt: off
# Powers and logarithms
exp = Function("exp", lambda y, x: [y])
exp2 = Function("exp2", lambda y, x: [y * ln(2)], means=lambda x: 2**x)
expm1 = Function("expm1", lambda y, x: [exp(x)], means=lambda x: exp(x) - 1)
ln = Function("ln", lambda y, x: [1 / x], also="log", breaks=(0,))
log2 = Function("log2", lambda y, x: [1 / (x * ln(2))], means=lambda x: ln(x) / ln(2),
                breaks=(0,), latex=r"\log_{{2}}\left({}\right)")
log10 = Function("log10", lambda y, x: [1 / (x * ln(10))], means=lambda x: ln(x) / ln(10),
                 breaks=(0,), latex=r"\log_{{10}}\left({}\right)")
log1p = Function("log1p", lambda y, x: [1 / (1 + x)], means=lambda x: ln(1 + x), breaks=(-1,))
logaddexp = Function("logaddexp", lambda y, a, b: [sigmoid(a - b), sigmoid(b - a)],
                     means=lambda a, b: ln(exp(a) + exp(b)))
sqrt = Function("sqrt", lambda y, x: [1 / (2 * y)], breaks=(0,), latex=r"\sqrt{{{}}}")
hypot = Function("hypot", lambda y, a, b: [a / y, b / y], means=lambda a, b: sqrt(a**2 + b**2),
                 breaks=(0,))

# Angles
sin = Function("sin", lambda y, x: [cos(x)], breaks=(math.pi / 2,), period=math.pi)
cos = Function("cos", lambda y, x: [-sin(x)], breaks=(0,), period=math.pi)
tan = Function("tan", lambda y, x: [1 / cos(x) ** 2], means=lambda x: sin(x) / cos(x),
               breaks=(math.pi / 2,), period=math.pi)
asin = Function("asin", lambda y, x: [1 / sqrt(1 - x**2)], also="arcsin", breaks=(-1, 1))
acos = Function("acos", lambda y, x: [-(1 / sqrt(1 - x**2))], also="arccos", breaks=(-1, 1))
atan = Function("atan", lambda y, x: [1 / (1 + x**2)], also="arctan")
atan2 = Function("atan2", lambda y, a, b: [b / (a**2 + b**2), -(a / (a**2 + b**2))],
                 also="arctan2", breaks=(0,), jump=lambda a, b: absolute(a) + relu(b))
degrees = Function("degrees", lambda y, x: [180 / PI], also="rad2deg", means=lambda x: x / PI * 180)
radians = Function("radians", lambda y, x: [PI / 180], also="deg2rad", means=lambda x: x / 180 * PI)

# Hyperbolic functions, and others shaped like an S
sinh = Function("sinh", lambda y, x: [cosh(x)])
cosh = Function("cosh", lambda y, x: [sinh(x)], breaks=(0,))
tanh = Function("tanh", lambda y, x: [Complement((ONE, -(y**2)), x)])
asinh = Function("asinh", lambda y, x: [1 / sqrt(x**2 + 1)], also="arcsinh")
acosh = Function("acosh", lambda y, x: [1 / sqrt(x**2 - 1)], also="arccosh", breaks=(1,))
atanh = Function("atanh", lambda y, x: [1 / (1 - x**2)], also="arctanh", breaks=(-1, 1))
erf = Function("erf", lambda y, x: [2 * exp(-(x**2)) / sqrt(PI)])
sigmoid = Function("sigmoid", lambda y, x: [y * Complement((ONE, -y), x)], also="σ expit",
                   means=lambda x: exp(x) / (exp(x) + 1), latex=r"\sigma\left({}\right)")
bipolar_sigmoid = Function("bipolar_sigmoid",
                           lambda y, x: [Complement((ONE, y), x) * Complement((ONE, -y), x) / 2],
                           means=lambda x: 2 * sigmoid(x) - 1,
                           latex=r"\sigma_{{\pm}}\left({}\right)")
softplus = Function("softplus", lambda y, x: [sigmoid(x)], means=lambda x: ln(1 + exp(x)))

# Kinks. A tie goes to the first argument.
relu = Function("relu", lambda y, x: [above(x, 0)], means=lambda x: above(x, 0) * x)
leaky_relu = Function("leaky_relu",
                      lambda y, x, leak: [above(x, 0) + leak * at_least(0, x), minimum(x, 0)],
                      means=lambda x, leak: (above(x, 0) + leak * at_least(0, x)) * x,
                      default=to_decimal(LEAK), breaks=(0,),
                      latex=r"\mathrm{{lrelu}}\left({}, {}\right)")
absolute = Function("abs", lambda y, x: [sign(x)], also="absolute fabs", breaks=(0,),
                    text="|{}|", latex=r"\left\vert {}\right\vert ")
maximum = Function("max", lambda y, a, b: [at_least(a, b), above(b, a)], also="maximum")
minimum = Function("min", lambda y, a, b: [at_least(b, a), above(a, b)], also="minimum")
clip = Function("clip",
                lambda y, x, low, high: [at_least(x, low) * at_least(high, maximum(x, low)),
                                         above(low, x) * at_least(high, low),
                                         above(maximum(x, low), high)],
                means=lambda x, low, high: minimum(maximum(x, low), high))

# Jumps
sign = Function("sign", lambda y, x: [ZERO], means=lambda x: above(x, 0) - above(0, x),
                jump=lambda x: x)
mod = Function("mod", lambda y, a, b: [ONE, -floor(a / b)], also="remainder",
               means=lambda a, b: a - b * floor(a / b), jump=lambda a, b: mod(a, b))
floor = Function("floor", lambda y, x: [ZERO], typed=False,
                 latex=r"\left\lfloor {}\right\rfloor ")
above = Function(">", lambda y, a, b: [ZERO, ZERO], jump=lambda a, b: a - b, typed=False,
                 text="[{} > {}]", latex=r"\left[{} > {}\right]")
at_least = Function(">=", lambda y, a, b: [ZERO, ZERO], jump=lambda a, b: a - b, typed=False,
                    text="[{} >= {}]", latex=r"\left[{} \geq {}\right]")
# fmt: on
