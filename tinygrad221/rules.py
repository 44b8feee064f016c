"""Every derivative that autodiff knows, each beside its value.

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
from tinygrad221.maths import PLAIN, SHUT, Number, above, at_most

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
        return y, n and n * maths.quiet_power(x, n - 1), y * math.log(x)
    return y, _TOWARD_BASE.at(x, n), _TOWARD_EXPONENT.at(x, n)


def fixed_power(x: Number, n: Number) -> Result:
    """`power` with a constant exponent, which needs no slope."""
    return maths.power(x, n), n * maths.quiet_power(x, n - 1) if n != 0 else 0, SHUT


def exp(x: Number) -> Result:
    y = maths.exp(x)
    return y, y


def log(x: Number) -> Result:
    return maths.log(x), 1 / x


def sqrt(x: Number) -> Result:
    y = maths.sqrt(x)
    return y, maths.quiet_power(y, -1) / 2


def sin(x: Number) -> Result:
    return maths.sin(x), maths.cos(x)


def cos(x: Number) -> Result:
    return maths.cos(x), -maths.sin(x)


def tanh(x: Number) -> Result:
    sech = maths.sech(x)
    return maths.tanh(x), sech * sech  # 1 - tanh², which keeps its digits when tanh is near 1


def sigmoid(x: Number) -> Result:
    return maths.sigmoid(x), maths.sigmoid_slope(x)  # y(1 - y)


def softplus(x: Number) -> Result:
    return maths.softplus(x), maths.sigmoid(x)


def relu(x: Number) -> Result:
    gate = above(x, 0)
    return 0 if gate is SHUT else gate * x, gate


def leaky_relu(x: Number, leak: Number) -> Result:
    slope = maths.if_at_most(x, 0, leak, 1)
    return slope * x, slope, at_most(x, 0) * x


def absolute(x: Number) -> Result:
    return abs(x), above(x, 0) * 1 - above(0, x) * 1


def maximum(a: Number, b: Number) -> Result:
    return maths.maximum(a, b), at_most(b, a), above(b, a)  # a tie goes to the first


def minimum(a: Number, b: Number) -> Result:
    return maths.minimum(a, b), at_most(a, b), above(a, b)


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
    largest = functools.reduce(lambda a, b: maths.if_at_most(b, a, a, b), logits)
    return largest, *[at_most(largest, z) for z in logits]


def log_of_sum(*terms: Number) -> Result:
    return maths.log_of_sum(*terms), *[1 / functools.reduce(operator.add, terms)] * len(terms)


def quiet_product(a: Number, b: Number) -> Result:
    return maths.quiet_product(a, b), b, a


# The rest appear only inside slopes. They have rules so that slopes can be differentiated.


def sech(x: Number) -> Result:
    y = maths.sech(x)
    return y, -y * maths.tanh(x)


def sigmoid_slope(x: Number) -> Result:
    y = maths.sigmoid_slope(x)
    return y, -y * maths.tanh(x / 2)  # tanh(x/2) is 2 sigmoid(x) - 1, with its digits near 0


def quiet_power(x: Number, n: Number) -> Result:
    """`fixed_power`, with inf or NaN in place of an error."""
    if type(n) not in PLAIN:
        return maths.quiet_power(x, n), _TOWARD_BASE.at(x, n), SHUT
    return maths.quiet_power(x, n), n * maths.quiet_power(x, n - 1) if n != 0 else 0, SHUT


def if_at_most(x: Number, limit: Number, then: Number, otherwise: Number) -> Result:
    value = maths.if_at_most(x, limit, then, otherwise)
    return value, SHUT, SHUT, at_most(x, limit), above(x, limit)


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
