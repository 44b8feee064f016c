"""The witness's functions on symbols."""

from typing import Any

import sympy
from sympy import Expr, Piecewise, Rational

from tinygrad221.textbook.formulas.expressions import Arithmetic


def _either(test: Any, then: Any, otherwise: Any) -> Expr:
    return Piecewise((then, test), (otherwise, True))


# The witness's functions on symbols. They are not those of `symbols`, which autodiff uses.
SYMBOLIC: Arithmetic = {
    "constant": lambda value: Rational(str(value)),
    "sum": lambda terms: sympy.Add(*terms),
    "negative": lambda x: -x,
    "power": sympy.Pow,
    "exp": sympy.exp,
    "ln": sympy.log,
    "tanh": sympy.tanh,
    "sigmoid": lambda z: sympy.exp(z) / (sympy.exp(z) + 1),
    "relu": lambda z: _either(z <= 0, 0, z),
    "leaky_relu": lambda z, slope: _either(z <= 0, slope, 1) * z,
    "abs": sympy.Abs,
    "sign": lambda x: _either(x <= 0, 0, 1) - _either(x >= 0, 0, 1),
    ">": lambda a, b: _either(a <= b, 0, 1),
    ">=": lambda a, b: _either(b <= a, 1, 0),
}
