import copy
import math
from collections import namedtuple
from fractions import Fraction

import numpy as np
import pytest
import scipy.optimize
import sympy

from tinygrad221 import (
    MLP,
    Value,
    grad,
    gradcheck,
    hessian,
    jacobian,
    jvp,
    maths,
    primitive,
    value_and_grad,
)


def test_derivatives_to_any_order():
    f, found = lambda x: (-x * x).exp(), []
    for _ in range(6):
        found.append((f := grad(f))(0))
    assert found == [0, -2, 0, 12, 0, -120]
    assert {type(number) for number in found} == {float}


@pytest.mark.parametrize("n", [0, 1, 2, 2.0, 3])
def test_a_whole_power_inside_a_function_is_smooth_at_zero(n):
    f, x = lambda x: (-(x**n)).exp(), sympy.Symbol("x")
    for order in range(1, 7):
        exact = float(sympy.exp(-(x ** int(n))).diff(x, order).subs(x, 0))
        assert jvp(f, (0.0,), (1.0,))[1] == (f := grad(f))(0.0) == pytest.approx(exact)


def test_a_polynomial_at_zero_runs_out_of_derivatives():
    f, found = lambda x: x**2, []
    for _ in range(5):
        found.append((f := grad(f))(0.0))
    assert found == [0, 2, 0, 0, 0]


def test_nested_derivatives_do_not_confuse_their_variables():
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0) == 1
    assert grad(lambda x: x * grad(lambda y: x * y)(x))(3.0) == 6
    assert grad(lambda x: x * jvp(lambda y: x + y, (x,), (1.0,))[1])(1.0) == 1
    assert jvp(grad(lambda x: x**3), (2.0,), (1.0,)) == (12, 12)


def test_data_is_a_constant_to_every_order():
    assert grad(grad(lambda x: x * x * x.data))(3.0) == 6


def test_captured_gradients_are_left_alone():
    w = Value(3.0)
    inner = w * 2
    w.grad, inner.grad = 7, 8
    assert grad(lambda x: inner * x * x)(1.0) == hessian(lambda x: inner * x * x)(1.0) == 12
    assert (w.grad, inner.grad) == (7, 8)


def test_a_value_argument_gives_a_gradient_to_differentiate():
    w = Value(3.0)
    (grad(lambda x: w * x * x)(Value(2.0)) ** 2).backward()
    assert w.grad == 96


def test_calling_conventions():
    def f(x, tree, scale=1):
        return scale * x * tree["a"][0] * tree["b"], "extra"

    both = value_and_grad(f, (0, 1), has_aux=True)(2, {"a": [3, 4], "b": 5}, scale=2)
    assert both == ((60, "extra"), (30, {"a": [20, 0], "b": 12}))
    assert grad(lambda x: 1.5)(2.0) == 0
    assert grad(grad(lambda x: x**3 / 7))(Fraction(1, 3)) == Fraction(2, 7)


def test_jacobian_shapes():
    matrix = np.arange(6.0).reshape(2, 3)
    np.testing.assert_array_equal(jacobian(lambda x: matrix @ x)(np.ones(3)), matrix)
    assert jacobian(lambda m: m @ np.ones(3))(matrix).shape == (2, 2, 3)
    assert jacobian(lambda x: [x[0] * x[1], x[0], 1])([2, 3]) == [[3, 2], [1, 0], [0, 0]]
    assert hessian(lambda a, b: a * a * b, (0, 1))(1, 2) == ((4, 2), (2, 0))


def test_scipy_minimises_a_numpy_function():
    matrix = np.array([[1.0, 2], [-1, 1], [0, -3]])

    def f(x):
        return np.sum(np.exp(matrix @ x)) + (x - 1) @ (x - 1)

    x = np.array([0.3, -0.2])
    expected = matrix.T @ np.diag(np.exp(matrix @ x)) @ matrix + 2 * np.eye(2)
    np.testing.assert_allclose(hessian(f)(x), expected, rtol=1e-14)
    best = scipy.optimize.minimize(f, x, jac=grad(f), hess=hessian(f), method="trust-exact").x
    np.testing.assert_allclose(matrix.T @ np.exp(matrix @ best) + 2 * (best - 1), 0, atol=1e-4)


def test_a_shut_gate_hides_an_infinite_slope_when_nested_too():
    assert hessian(lambda x: (x.sqrt() - 1).relu() + x * x)(0.0) == 2
    assert jvp(lambda x: x.relu().sqrt(), (-1.0,), (1.0,)) == (0, 0)


def test_the_hessian_of_cross_entropy():
    net = MLP.from_weights([[[1, 0], [0, 1]]], activation="relu", output="softmax")
    found = hessian(lambda z: net.loss(z, [1, 0], "cross-entropy"))([0.0, 0.0])
    assert found == [[0.25, -0.25], [-0.25, 0.25]]


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: grad(lambda x: [x, x])(1.0), "jacobian"),
        (lambda: grad(lambda x: x, 1)(1.0), "argnums"),
        (lambda: grad(lambda x: x)("1"), "real number"),
        (lambda: jvp(lambda x: x, 1.0, 1.0), "tuples"),
        (lambda: jvp(lambda x: x[0], ([1.0, 2.0],), ([1.0],)), "shape"),
    ],
)
def test_misuse_is_named(attempt, words):
    with pytest.raises((TypeError, ValueError), match=words):
        attempt()


erf = primitive(math.erf, lambda x: 2 / math.sqrt(math.pi) * maths.exp(-x * x))
hypot = primitive(math.hypot, lambda a, b: a / hypot(a, b), lambda a, b: b / hypot(a, b))


def test_a_primitive_nests():
    assert grad(grad(erf))(0.5) == pytest.approx(-2 / math.sqrt(math.pi) * math.exp(-0.25))
    assert hessian(lambda v: hypot(*v))([3, 4])[0] == pytest.approx([16 / 125, -12 / 125])
    assert grad(lambda x: hypot(3, x))(4) == pytest.approx(0.8)
    assert copy.deepcopy(erf(Value(1.0)))._op == "erf"


def closure_square(x):
    out = Value(x.data**2, (x,), "square")
    out._backward = lambda: setattr(x, "grad", x.grad + 2 * x.data * out.grad)
    return out


def test_a_closure_gives_a_first_derivative_and_no_more():
    assert grad(closure_square)(3.0) == jvp(closure_square, (3.0,), (1.0,))[1] == 6
    with pytest.raises(TypeError, match=r"square.*primitive"):
        grad(grad(closure_square))(3.0)


def test_gradcheck_reports_each_argument():
    report = gradcheck(lambda x, v: erf(x) * np.sum(v * v), 0.5, np.array([1.0, 2.0]))
    assert report.ok
    assert [row.name for row in report.rows] == ["args[0]", "args[1][0]", "args[1][1]"]
    assert report.rows[2].finite_difference == pytest.approx(4 * math.erf(0.5))
    assert "args[1][1]" in str(report)


@pytest.mark.parametrize(
    ("f", "x", "verdict"),
    [
        (primitive(math.sin, lambda x: math.cos(x) * 1.0001), 1.0, "DISAGREE"),
        (primitive(math.sin, lambda x: math.nan), 1.0, "DISAGREE"),
        (lambda x: x * x.data, 1.0, "DISAGREE"),
        (Value.relu, 0.0, "kink"),
        (abs, 1e-7, "kink"),
        (lambda x: x**4, 0.0, "agree"),
        (Value.sigmoid, 50.0, "inconclusive"),
        (lambda x: (x + 1e12) - 1e12, 0.3, "inconclusive"),
        (Value.sqrt, 1e-9, "inconclusive"),
    ],
)
def test_gradcheck_verdicts(f, x, verdict):
    report = gradcheck(f, x)
    assert (report.rows[0].verdict, report.ok) == (verdict, verdict != "DISAGREE")


def test_numpys_variance():
    assert grad(np.var)(np.array([1.0, 2.0, 6.0])) == pytest.approx([-4 / 3, -2 / 3, 2])


def test_a_symbol_as_a_constant_of_a_second_derivative():
    k, x = sympy.symbols("k x")
    assert grad(grad(lambda v: (v * k).sin()))(x) == sympy.sin(k * x).diff(x, 2)


def test_tangents_compute_in_float64():
    assert repr(jvp(lambda x: x * 0.1, (2.0,), (np.float32(3),))[1]) == repr(0.1 * 3)


def test_a_primitive_gives_real_numbers_only():
    root = primitive(lambda x: x**0.5, lambda x: 0.5 * x**-0.5, name="root")
    with pytest.raises(ValueError, match=r"root\(x=-1.0\).*not a real number"):
        root(Value(-1.0, label="x"))
    ramp = primitive(lambda x: np.where(x > 0, x, 0), lambda x: np.greater(x, 0))
    assert repr(value_and_grad(ramp)(3.0)) == "(3.0, 1.0)"


def test_tangents_go_by_key_not_by_order():
    primals, tangents = {"a": 1.0, "b": {"c": 2.0, "d": 3.0}}, {"b": {"d": 0, "c": 2}, "a": 1}
    f = lambda p: p["a"] + 10 * p["b"]["c"] + 100 * p["b"]["d"]  # noqa: E731
    assert jvp(f, (primals,), (tangents,)) == (321, 21)


Point, Reversed = namedtuple("Point", "x y"), namedtuple("Reversed", "y x")


@pytest.mark.parametrize(
    ("primal", "tangent"),
    [
        ({"a": 1.0}, {"b": 1.0}),
        ({"a": 1.0}, {"a": 1.0, "b": 1.0}),
        ({0: 1.0}, [1.0]),
        (Point(1.0, 2.0), Reversed(1.0, 0.0)),
        ([[1.0, 2.0], [3.0]], [[1.0], [2.0, 3.0]]),
        (np.ones((2, 3)), np.ones((3, 2))),
        (np.ones(2), 1.0),
        (1.0, ()),
    ],
)
def test_a_tangent_of_another_shape_is_named(primal, tangent):
    with pytest.raises(ValueError, match=r"tangents\[0\].* but primals\[0\]"):
        jvp(lambda p: 0.0, (primal,), (tangent,))


@pytest.mark.parametrize("f", [lambda x: x, lambda x: {x[0]: 1, x[1]: 2}, sum, lambda x: (*x, 1)])
def test_has_aux_needs_a_pair(f):
    with pytest.raises(TypeError, match="pair"):
        grad(f, has_aux=True)(np.ones(2))


def test_every_transform_passes_the_extra_on():
    def f(p):
        return p[0] ** 2 * p[1], {"sum": p[0] + p[1], "name": "f"}

    at, extra = [3.0, 5.0], {"sum": 8, "name": "f"}
    assert jacobian(f, has_aux=True)(at) == ([30, 9], extra)
    assert hessian(f, has_aux=True)(at) == ([[10, 6], [6, 0]], extra)
    assert jvp(f, (at,), ([1.0, 2.0],), has_aux=True) == (45, 48, extra)
    assert type(hessian(f, has_aux=True)(at)[1]["sum"]) is float
    assert grad(lambda x: jvp(f, ([x, x],), ([1.0, 0.0],), has_aux=True)[2]["sum"])(3.0) == 2
    with pytest.raises(TypeError, match="pair"):
        jvp(lambda x: x, (1.0,), (1.0,), has_aux=True)
