"""The witness's functions on symbols."""

import sympy
from sympy import Piecewise

from tinygrad221.textbook.formulas.expressions import PI, E
from tinygrad221.textbook.formulas.functions import complete

_NAMED = {PI.value: sympy.pi, E.value: sympy.E}
# These are not the functions that autodiff uses on symbols.
SYMBOLIC = complete(
    {
        "constant": lambda value: _NAMED.get(value) or sympy.Rational(str(value)),
        "sum": lambda terms: sympy.Add(*terms),
        "negative": lambda x: -x,
        "power": sympy.Pow,
        "tan": sympy.tan,
        "abs": sympy.Abs,
        "max": sympy.Max,
        "min": sympy.Min,
        ">": lambda a, b: Piecewise((0, a <= b), (1, True)),
        ">=": lambda a, b: Piecewise((1, b <= a), (0, True)),
    },
    lambda name: getattr(sympy, name),
)
