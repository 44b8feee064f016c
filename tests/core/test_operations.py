"""Every operation and its first three derivatives, against mpmath at 60 digits."""

import itertools

import mpmath as mp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad221 import Value, dot, grad, jvp

UNARY = {
    "neg": (lambda x: -x, lambda x: -x),
    "abs": (abs, abs),
    "exp": (Value.exp, mp.exp),
    "log": (lambda x: abs(x).log(), lambda x: mp.log(abs(x))),
    "sqrt": (lambda x: abs(x).sqrt(), lambda x: mp.sqrt(abs(x))),
    "sin": (Value.sin, mp.sin),
    "cos": (Value.cos, mp.cos),
    "tanh": (Value.tanh, mp.tanh),
    "sigmoid": (Value.sigmoid, mp.sigmoid),
    "softplus": (Value.softplus, lambda x: mp.log1p(mp.exp(x))),
    "relu": (lambda x: x.relu() * x, lambda x: max(x, 0) * x),
    "leaky_relu": (lambda x: x.leaky_relu(0.25) * x, lambda x: max(x, x / 4) * x),
    "cube": (lambda x: x**3,) * 2,
    "inverse square": (lambda x: x**-2,) * 2,
    "root": (lambda x: abs(x) ** 1.5,) * 2,
    "constant base": (lambda x: 2**x,) * 2,
    "constants": (lambda x: (2 - x) * (x - 3) / 4 + 5 / x + 3 * (1 + x) * (x + 1) * 2,) * 2,
}
BINARY = {
    "+": (lambda a, b: (a + b) * a,) * 2,
    "-": (lambda a, b: (a - b) * a,) * 2,
    "*": (lambda a, b: a * b,) * 2,
    "/": (lambda a, b: a / b,) * 2,
    "**": (lambda a, b: abs(a) ** b,) * 2,
    "max": (lambda a, b: (a + Value(0)).max(b) ** 3, lambda a, b: max(a, b) ** 3),
    "min": (lambda a, b: (a + Value(0)).min(b) ** 3, lambda a, b: min(a, b) ** 3),
    "dot": (
        lambda a, b: dot([a, b, 3], [b, b, a], a) ** 2,
        lambda a, b: (a * b + b * b + 4 * a) ** 2,
    ),
}
away_from_zero = st.floats(0.1, 4) | st.floats(-4, -0.1)


@pytest.fixture(autouse=True)
def sixty_digits():
    with mp.workdps(60):
        yield


def close(expected):
    return pytest.approx(float(expected), rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("name", UNARY)
@given(x=away_from_zero)
def test_unary(name, x):
    ours, oracle = UNARY[name]
    leaf = Value(x)
    (result := ours(leaf)).backward()
    value, *derivatives = mp.diffs(oracle, mp.mpf(x), 3)
    assert (result.data, leaf.grad) == (close(value), close(derivatives[0]))
    assert jvp(ours, (x,), (2.0,))[1] == close(2 * derivatives[0])
    for expected in derivatives:
        ours = grad(ours)
        assert ours(x) == close(expected)


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("point", [(1.3, 0.7), (-0.6, 2.5), (0.4, -1.9)])
def test_binary(name, point):
    ours, oracle = BINARY[name]
    assert ours(*map(Value, point)).data == close(oracle(*map(mp.mpf, point)))
    for order in (1, 2, 3):
        for towards in itertools.product((0, 1), repeat=order):
            derivative = ours
            for argument in towards:
                derivative = grad(derivative, argument)
            expected = mp.diff(oracle, point, (towards.count(0), towards.count(1)))
            assert derivative(*point) == close(expected)


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "softplus"])
@pytest.mark.parametrize("x", [-1000, -300, -40, 40, 300, 1000])
def test_saturated_slopes_keep_their_digits(name, x):
    ours, oracle = UNARY[name]
    leaf = Value(float(x))
    (result := ours(leaf)).backward()
    with mp.workdps(1000):
        value, slope = map(float, mp.diffs(oracle, mp.mpf(x), 1))
    assert result.data == pytest.approx(value, rel=1e-14, abs=0)
    assert leaf.grad == pytest.approx(slope, rel=1e-14, abs=0)
