"""One policy in every mode: a path through a shut gate is left out; any other 0 × inf is NaN."""

import copy
import math
import operator
import pickle
import random

import numpy as np
import pytest

from tinygrad221 import SGD, Value, dot, fit, grad, hessian, jit, jvp, maths, primitive

inf, nan = math.inf, math.nan
root = primitive(maths.sqrt, lambda x: maths.quiet_power(x, -0.5) / 2)


def same(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True)


def by_fit(f, *point, rows=1):
    """The gradient that `fit` finds, or None if it stops because that is not finite."""
    weights = [Value(x) for x in point]
    optimizer = SGD(weights, lr=0, momentum=1)  # so that its state is the gradient
    try:
        fit(lambda _: f(*weights), [0] * rows, None, loss="output", optimizer=optimizer, epochs=1)
    except ArithmeticError:
        return None
    return np.ravel(optimizer.state).tolist()


# Worked by hand. Each finite answer is the derivative of the function that is left once the shut
# paths are gone. No NaN could safely be 0: the true slopes of the first two are 1 and -1/2.
SLOPES = {
    "root squared": (lambda x: x.sqrt() ** 2, 0.0, nan),
    "cosine of a root": (lambda x: x.sqrt().cos(), 0.0, nan),
    "size squared": (lambda x: (x * x).sqrt() ** 2, 0.0, nan),
    "times 0": (lambda x: x.sqrt() * 0, 0.0, nan),
    "times 0.0": (lambda x: x.sqrt() * 0.0, 0.0, nan),
    "dot with 0": (lambda x: dot([x.sqrt()], [0]), 0.0, nan),
    "an open gate and a zero": (lambda x: (x.sqrt() + 1).relu() * 0, 0.0, nan),
    "root of minus zero": (lambda x: (x * 1).sqrt(), -0.0, inf),
    "gate first": (lambda x: x.relu().sqrt() + x, -1.0, 1),
    "gate last": (lambda x: (x.sqrt() - 1).relu() + x, 0.0, 1),
    "gate far off": (lambda x: (dot([x**0.5], [3.0]).tanh() * 2.0 - 1).relu() + x, 0.0, 1),
    "two gates": (lambda x: (y := x.sqrt()).max(1) + y.min(-1) + 2 * x, 0.0, 2),
    "one of two open": (lambda x: (y := x.sqrt()).max(1) + y.min(1), 0.0, inf),
    "a user's root": (lambda x: (root(x) - 1).relu() + x, 0.0, 1),
    "an infinite factor": (lambda x: (x * inf).min(1) + x, 2.0, 1),
}


@pytest.mark.parametrize("name", SLOPES)
def test_every_mode_gives_the_same_slope(name):
    f, x, expected = SLOPES[name]
    f(leaf := Value(x)).backward()
    forward = lambda x, speed: jvp(f, (x,), (speed,))[1]  # noqa: E731
    found = [leaf.grad, grad(f)(x), grad(f)(Value(x)).data, jit(grad(f))(x)]
    found += [forward(x, 1.0), jit(forward)(x, 1.0)]
    assert found == same([expected] * 6)
    for rows in 1, 3:
        assert by_fit(f, x, rows=rows) == (same([expected]) if math.isfinite(expected) else None)


def test_a_hessian_behind_a_shut_gate():
    f = hessian(lambda x, y: x.relu().sqrt() * y + y * y, (0, 1))
    assert f(-1.0, 2.0) == jit(f)(-1.0, 2.0) == ((0, 0), (0, 2))


def test_training_on_a_derivative_behind_a_shut_gate():
    slope = grad(lambda x, y: x.relu().sqrt() * y + x * x * y)
    assert by_fit(slope, -1.0, 2.0) == [4, -2]


def test_a_variable_that_stays_still_adds_nothing_in_forward_mode():
    def along(u, v):
        return jvp(lambda x, y: x * 3 + y.sqrt(), (1.0, 0.0), (u, v))[1]

    assert along(1, 0) == along(1.0, 0.0) == jit(along)(1.0, 0.0) == 3
    rate = grad(lambda v: jvp(lambda x: x * x, (3.0,), (v,))[1])
    assert rate(0.0) == jit(rate)(0.0) == 6


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_gate_is_still_shut(copier):
    x = Value(0.0)
    x, y = copier((x, (x.sqrt() - 1).relu()))
    y.backward()
    assert x.grad == 0


UNARY = [
    Value.relu, Value.relu, abs, operator.neg, Value.leaky_relu, Value.tanh, Value.sigmoid,
    lambda x: abs(x).sqrt(), lambda x: x.relu().sqrt(), lambda x: x.max(0) ** 1.5,
    lambda x: x**2, lambda x: x**0, lambda x: x * 0, lambda x: x - 1,
]  # fmt: skip
BINARY = [
    operator.add, operator.sub, operator.mul, Value.max, Value.min,
    lambda a, b: a.relu() ** b.relu(), lambda a, b: dot([a, b], [b, 2.0]),
]  # fmt: skip


def program(seed):
    def f(x, y):
        draw, nodes = random.Random(seed), [x, y]
        for _ in range(7):
            operands = [draw.choice(nodes[-3:]), draw.choice(nodes)][: draw.choice([1, 1, 2])]
            nodes.append(draw.choice(BINARY if operands[1:] else UNARY)(*operands))
        return nodes[-1] + draw.choice(nodes) * y

    return f


def outcome(f, *point):
    try:
        return np.ravel(f(*point)).tolist()
    except (ArithmeticError, ValueError) as error:
        return [type(error).__name__]


@pytest.mark.parametrize("seed", range(30))
def test_compiled_equals_eager_at_kinks_zeros_and_infinities(seed):
    f, numbers = program(seed), [1.0, 0.0, -1.0, 2.0, -0.0, inf, -inf]
    derivatives = [
        grad(f, (0, 1)),
        hessian(f, (0, 1)),
        lambda x, y: jvp(f, (x, y), (1.0, 0.0)),
        lambda x, y: jvp(grad(f), (x, y), (y, x)),
    ]
    for eager in derivatives:
        compiled = jit(eager)
        for point in ((x, y) for x in numbers for y in numbers):
            assert outcome(compiled, *point) == same(outcome(eager, *point)), point
    for point in (0.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (1.0, -1.0):
        expected = list(grad(f, (0, 1))(*point))
        found = by_fit(f, *point, rows=1 + 2 * (seed % 2))
        assert found == (same(expected) if np.isfinite(expected).all() else None), point
