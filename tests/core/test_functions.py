"""Each function that `maths` declares, on every route, against mpmath to three orders."""

import copy
import functools
import itertools
import math
import pickle
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import scipy.special
import sympy

from tinygrad221 import SGD, Value, dot, fit, grad, jit, jvp, maths
from tinygrad221.training import predict
from tinygrad221.training.bounds import are_probabilities

# Those that mpmath lacks, or has under another name.
ORACLES = {
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "bipolar_sigmoid": lambda x: 2 / (1 + mp.exp(-x)) - 1,
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "logaddexp": lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    "maximum": lambda a, b: max(a, b),
    "minimum": lambda a, b: min(a, b),
    "mod": lambda a, b: a - b * mp.floor(a / b),
}
SIZES = [0.3, 1.7, 1e-17, 1e-6, 1 - 2**-30, 1 + 2**-30, 20.0, 300.0, 1e20]
PAIRS = [(1.3, 0.7), (-0.6, 2.5), (0.4, -1.9), (-7.0, -2.25), (1e-9, 3.0), (200.0, 0.3), (1.0, 0.1)]
EDGES = [0.0, -0.0, 1.0, -1.0, 2.5, -2.5, 5e-324, 1000.0, -1e300, math.inf, -math.inf, math.nan]

each = pytest.mark.parametrize("f", dict.fromkeys(maths.FUNCTIONS.values()), ids=repr)


def orders(f):
    """The arguments to differentiate toward, in turn. The first, (), is the value."""
    return [k for n in range(4) for k in itertools.combinations_with_replacement(range(f.arity), n)]


def derivative(f, towards):
    return functools.reduce(grad, towards, lambda *x: f(*x))


@functools.cache
def exact(f):
    """For each point of the domain at which floats can hold them: the value and derivatives."""
    oracle, found = ORACLES.get(f.name) or getattr(mp, f.name), {}
    points = PAIRS if f.arity == 2 else [(x,) for size in SIZES for x in (size, -size)]
    with mp.workdps(200):
        for point in points:
            y = oracle(*map(mp.mpf, point))
            if not mp.im(y) and abs(y) < 1e300:
                counts = {k: [k.count(i) for i in range(len(point))] for k in orders(f)}
                found[point] = {k: float(mp.diff(oracle, point, n)) for k, n in counts.items()}
    assert len(found) >= 5
    return found


def close(expected):
    return pytest.approx(expected, rel=2e-13, abs=1e-180, nan_ok=True)


def by_fit(f, points):
    """The gradient at each point, all found in one compiled loop."""
    weights = [[Value(x) for x in point] for point in points]
    optimizer = SGD(itertools.chain(*weights), lr=0, momentum=1)  # its state is the gradient
    model = lambda _: dot([f(*point) for point in weights], [1] * len(weights))  # noqa: E731
    fit(model, [0] * 2, None, loss="output", optimizer=optimizer, epochs=1)
    return np.ravel(optimizer.state).tolist()


def outcome(f, *point):
    try:
        return np.ravel(f(*point)).tolist()
    except (ArithmeticError, ValueError) as error:
        return type(error)


@each
def test_on_plain_numbers_and_nested(f):
    for point, expected in exact(f).items():
        assert {k: derivative(f, k)(*point) for k in expected} == close(expected), point
        along_first = (1.0, 0.0)[: len(point)]
        assert jvp(f, point, along_first)[1] == close(expected[0,])


@pytest.mark.parametrize("name", maths.FUNCTIONS)
def test_under_each_name(name):
    f = getattr(maths, name)
    point, expected = next(iter(exact(f).items()))
    spellings = [f, getattr(Value, name)]
    ufuncs = [getattr(library, name) for library in (np, scipy.special) if hasattr(library, name)]
    for ufunc in (u for u in ufuncs if isinstance(u, np.ufunc)):
        spellings += [
            ufunc,
            lambda x, *rest, u=ufunc: u(np.where([0, 1], x * np.ones(2), point[0]), *rest)[1],
        ]
    for spelling in spellings:
        leaves = [Value(x) for x in point]
        (y := spelling(*leaves)).backward()
        assert y._prev == tuple(leaves) or spelling not in (f, *ufuncs)
        assert [y.data, leaves[0].grad] == close([expected[()], expected[0,]])


@each
def test_numpys_own_name_for_it_is_declared(f):
    names = {name for name, declared in maths.FUNCTIONS.items() if declared is f}
    ufuncs = [getattr(np, name) for name in names if hasattr(np, name)]
    assert {ufunc.__name__ for ufunc in ufuncs} <= names


@each
def test_on_fractions_and_symbols(f):
    point, expected = next(iter(exact(f).items()))
    symbols = sympy.symbols("a b", real=True)[: len(point)]
    at = dict(zip(symbols, map(sympy.Rational, point), strict=True))
    for towards, number in expected.items():
        assert float(derivative(f, towards)(*map(Fraction, point))) == close(number)
        formula = sympy.sympify(derivative(f, towards)(*symbols))
        assert not formula.atoms(sympy.Float)
        assert float(formula.subs(at).evalf(30)) == close(number)


@each
def test_compiled(f):
    table = exact(f)
    compiled = jit(lambda *x: [derivative(f, k)(*x) for k in orders(f)])
    for point, expected in table.items():
        assert compiled(*point) == close(list(expected.values())), point
    rows = predict(lambda row: f(*row), [list(point) for point in table])
    assert np.ravel(rows).tolist() == close([row[()] for row in table.values()])
    slopes = [row[k,] for row in table.values() for k in range(f.arity)]
    assert by_fit(f, table) == close(slopes)


@each
def test_errors_and_infinities_are_the_same_compiled(f):
    for eager in lambda *x: f(*x), grad(f, range(f.arity)), grad(grad(f)):
        compiled = jit(eager)
        for point in itertools.product(EDGES, repeat=f.arity):
            expected = outcome(eager, *point)
            expected = close(expected) if isinstance(expected, list) else expected
            assert outcome(compiled, *point) == expected, point


@each
def test_a_slope_raises_only_where_the_value_does(f):
    for point in itertools.product(EDGES, repeat=f.arity):
        value, slope = outcome(f, *point), outcome(grad(f), *point)
        assert isinstance(slope, list) if isinstance(value, list) else slope is value


@each
def test_it_is_copied_and_never_taken_for_a_probability_wrongly(f):
    leaves = [Value(x) for x in next(iter(exact(f)))]
    y = f(*leaves)
    for twin in copy.deepcopy(y), pickle.loads(pickle.dumps(y)):
        assert twin._operation == y._operation
    if are_probabilities([y], leaves, ()):
        assert all(0 <= row[()] <= 1 for row in exact(f).values())


@pytest.mark.parametrize("f", [maths.asin, maths.acos, maths.acosh, lambda x: (x - 1).hypot(0)])
def test_an_undefined_slope_behind_a_shut_gate_is_left_out(f):
    start = 0.5 if f is not maths.acosh else 1.5
    w = Value(1.0)
    optimizer = SGD([w], lr=0, momentum=1)
    model = lambda x: (f(w * x[0]) - 9).relu() + w  # noqa: E731
    fit(model, [[start], [1.0]], None, loss="output", optimizer=optimizer, epochs=1)
    assert optimizer.state == [[1]]


def test_kinks():
    assert (maths.sign(0.0), grad(Value.sign)(0.0)) == (0, 0)
    clipped = grad(Value.clip, (0, 1, 2))
    found = [clipped(x, 1.0, 2.0) for x in (0.0, 1.0, 1.5, 2.0, 3.0)]
    assert found == [(0, 1, 0), (1, 0, 0), (1, 0, 0), (1, 0, 0), (0, 0, 1)]
    assert [np.clip(Value(5.0), *limits).data for limits in [(1, 2), (7, None), (3, 1)]] == [
        2,
        7,
        1,
    ]
    assert maths.clip(5, high=Value(2.0)).data == 2
    assert grad(lambda a, b: a % b, (0, 1))(-7.0, 2.0) == (1, 4)
    assert ((7 % Value(-2)).data, (Value(Fraction(7, 2)) % 2).data) == (-1, Fraction(3, 2))
    assert maths.logaddexp(-math.inf, -math.inf) == -math.inf
