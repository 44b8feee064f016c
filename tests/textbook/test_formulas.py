"""`grad FORMULA` gives the right number or says why not, whatever is typed."""

import math

import pytest

from tinygrad221 import Problem, compare, solve


@pytest.mark.parametrize(
    ("formula", "slope"),
    [
        ("2ˣ", 8 * math.log(2)), ("x²⁺¹", 27), ("x² ⁺ ¹", 27), ("x⁽⁴⁻¹⁾", 27),
        ("e⁻ˣ", -math.exp(-3)),
        ("2²ˣ", 128 * math.log(2)), ("x²x", 27), ("x²+1", 6), ("x⁻¹", -1 / 9), ("x^2²", 108),
        ("½x²", 3), ("1/½*x", 2), ("x₁x", None), ("x₁ x", 5), ("log₂(x)", 1 / math.log(8)),
        ("𝑥²", 6), ("ｘ＊２－１", 2), ("x\u00a0+\u2009x", 2),
        *[(text, None) for text in
          ("x²3", "x².5", "x²^3", "x² ³", "2½x", "2₁x", "x₁₊₁", "2ₓ", "x①", "x⒉", "2e₁", "30º*x")],
    ],
)  # fmt: skip
def test_typography_is_read_rightly_or_refused(command, formula, slope):
    if slope is None:
        status, _, error = command("grad", formula, "x=3", "x1=5", "e1=7")
        assert (status, "formula:" in error) == (2, True)
    else:
        assert solve(Problem(formula=formula, at={"x": 3, "x₁": 5}))["dy/dx"] == pytest.approx(
            slope
        )


@pytest.mark.parametrize(
    "arguments",
    [
        ["9^9^9^9*x", "x=3"],
        ["9^9^9*x", "x=3", "--carry", "3"],
        ["exp(exp(exp(x)))", "x=5"],
        ["x/9^9^9", "x=1"],
        ["x*1e300*1e300", "x=1"],
        ["relu(x) + max(x, (-1e300)^(9^9))", "x=0"],
        ["relu(x) + 1/y", "x=0", "y=1e-200"],
    ],
)
def test_overflow_is_named(command, arguments):
    status, _, error = command("grad", *arguments)
    assert (status, "too large for a float" in error) == (2, True)


def test_a_pole_is_no_overflow(command):
    assert "undefined" in command("grad", "1/x", "x=0")[2]


def test_a_long_power_at_a_kink_is_not_worked_in_fractions():
    assert solve(Problem(formula="relu(x) + x + 0.999^(9^9)", at={"x": 0}))["dy/dx"] == 1


@pytest.mark.parametrize("formula", ["sqrt(x^2)^2/2", "sqrt(x)", "0*sqrt(x)", "cos(sqrt(x))"])
def test_nothing_agrees_with_an_undefined_derivative(command, formula):
    _, output, _ = command("grad", formula, "x=0")
    assert "agrees" not in output
    assert "cannot be checked" in " ".join(output.split())
    assert compare(Problem(formula=formula, at={"x": 0}))["dy/dx"].verdict == "undefined"


@pytest.mark.parametrize("formula", ["relu(sqrt(x) - 1) + x", "sqrt(relu(x - 1)) + x"])
def test_the_formulas_leave_out_a_shut_path_as_the_engine_does(command, formula):
    solution = solve(Problem(formula=formula, at={"x": 0}))
    assert (solution.ok, solution["dy/dx"]) == (True, 1)
