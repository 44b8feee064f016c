import collections
import functools
import math
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tinygrad221 import MLP, Value, grad, hessian, jit, jvp, maths, primitive, value_and_grad

WEIGHT = Value(2.0)


def test_value_and_gradient_of_baydins_example():
    f = jit(value_and_grad(lambda a, b: a.log() + a * b - b.sin(), argnums=(0, 1)))
    value, gradient = f(2, 5.0)
    assert value == pytest.approx(math.log(2) + 10 - math.sin(5), rel=1e-15)
    assert gradient == pytest.approx((5.5, 2 - math.cos(5)), rel=1e-15)


def test_hessian_and_jvp():
    def rosenbrock(x):
        return (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2

    assert jit(hessian(rosenbrock))(np.ones(2)).tolist() == [[802, -400], [-400, 200]]
    assert jit(lambda x, v: jvp(rosenbrock, (x,), (v,)))([0.0, 1.0], [1.0, 1.0]) == (101, 198)


def test_the_function_is_traced_once_for_each_shape():
    log = types.SimpleNamespace(calls=[])
    total = jit(lambda xs: log.calls.append(len(xs)) or sum(xs))
    assert [total([1.0, 2.0]), total([3, 4]), total([1.0, 2.0, 3.0]), total([5.0, 6])] == [
        3,
        7,
        6,
        11,
    ]
    assert log.calls == [2, 2, 3, 3]


def test_unrelated_changes_do_not_make_it_run_again(monkeypatch):
    net, calls = MLP(2, [1]), []
    f = jit(lambda x: calls.append(1) or net.loss(x, [0]))
    for step in range(3):
        f([1.0, 2.0])
        monkeypatch.setitem(globals(), "loss", step)
        net.parameters()[0].data += 1
    assert calls == [1, 1]  # one trace


def test_calling_an_inner_function_does_not_make_the_outer_run_again():
    inner, calls = jit(lambda x: x * x), []
    outer = jit(lambda x: calls.append(1) or inner(x) + 1)
    assert [(inner(x), outer(x)) for x in (1.0, 2.0, 3.0)] == [(1, 2), (4, 5), (9, 10)]
    assert calls == [1, 1]  # one trace


def test_trees_keywords_and_flags():
    Pair = collections.namedtuple("Pair", "low high")

    @jit
    def f(tree, *, by, double=False):
        scaled = tree["a"] * by * (2 if double else 1)
        return {"pair": Pair(tree["b"][0], scaled[0, 1]), "all": scaled, "note": "text", "n": 3}

    tree = {"a": np.array([[1, 2], [3, 4]]), "b": (np.float32(0.5),)}
    result = f(tree, by=10)
    assert result.pop("all").tolist() == [[10, 20], [30, 40]]
    assert result == {"pair": Pair(0.5, 20), "note": "text", "n": 3}
    assert f(tree, by=1, double=True)["pair"].high == 4


def test_a_function_without_inputs_or_outputs():
    assert jit(lambda: Value(2.0) + 1)() == 3
    assert jit(lambda x: None)(1.0) is None


def test_it_nests():
    cube = jit(lambda x: x**3)
    assert (cube(2.0), grad(cube)(2.0), jit(grad(grad(cube)))(2.0)) == (8, 12, 12)
    x = Value(2.0)
    cube(x).backward()
    assert x.grad == 12
    assert grad(lambda w: jit(lambda x: w * x)(3.0))(1.0) == 3


@pytest.mark.parametrize(
    "f",
    [lambda x: x if x > 0 else -x, lambda x: max(x, 0), lambda x: x.data, lambda x: x or 1,
     lambda x: x if WEIGHT > 0 else -x],
)  # fmt: skip
def test_branches_are_refused(f):
    with pytest.raises(TypeError, match="not possible under jit"):
        jit(f)(1.0)
    assert Value(1.0) > 0  # and the engine is back to normal


def test_changed_and_replaced_weights_are_never_stale():
    net = MLP.from_weights([[[1.0, 2.0]]], [[0.0]], activation="linear", output="linear")
    versions = jit(net), jit(lambda x: net(x)), jit(net.__call__)
    with_model = jit(lambda model, x: model(x))

    def outputs():
        return {*(f([1.0, 1.0]) for f in versions), with_model(net, [1.0, 1.0])}

    neuron = net.layers[0].neurons[0]
    assert outputs() == {3}
    neuron.w[0].data = 10
    assert outputs() == {12}
    neuron.w[1] = Value(20.0)
    assert outputs() == {30}
    neuron.b = Value(-40.0)
    assert outputs() == {-10}
    neuron.activation = "relu"
    assert outputs() == {0}
    net = MLP.from_weights([[[3.0, 4.0]]], activation="linear", output="linear")
    assert versions[1]([1.0, 1.0]) == 7


def test_rebound_variables_are_never_stale(monkeypatch):
    scale, module, array = 1.0, types.ModuleType("settings"), np.array([Value(0.0)])

    class Holder:
        bias = Value(0.0)

    f = jit(lambda x: WEIGHT * x * scale + array[0] + Holder.bias)
    assert f(1.0) == 2
    monkeypatch.setitem(globals(), "WEIGHT", Value(3.0))
    assert f(1.0) == 3
    scale = 10.0
    assert f(1.0) == 30
    array[0] = Value(1.0)
    assert f(1.0) == 31
    Holder.bias = Value(100.0)
    assert f(1.0) == 131
    module.w = Value(1.0)
    g = jit(lambda x: module.w * x)
    assert g(1.0) == 1
    module.w = Value(5.0)
    assert g(1.0) == 5


def test_plain_numbers_in_its_variables_are_never_stale():
    array, rows, settings = np.array([1.0]), [[10.0]], {"shift": 100.0}
    f = jit(lambda x: x * array[0] + rows[0][0] + settings["shift"])
    assert f(1.0) == 111
    array[0] = 2
    assert f(1.0) == 112
    rows[0][0] = 20.0
    assert f(1.0) == 122
    settings["shift"] = 200.0
    assert f(1.0) == 222


@pytest.mark.parametrize("before", [2, np.float64(2), True])
def test_any_kind_of_plain_number_is_watched(before):
    factors, shifts = [before], []
    f = jit(functools.partial(lambda extra, x: x * factors[0] + sum(extra), shifts))
    assert f(1.0) == before
    factors[0] = 3
    assert f(1.0) == 3
    shifts.append(10)
    assert f(1.0) == 13


def test_the_settings_of_an_object_are_never_stale():
    class Settings:
        def __init__(self):
            self.scale, self.mask, self.options = 1, np.ones(1), {"shift": 0}

        def apply(self, x):
            return x * self.scale * self.mask[0] + self.options["shift"]

    settings = Settings()
    method, function = jit(settings.apply), jit(Settings.apply)
    assert method(1.0) == function(settings, 1.0) == 1
    settings.scale = 2
    assert method(1.0) == function(settings, 1.0) == 2
    settings.mask[0] = 3
    assert method(1.0) == function(settings, 1.0) == 6
    settings.options["shift"] = 10
    assert method(1.0) == function(settings, 1.0) == 16


@pytest.mark.parametrize("wrap", [lambda y: types.SimpleNamespace(y=y), lambda y: iter([y])])
def test_a_result_hidden_in_an_object_is_refused(wrap):
    with pytest.raises(TypeError, match="lists, tuples, dicts and arrays"):
        jit(lambda x: wrap(2 * x))(1.0)


def test_an_array_that_was_returned_is_not_overwritten():
    f = jit(lambda x: x * 2)
    first, second = f(np.ones(2)), f(np.zeros(2))
    assert (first.tolist(), second.tolist()) == ([2, 2], [0, 0])


def test_a_captured_inner_node_is_a_snapshot_as_in_the_engine():
    w = Value(2.0)
    doubled = w * 2
    f = jit(lambda x: doubled * x + w)
    assert f(1.0) == 6
    w.data = 10
    assert f(1.0) == 14
    doubled.data = 5
    assert f(1.0) == 15


def test_undefined_results_raise_as_in_the_engine():
    f = jit(lambda x: x.log().relu())
    assert f(1.0) == 0
    with pytest.raises(ValueError, match=r"log\(0.0\)"):
        f(0.0)


def test_primitives():
    swish = primitive(
        lambda x: x * maths.sigmoid(x), lambda x: maths.sigmoid(x) * (1 + x * maths.sigmoid(-x))
    )
    assert jit(value_and_grad(swish))(0.0) == (0, 0.5)
    assert jit(primitive(lambda x: np.exp(x), np.exp))(1.0) == pytest.approx(math.e)
    with pytest.raises(TypeError, match="'erf' cannot be compiled"):
        jit(primitive(math.erf, lambda x: 1))(1.0)
    with pytest.raises(TypeError, match="'step' cannot be compiled"):
        jit(primitive(lambda x: 0 if x == 0 else x, lambda x: 1, name="step"))(1.0)


def test_a_closure_is_refused():
    def f(x):
        out = Value(1.0, (x,), "mine")
        out._backward = lambda: None
        return out

    with pytest.raises(TypeError, match="'mine' has only a _backward closure"):
        jit(f)(1.0)


def test_a_deep_graph():
    def f(x):
        for _ in range(1500):
            x = x + 1
        return x

    assert jit(f)(0.5) == 1500.5


def test_threads_get_their_own_answers():
    f = jit(lambda x: x * 2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(f, range(2000))) == list(range(0, 4000, 2))
