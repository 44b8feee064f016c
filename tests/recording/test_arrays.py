"""NumPy's functions on arrays in which some elements have become plain numbers."""

import numpy as np
import pytest

from tinygrad221 import Value, grad, hessian, jit

P = np.array([0.0, 0.5, 2.0])
MIXED = {
    "clip": lambda p: np.clip(p, 0.25, 1),
    "clip method": lambda p: p.clip(min=0.25).clip(max=1),
    "maximum": lambda p: np.minimum(np.maximum(p, 0.25), 1),
    "where": lambda p: np.where((p > 0.25) & (p < 1), p, [0.25, 0, 1]),
    "concatenate": lambda p: np.concatenate([[0.25], p[1:2], np.ones(1)]),
    "stack": lambda p: np.stack([p * 0 + 0.25, np.ones(3), p])[[0, 2, 1], 1],
    "from one number": lambda p: np.clip(np.array([0, 1, 4]) * p[1], 0.25, 1),
}
SLOPES = {
    np.log: 2,
    np.exp: np.exp(0.5),
    np.sqrt: 0.5**0.5,
    np.sin: np.cos(0.5),
    np.cos: -np.sin(0.5),
    np.tanh: np.cosh(0.5) ** -2,
    np.square: 1,
}


@pytest.mark.parametrize("mix", MIXED)
@pytest.mark.parametrize("function", SLOPES)
def test_only_the_middle_element_is_left_to_move(mix, function):
    found = grad(lambda p: np.mean(function(MIXED[mix](p))))(P)
    assert type(found) is np.ndarray
    assert found == pytest.approx([0, SLOPES[function] / 3, 0])


def test_a_clipped_logarithm_nests_and_compiles():
    def f(p):
        return np.log(np.clip(p, 1e-7, 1)).sum() + np.max(p.reshape(1, 3))

    assert np.diag(hessian(f)(P)).tolist() == [0, -4, 0]
    assert jit(grad(f))(P).tolist() == [0, 2, 1]
    assert jit(f)(P) == pytest.approx(np.log(0.5e-7) + 2)


def test_writing_into_an_array():
    def f(p):
        q = p.copy()
        q[0] = 1.0
        q *= p[2]
        return np.log(q, out=q).sum()

    assert grad(f)(P) == pytest.approx([0, 2, 2])  # of log(p1) + 4 log(p2)


def test_one_value():
    x = Value(0.0)
    assert np.log(np.maximum(x, 1)).data == np.log(np.clip(x, 1, 2)) == 0
    with pytest.raises(TypeError, match="cbrt"):
        np.cbrt(x)


def test_a_replaced_method_answers_for_one_value_and_for_any_array(monkeypatch):
    monkeypatch.setattr(Value, "exp", lambda self: self * 10)
    x = Value(2.0)
    values = np.array([1, 3]) * x
    assert [np.exp(x), *np.exp(values)] == [20, 20, 60]
    assert np.exp(np.concatenate([values, [0.0]])).tolist() == [20, 60, 1]
