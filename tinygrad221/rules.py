"""The derivatives of the operators, each beside its value. Those of functions are in `maths`.

A rule takes numbers and returns `(value, slope toward the first, slope toward the second, …)`.
It uses only arithmetic and `maths`, so it serves floats, fractions, symbols, `Value`s (which
gives higher derivatives) and the compiler's tracer alike.
"""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from tinygrad221 import maths
from tinygrad221.maths import PLAIN, SHUT, Number, above, at_most, through

Result: TypeAlias = tuple[Number, ...]
Rule: TypeAlias = Callable[..., Result]


def add(a: Number, b: Number) -> Result:
    return a + b, 1, 1


def subtract(a: Number, b: Number) -> Result:
    return a - b, 1, -1


def multiply(a: Number, b: Number) -> Result:
    return a * b, b, a


def divide(a: Number, b: Number) -> Result:
    quotient = a / b
    return quotient, a**0 / b, -quotient / b  # a**0 is a 1 of a's type: fractions stay exact


def identity(x: Number) -> Result:
    return x, 1


def negate(x: Number) -> Result:
    return -x, -1


def power(x: Number, n: Number) -> Result:
    y = maths.power(x, n)
    if type(x) in PLAIN and type(n) in PLAIN and 0 < x < math.inf:  # there is no limit to take
        return y, maths.power_slope(x, n), y * math.log(x)
    return y, _TOWARD_BASE.at(x, n), _TOWARD_EXPONENT.at(x, n)


def fixed_power(x: Number, n: Number) -> Result:
    """`power` with a constant exponent, which needs no slope."""
    return maths.power(x, n), maths.power_slope(x, n), SHUT


def relu(x: Number) -> Result:
    gate = above(x, 0)
    return 0 if gate is SHUT else gate * x, gate


def leaky_relu(x: Number, leak: Number) -> Result:
    slope = maths.if_at_most(x, 0, leak, 1)
    return slope * x, slope, through(at_most(x, 0), x)


def absolute(x: Number) -> Result:
    return abs(x), through(above(x, 0), 1) - through(above(0, x), 1)


def dot(*operands: Number) -> Result:
    """bias + Σ weight × input, from the weights, then as many inputs, then the bias."""
    count = len(operands) // 2
    weights, inputs = operands[:count], operands[count:-1]
    return sum(map(operator.mul, weights, inputs), operands[-1]), *inputs, *weights, 1


def shift(*logits: Number) -> Result:
    """The largest logit, which softmax subtracts.

    What comes back to it is 0 but for rounding. That rounding is just what the largest logit's
    own gradient lost, in 1 - p where p is near 1, so passing it on restores the digits.
    """
    if PLAIN.issuperset(map(type, logits)):
        largest = max(logits)
    else:
        largest = functools.reduce(lambda a, b: maths.if_at_most(b, a, a, b), logits)
    return largest, *[at_most(largest, z) for z in logits]


def is_built_in(rule: Rule) -> bool:
    """Ours read nothing but their arguments, which a user's own rule need not do."""
    return rule.__module__ in (__name__, maths.__name__)


@dataclass(frozen=True)
class PowerDerivative:
    """The rule for x**n differentiated so many times toward x, and so many toward n.

    At x = 0 these have limits that the chain rule cannot find, since x**3 log x is 0 × inf.
    """

    toward_x: int
    toward_n: int

    def __call__(self, x: Number, n: Number) -> Result:
        i, j = self.toward_x, self.toward_n
        return tuple(PowerDerivative(*k).at(x, n) for k in ((i, j), (i + 1, j), (i, j + 1)))

    def at(self, x: Number, n: Number) -> Number:
        """x**(n - toward_x) times a polynomial in log x. Of `Value`s, it is one node."""
        for operand in x, n:
            if hasattr(operand, "_record"):
                return operand._record("power_derivative", self, x, n)
        terms: list[Number] = [1] + [0] * self.toward_n  # of the polynomial, the highest first
        for step in range(self.toward_x):  # the product rule, on each x**m (log x)**k
            lowered = [0] + [k * c for k, c in zip(range(self.toward_n, 0, -1), terms)]  # noqa: B905
            terms = [(n - step) * c + d for c, d in zip(terms, lowered)]  # noqa: B905
        polynomial = terms[0]
        for term in terms[1:]:
            polynomial = maths.quiet_product(polynomial, maths.quiet_log(x)) + term
        size = maths.quiet_power(x, n - self.toward_x)
        return maths.quiet_product(size, polynomial)


_TOWARD_BASE, _TOWARD_EXPONENT = PowerDerivative(1, 0), PowerDerivative(0, 1)
