"""Derivatives that are tiny, or a limit, against mpmath and SymPy. Every digit counts."""

import dataclasses
import itertools
import math

import mpmath as mp
import pytest
import sympy
from test_zero_times_infinity import by_fit

from tinygrad221 import MLP, Problem, Value, compare, grad, hessian, jit, jvp, rules, solve
from tinygrad221.losses import _SHIFT, log_softmax, loss_of, softmax
from tinygrad221.maths import SHUT


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(400):
        yield


def exactly(expected):
    return pytest.approx(expected, rel=1e-13, abs=0)


def cross_entropy(*z):
    return loss_of("cross-entropy", z, z, [1] + [0] * (len(z) - 1))


def exact_share(*z):
    return mp.exp(z[0]) / sum(map(mp.exp, z))


OF_LOGITS = {
    "cross-entropy": (cross_entropy, lambda *z: -mp.log(exact_share(*z))),
    "log_softmax": (lambda *z: log_softmax(z)[0] * 0.3, lambda *z: mp.log(exact_share(*z)) * 0.3),
    "softmax": (lambda *z: softmax(z)[0] * 0.3, lambda *z: exact_share(*z) * 0.3),
}


@pytest.mark.parametrize("name", OF_LOGITS)
@pytest.mark.parametrize(
    "z",
    [(40.0, 0.0), (0.0, 40.0), (36.5, 0.0, 1.0), (20.0, -3.0, 2.0), (300.0, 0.0), (1.0, 1.0, 0.0)],
)
def test_the_largest_logit_keeps_its_gradient(name, z):
    f, exact = OF_LOGITS[name]
    every, first = range(len(z)), (1.0, *[0.0] * (len(z) - 1))
    expected = [float(mp.diff(exact, z, [int(k == j) for k in every])) for j in every]
    value = float(exact(*map(mp.mpf, z)))
    assert [f(*map(Value, z)).data, jit(f)(*z)] == exactly([value] * 2)
    for found in grad(f, every)(*z), jit(grad(f, every))(*z), by_fit(f, *z, rows=3):
        assert found == exactly(expected)
    assert jvp(f, z, first)[1] == exactly(expected[0])
    assert hessian(f)(*z) == exactly(float(mp.diff(exact, z, [2 * int(k) for k in first])))


def test_a_class_that_is_ruled_out_costs_nothing():
    ruled_out = lambda z: cross_entropy(z, Value(-math.inf))  # noqa: E731
    assert jvp(ruled_out, (1.0,), (1.0,)) == (0, 0)
    assert (grad(ruled_out)(1.0), jit(ruled_out)(1.0), by_fit(ruled_out, 1.0)) == (0, 0, [0])
    assert cross_entropy(Value(-math.inf), Value(1.0)).data == math.inf
    z = [Value(math.inf), Value(-math.inf)]
    assert loss_of("binary-cross-entropy", z, z, [1, 0]).data == 0
    assert math.isnan(jit(cross_entropy)(1.0, math.nan))


@pytest.mark.parametrize("kind", [float, Value])
@pytest.mark.parametrize("other", [-0.5, -math.inf])
def test_soft_targets_cost_the_same_eager_and_compiled(kind, other):
    def f(*z):
        return loss_of("cross-entropy", z, z, [kind(0.25), kind(0.75), kind(0)])

    expected = math.log(math.exp(1) + math.exp(2) + math.exp(other)) - 1.75
    assert [f(*map(Value, [1.0, 2.0, other])).data, jit(f)(1.0, 2.0, other)] == exactly(
        [expected] * 2
    )


def test_a_perfect_answer_costs_an_unsigned_zero():
    assert str(cross_entropy(Value(1000.0), Value(0.0)).data) == "0.0"


def saturated(logit):
    return MLP.from_weights([[[logit], [0.0]]], activation="relu", output="softmax")


@pytest.mark.parametrize("logit", [40.0, 200.0])
def test_the_formulas_keep_it_too(logit):
    report = compare(saturated(logit), [1], [1, 0], "cross-entropy")
    expected = float(exact_share(mp.mpf(logit), 0) - 1)
    assert report.ok
    assert report["delta_o1"][1:3] == exactly([expected] * 2)


def test_compare_notices_if_it_is_lost(monkeypatch):
    lossy = dataclasses.replace(_SHIFT, rule=lambda *z: (rules.shift(*z)[0], SHUT, SHUT))
    monkeypatch.setattr("tinygrad221.losses._SHIFT", lossy)
    assert compare(saturated(40.0), [1], [1, 0], "cross-entropy")["delta_o1"].verdict == "DISAGREE"


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "softplus"])
@pytest.mark.parametrize("x", [1e-17, -1e-17, 1e-9, 0.01, 40.0, -40.0, 300.0, -300.0])
def test_higher_derivatives_near_zero_and_far_out(name, x):
    t = sympy.Symbol("t")
    exact = {"sigmoid": 1 / (1 + sympy.exp(-t)), "tanh": sympy.tanh(t)}
    formula, f = exact.get(name, sympy.log(1 + sympy.exp(t))), getattr(Value, name)
    for _ in range(5):
        formula, f = formula.diff(t), grad(f)
        assert f(x) == exactly(float(sympy.lambdify(t, formula, "mpmath")(mp.mpf(x))))


def test_the_sigmoids_second_derivative_compiled():
    assert jit(grad(grad(Value.sigmoid)))(1e-17) == exactly(-1.25e-18)


def test_every_derivative_of_a_power_of_zero():
    f = lambda b: 0.0**b  # noqa: E731
    assert [(f := grad(f))(2.0) for _ in range(4)] == [0] * 4


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_power_at_zero_has_its_limits(order):
    # x**3 (log x)**k times a constant, differentiated: it tends to 0 until x has no power left.
    limits = {(3, 0): 6, (3, 1): -math.inf}
    for towards in itertools.product((0, 1), repeat=order):
        f = lambda x, y: x**y  # noqa: E731
        for argument in towards:
            f = grad(f, argument)
        expected = limits.get((towards.count(0), towards.count(1)), 0)
        assert f(0.0, 3.0) == jit(f)(0.0, 3.0) == expected, towards


def test_a_mixed_derivative_where_the_exponent_is_zero():
    assert grad(grad(grad(lambda x, y: x**y), 0), 1)(2.0, 0.0) == -1 / 4


@pytest.mark.parametrize(("y", "toward_x"), [(3, 0), (1, 1)])
def test_the_formulas_know_those_limits(y, toward_x):
    solution = solve(Problem(formula="x^y", at={"x": 0, "y": y}))
    assert (solution.ok, solution["df/dx"], solution["df/dy"]) == (True, toward_x, 0)
