"""Formulas on arrays, held against NumPy."""

import numpy as np
import pytest
from generated import array_keys
from hypothesis import given, settings
from scipy.signal import correlate
from scipy.special import softmax

from tinygrad221 import Problem, check, compare, prove, solve
from tinygrad221.errors import InputError

A, B = np.array([[1, -2, 0.5], [3, 0.25, -1]]), np.array([[0.5, 2], [-1, 0.1]])
v, u = np.array([0.5, -1, 2]), np.array([2, -3])
AT = {"A": A, "B": B, "v": v, "u": u, "k": 3}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("A @ v + u", A @ v + u),
        ("u @ A", u @ A),
        ("B @ A * k", B @ A * 3),
        ("A.T @ B^T @ Bᵀ", A.T @ B.T @ B.T),
        ("u @ transpose(v)", np.outer(u, v)),
        ("v @ v * u", v @ v * u),
        ("exp(A) ⊙ v - 1", np.exp(A) * v - 1),
        ("A[2]", A[1]),
        ("[A[1,3], A[2][1], (A @ v)[2]]", [0.5, 3, (A @ v)[1]]),
        ("[[1, k], [2, 3]] @ u", [-7, -5]),
        ("A - mean(A, axis=0)", A - A.mean(0)),
        ("B / sum(B, axis=1)", B / B.sum(1, keepdims=True)),
        ("softmax(A)", softmax(A, 1)),
        ("softmax(1000*v)", [0, 0, 1]),
        ("softmax([k, k])", [0.5, 0.5]),
        ("softmax(A, axis=0)", softmax(A, 0)),
        ("concat(u, k, v)", [*u, 3, *v]),
        ("v - max(v)", v - 2),
        ("2 v[1] u", u),
        ("flatten(A)", A.ravel()),
        ("conv(A, B)", correlate(A, B, "valid")),
        ("conv(flatten(A), u, stride=2)", correlate(A.ravel(), u, "valid")[::2]),
        ("maxpool(flatten(A), 2)", [1, 3, 0.25]),
        ("maxpool(A, 2, 1)", [[3, 0.5]]),
        ("mean = mean(v); (v - mean)*mean(v^2)", (v - v.mean()) * (v**2).mean()),
    ],
)
def test_each_operation(formula, expected):
    expected = np.array(expected, float)
    solution = solve(Problem(formula=formula, at=AT, upstream=np.ones(expected.shape)))
    for place, number in np.ndenumerate(expected):
        assert solution[f"y[{','.join(str(k + 1) for k in place)}]"] == pytest.approx(number)
    assert solution.ok


@settings(max_examples=150)
@given(array_keys())
def test_generated_formulas_agree_with_autodiff(keys):
    solution = solve(Problem(**keys))
    assert solution.ok
    assert solution.working.checked >= 20


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("A @ u", "cannot multiply a 2×3 matrix by a vector of 2"),
        ("A * u", "cannot combine a vector of 2 with a 2×3 matrix.*write @"),
        ("sum(B, axis=1) - u", "cannot combine"),
        ("B u", "could mean either"),
        ("u·u", "could mean either"),
        ("T = 2; B^T", "two meanings"),
        ("v[0]", "from 1 to 3"),
        ("v[k]", "written out"),
        ("sum(v)[1]", "too many indices"),
        ("sum(A, 1)", "expected 'axis'"),
        ("sum(v, axis=1)", "the axis must be"),
        ("conv(B, A)", "does not fit"),
        ("conv(A, u)", "does not fit"),
        ("maxpool(A)", "the size"),
        ("[v, u]", "rows of one length"),
        ("softmax(k)", "needs a vector"),
    ],
)
def test_shapes_that_do_not_fit(formula, message):
    with pytest.raises(InputError, match=message):
        Problem(formula=formula, at=AT)


def test_after_a_single_number_brackets_still_multiply():
    assert solve(Problem(formula="k[k + 1] + sum(v)", at=AT))["y"] == 13.5
    assert solve(Problem(formula="mean(k + 1)", at={"mean": 2, "k": 3}))["y"] == 8


def test_a_vast_product_is_refused():
    with pytest.raises(InputError, match="past the limit of 100,000"):
        Problem(formula="sum(M @ M)", at={"M": np.ones((60, 60))})


def test_an_array_without_upstream_is_only_worked_forward():
    solution = solve(Problem(formula="A @ v", at=AT))
    assert (solution["y[1]"], solution.working.checked) == (3.5, 0)
    with pytest.raises(InputError, match="nothing to descend"):
        Problem(formula="A @ v", at=AT, learning_rate=1)
    with pytest.raises(InputError, match="expected a vector of 2, as y is, found a vector of 3"):
        Problem(formula="A @ v", at=AT, upstream=v)


def test_the_unseen_loss_has_no_value_and_takes_no_lines_name():
    assert "L" not in solve("upstream").steps[0]
    assert solve(Problem(formula="L = k^2", at=AT, upstream=2))["dJ/dk"] == 12


def test_a_shared_weight_shows_each_path():
    text = " ".join(
        str(solve(Problem(formula=["Z = conv(v, w)", "L = sum(Z)"], at={"v": v, "w": u}))).split()
    )
    assert "dL/dw[1] = dL/dZ[1] × v[1] + dL/dZ[2] × v[2]" in text


@pytest.mark.parametrize(
    "name", ["convolution", "recurrent", "upstream", "l2", "own-formulas", "bipolar"]
)
def test_course_examples_are_proved_and_compared(name):
    assert prove(name).ok
    assert compare(name).ok


def test_set_changes_an_element_or_an_array():
    assert solve(Problem.load("upstream").with_values({"W[1,1]": 2}))["u[1]"] == 6
    assert solve(Problem.load("upstream").with_values(z="[1, 1]"))["u[1]"] == 6
    with pytest.raises(InputError, match="keep its shape"):
        Problem.load("upstream").with_values(z=[1, 2, 3])


def test_the_first_time_step_left_out():
    s = solve("recurrent")
    h2, blame = (np.array([s[f"{x}[{k}]"] for k in (1, 2)]) for x in ("h2", "dL/dh2"))
    assert check("recurrent", {"dU": np.outer(blame * (1 - h2**2), [-0.5, 1])}).mistakes == [
        "missed-path"
    ]


def test_a_raised_t_is_always_the_transpose():
    assert solve(Problem(formula="xᵀ @ x / T", at={"x": [1, 2], "T": 2}))["y"] == 2.5


def test_a_loss_of_ones_own_has_no_mean():
    with pytest.raises(InputError, match="with no sum or mean"):
        Problem.load("mazur").with_keys(loss="mean((y - y_hat)^2)")
