import numpy as np
import pytest

from tinygrad221 import gradcheck

W, x = np.array([[0.3, -0.7, 0.2], [0.9, 0.1, -0.4]]), np.array([1.0, 2, -1])


def loss(W):
    return np.sum(np.tanh(W @ x[: W.shape[1]]) ** 2)


def gradient(W):
    a = np.tanh(W @ x[: W.shape[1]])
    return np.outer(2 * a * (1 - a**2), x[: W.shape[1]])


G = gradient(W)


@pytest.mark.parametrize("yours", [G, G.tolist(), G.astype(np.float32), gradient])
def test_a_right_gradient(yours):
    report = gradcheck(loss, W, yours=yours)
    assert (report.ok, report.mistakes, len(report.rows)) == (True, [], 6)


@pytest.mark.parametrize(
    ("yours", "mistake", "words"),
    [
        (-G, "sign", "args[0]: yours has the opposite sign"),
        (G * [[1], [-1]], "sign", "args[0][1][0], args[0][1][1]"),
        (G / 2, "factor", "0.5 times"),
        (G.astype(np.float32) * 3, "factor", "3 times"),
        (G.T, "transposed", "the shape (3, 2), where (2, 3) belongs"),
        (G + np.eye(2, 3) * 1e-4, "other", "args[0][0][0]"),
        (G * 0, "other", "yours is 0"),
        (G * np.nan, "other", "differs"),
    ],
)
def test_how_it_differs(yours, mistake, words):
    report = gradcheck(loss, W, yours=yours)
    assert (bool(report), report.mistakes) == (False, [mistake])
    assert words in " ".join(str(report).split())


def test_the_transpose_of_a_square():
    assert gradcheck(loss, W[:, :2], yours=gradient(W[:, :2]).T).mistakes == ["transposed"]


def test_several_arguments_and_dicts():
    def f(p, k):
        return k * loss(p["W"]) + p["b"] ** 2

    report = gradcheck(f, {"W": W, "b": 2}, 3, yours=({"b": -4, "W": 3 * G}, loss(W)))
    assert [(x.argument, x.kind) for x in report.faults] == [("args[0]['b']", "sign")]


def test_code_that_needs_plain_floats():
    def f(W):
        return np.linalg.det(W[:, :2])

    cofactors = np.array([[0.1, -0.9, 0], [0.7, 0.3, 0]])
    assert gradcheck(f, W, yours=cofactors).ok
    assert gradcheck(f, W, yours=2 * cofactors).mistakes == ["factor"]


def test_a_kink_is_not_judged():
    report = gradcheck(abs, 0, yours=1)
    assert (report.ok, report.rows[0].verdict) == (False, "kink")
    assert gradcheck(lambda a, b: abs(a) + b, 0, 1, yours=(1, 1)).ok


@pytest.mark.parametrize(("args", "yours"), [((W,), G[0]), ((W, 1), G), (({"W": W},), {"V": G})])
def test_another_shape_is_an_error(args, yours):
    with pytest.raises(ValueError, match="our gradient"):
        gradcheck(lambda *_: 0, *args, yours=yours)


def test_where_differences_leave_the_domain_autodiff_judges():
    at = np.array([1e-6, 2e-6])
    assert gradcheck(lambda x: np.sum(np.log(x)), at, yours=1 / at).ok
    assert not gradcheck(lambda x: np.sum(np.log(x)), at, yours=np.array([5, -5])).ok


def test_none_skips_an_argument():
    assert gradcheck(lambda W, k: loss(W[k]), W, [1, 0], yours=(G, None)).ok


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda W: loss(W) * np.random.random(), "Seed what is random"),
        (lambda W: (loss(W), G), "one number, not a tuple"),
    ],
)
def test_a_function_that_cannot_be_checked(f, message):
    with pytest.raises(ValueError, match=message):
        gradcheck(f, W, yours=G)
