"""The rules of `Value`."""

import copy
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

from tinygrad221 import MLP, Value, dot


def slope(f, x):
    leaf = Value(x)
    f(leaf).backward()
    return leaf.grad


def chain(length):
    x = y = Value(1.0)
    for _ in range(length):
        y = y + x
    return x, y


def test_each_operation_is_one_node_named_as_written():
    a, b = Value(3.0), Value(2.0)
    made = {"+": a + b, "-": a - b, "*": a * b, "/": a / b, "**": a**b, "max": a.max(b)}
    for name, node in made.items():
        assert (node._op, node._prev) == (name, (a, b))
    for name, node in {"neg": -a, "abs": abs(a), "-": 1 - a, "/": 1 / a, "exp": a.exp()}.items():
        assert (node._op, node._prev) == (name, (a,))
    assert sum([a, b])._op == "+"
    assert dot([a, 2], [b, a], 1)._prev == (a, b, a)


def test_a_node_used_twice_gets_both_contributions():
    assert slope(lambda x: (x * x + 1).log(), 0.6) == pytest.approx(1.2 / 1.36)
    assert slope(lambda x: (y := x * 2) * y + y, 3.0) == 26


def test_leaves_accumulate_and_inner_nodes_show_the_latest_pass():
    x = Value(1.0)
    y = (inner := x + 2) * 1
    y.backward()
    y.backward()
    assert (x.grad, inner.grad, y.grad) == (2, 1, 1)


def test_a_chain_of_a_million_nodes():
    x, y = chain(1_000_000)
    y.backward()
    assert x.grad == 1_000_001


def test_doubling_paths_are_not_walked_one_by_one():
    x = y = Value(1.0)
    for _ in range(200):
        y = dot([y, y], [1, 1])
    y.backward()
    assert x.grad == 2**200


def test_gradients_belong_to_the_recorded_pass():
    a, b = Value(2.0), Value(3.0)
    y = a * b + dot([a], [b]) + a**2
    a.data = b.data = 100.0
    y.backward()
    assert (a.grad, b.grad) == (10, 4)


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (Value.relu, 0.0, 0),
        (abs, 0.0, 0),
        (Value.leaky_relu, 0.0, 0.01),
        (lambda x: x**0, 0.0, 0),
        (lambda x: x ** Value(0.0), 0.0, 0),
        (lambda x: 0**x, 2.0, 0),
        (Value.sqrt, 0.0, math.inf),
        (lambda x: x**0.5, 0.0, math.inf),
        (lambda x: x**-1, 1e-200, -math.inf),
        (lambda x: x.max(1.0), 1.0, 1),
        (lambda x: Value(1.0).min(x), 1.0, 0),
        (lambda x: x.relu().sqrt(), -1.0, 0),
        (lambda x: x.max(0.0).sqrt(), -1.0, 0),
        (lambda x: x.min(0.0).sqrt(), 1.0, 0),
        (lambda x: (x.sqrt() - 1).relu(), 0.0, 0),
    ],
)
def test_kinks(f, x, expected):
    assert slope(f, x) == expected


def test_a_value_is_returned_where_its_slope_does_not_exist():
    base, exponent = Value(-2), Value(3)
    (y := base**exponent).backward()
    assert (y.data, base.grad) == (-8, 12)
    assert math.isnan(exponent.grad)


def test_nan_is_not_swallowed():
    nan = Value(math.nan)
    for node in (nan.relu(), nan.max(1), Value(1).max(nan), nan.min(1), Value(1).min(nan)):
        assert math.isnan(node.data)


@pytest.mark.parametrize(
    ("f", "x", "error", "words"),
    [
        (Value.log, 0, ValueError, r"log\(z=0\)"),
        (Value.sqrt, -1, ValueError, r"sqrt\(z=-1\)"),
        (lambda x: 1 / x, 0, ZeroDivisionError, r"/ \(z=0\)"),
        (lambda x: x / 0, 1, ZeroDivisionError, r"\(z=1\) /"),
        (lambda x: x**0.5, -8, ValueError, r"\(z=-8\) \*\* \(0.5\)"),
        (lambda x: x ** Fraction(1, 3), Fraction(-8), ValueError, r"z=-8"),
        (lambda x: (-8) ** x, 0.5, ValueError, r"z=0.5"),
        (Value.exp, 1000, OverflowError, r"exp\(z=1000\)"),
    ],
)
def test_undefined_operations_name_their_cause(f, x, error, words):
    with pytest.raises(error, match=words):
        f(Value(x, label="z"))


def test_a_label_need_not_be_a_string():
    with pytest.raises(ValueError, match=r"log\(7=0\)"):
        Value(0, label=7).log()


def test_no_silent_detach():
    v = Value(0.5)
    for detach in (float, math.exp):
        with pytest.raises(TypeError, match=r"v\.exp\(\).*v\.data"):
            detach(v)
    assert f"{v:.4f}" == "0.5000"


@pytest.mark.parametrize("data", ["2", None, [1], Value(2), 1j])
def test_bad_data(data):
    with pytest.raises(TypeError, match="real number"):
        Value(data)
    with pytest.raises(TypeError, match="real number"):
        Value(1).data = data


@pytest.mark.parametrize("other", ["2", None, 1j])
def test_bad_operands(other):
    for attempt in (lambda v: v + other, lambda v: other * v, lambda v: v.max(other)):
        with pytest.raises(TypeError):
            attempt(Value(1.0))


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.int64])
def test_numpy_scalars_compute_in_float64(kind):
    x = Value(0.1)
    for node in (x * kind(3), kind(3) * x, Value(kind(3)) * x, dot([x], [kind(3)])):
        assert type(node.data) is float
        assert node.data == 0.1 * 3


def test_numpy_booleans_and_arrays_without_axes_are_numbers():
    assert dot([Value(0.5), Value(4.0)], np.array([True, False]), np.array(2)).data == 2.5
    for data in (np.array([1.0]), np.array("1"), np.array(1j), np.sum):
        with pytest.raises(TypeError, match="real number"):
            Value(data)


def test_comparing():
    a, twin = Value(1.0), Value(1.0)
    assert a != twin
    assert len({a, twin}) == 2
    assert a == 1
    assert a != 2
    assert a <= twin < 2
    assert np.float64(2) > a
    assert not Value(0.0)


def test_fractions_stay_exact():
    x = Value(Fraction(1, 3))
    y = (x / 7 + 2 / x - x**2 + x**-1 + dot([x], [x], 1)).relu() / Value(5)
    y.backward()
    assert y.data == Fraction(211, 105)
    assert x.grad == (Fraction(1, 7) - 27) / 5


def test_a_power_of_zero_stays_exact():
    x = Value(Fraction(1, 2))
    y = (x - Fraction(1, 2)) ** 2 + x / 3
    y.backward()
    assert (y.data, x.grad, f"{y:.3f}") == (Fraction(1, 6), Fraction(1, 3), "0.167")


def test_a_symbol_may_stand_on_the_left():
    k, x = sympy.Symbol("k"), Value(2)
    (k * x + (k - x) + k / x + k**x + sympy.pi * x).backward()
    assert x.grad == k - 1 - k / 4 + k**2 * sympy.log(k) + sympy.pi


def test_symbols_give_formulas():
    s, n = sympy.symbols("s n", positive=True)
    x, exponent = Value(s), Value(n)
    y = x.sin() * x.exp() / 3 + x.sqrt() + x.log() + x.tanh() + x.sigmoid() + x**exponent
    y.backward()
    expected = sympy.sin(s) * sympy.exp(s) / 3 + sympy.sqrt(s) + sympy.log(s) + sympy.tanh(s)
    expected += 1 / (1 + sympy.exp(-s)) + s**n
    assert sympy.simplify((x.grad - expected.diff(s)).rewrite(sympy.exp)) == 0
    assert sympy.simplify(exponent.grad - expected.diff(n)) == 0
    assert not x.grad.atoms(sympy.Float)


COPIERS = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


@pytest.mark.parametrize("copier", COPIERS)
def test_copying_a_deep_graph_keeps_what_is_shared(copier):
    x, y = chain(5_000)
    x.label, y.note = "x", "mine"
    other = (y * 2).relu()
    new_other, new_x, new_y = copier((other, x, y))
    new_other.backward()
    assert (new_x.grad, new_y.grad, x.grad) == (10_002, 2, 0)
    assert (new_x.label, new_y.note) == ("x", "mine")


@pytest.mark.parametrize("copier", COPIERS)
def test_copying_a_model(copier):
    net = MLP(2, [3, 1], activation="tanh")
    twin = copier(net)
    assert twin([1, 2]).data == net([1, 2]).data
    assert not set(twin.parameters()) & set(net.parameters())


@pytest.mark.parametrize("copier", COPIERS)
def test_a_closure_refuses_to_be_copied(copier):
    node = Value(1.0, (Value(2.0),), "mine")
    node._backward = lambda: None
    with pytest.raises(TypeError, match="mine"):
        copier(node * 2)


def test_subclasses_survive_operations():
    class Mine(Value):
        pass

    x, plain = Mine(2.0), Value(1.0)
    made = [x + 1, 1 - x, x * plain, plain * x, x.exp(), x.max(1), plain.max(x), dot([plain], [x])]
    assert {type(node) for node in made} == {Mine}
