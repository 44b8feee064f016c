"""Every derivative that autodiff knows, each beside its value.

A rule takes numbers and returns `(value, slope toward the first, slope toward the second, …)`.
It uses only arithmetic and `maths`, so it serves floats, fractions, symbols, `Value`s (which
gives higher derivatives) and the compiler's tracer alike.
"""

import functools
import operator
from collections.abc import Callable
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
    return _with_power_slopes(maths.power(x, n), x, n)


def fixed_power(x: Number, n: Number) -> Result:
    """`power` with a constant exponent, which needs no slope."""
    return maths.power(x, n), n * maths.quiet_power(x, n - 1) if n != 0 else SHUT, SHUT


def _with_power_slopes(y: Number, x: Number, n: Number) -> Result:
    is_flat = type(n) in PLAIN and n == 0  # where a polynomial's derivatives end, even at x = 0
    toward_x = SHUT if is_flat else maths.quiet_product(n, maths.quiet_power(x, n - 1))
    return y, toward_x, maths.quiet_product(y, maths.quiet_log(x))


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
    y = maths.sigmoid(x)
    return y, y * maths.sigmoid(-x)  # y(1 - y), which keeps its digits when y is near 1


def softplus(x: Number) -> Result:
    return maths.softplus(x), maths.sigmoid(x)


def relu(x: Number) -> Result:
    gate = above(x, 0)
    return gate * x, gate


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
    """The largest logit, which softmax subtracts. It cancels out, so it passes nothing back."""
    return functools.reduce(maths.maximum, logits), *[SHUT] * len(logits)


# The rest appear only inside slopes. They have rules so that slopes can be differentiated.


def sech(x: Number) -> Result:
    y = maths.sech(x)
    return y, -y * maths.tanh(x)


def quiet_power(x: Number, n: Number) -> Result:
    return _with_power_slopes(maths.quiet_power(x, n), x, n)


def quiet_log(x: Number) -> Result:
    return maths.quiet_log(x), maths.quiet_power(x, -1)


def quiet_product(a: Number, b: Number) -> Result:
    return maths.quiet_product(a, b), b, a


def if_at_most(x: Number, limit: Number, then: Number, otherwise: Number) -> Result:
    value = maths.if_at_most(x, limit, then, otherwise)
    return value, SHUT, SHUT, at_most(x, limit), above(x, limit)
