"""Fractions, and derivatives as formulas."""

import json
from decimal import Decimal
from fractions import Fraction

import pytest
from generated import formulas, network_keys
from hypothesis import given, settings

from tinygrad221 import Problem, solve
from tinygrad221.errors import InputError
from tinygrad221.solving.symbols import Derivatives
from tinygrad221.textbook.formulas.decimals import calculate


def test_zero_weights_give_fractions():
    layers = [{"activation": "sigmoid", "weights": [[0, 0]], "biases": 0}]
    problem = Problem(inputs=[1, "1/3"], targets=[1], learning_rate="2/3", layers=layers)
    solution = solve(problem, exact=True)
    assert (solution["delta_o"], solution["v_x2o_new"]) == (Fraction(-1, 8), Fraction(1, 36))
    assert "= -2/3 × (-1/24) = 1/36" in str(solution)
    assert r"\frac{1}{36}" in solution.render("latex")
    assert isinstance(solution["y_hat_new"], float)
    printed = json.loads(solution.render("json"))
    assert (printed["steps"][0]["L"], printed["fractions"][0]["L"]) == (0.125, "1/8")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("sqrt(x)", "3/2"), ("x^1.5", "27/8"), ("log2(x - 2)", "-2"), ("exp(4x - 9)/7", "1/7"),
     ("relu(-exp(x))", "0"), ("max(x, ln(x))", "9/4"), ("sqrt(x + 1)", None), ("pi*x", None),
     ("sigmoid(100x)", None), ("softplus(100x)", None)],
)  # fmt: skip
def test_only_what_is_rational_is_a_fraction(formula, expected):
    result = solve(Problem(formula=formula, at={"x": 2.25}), exact=True)["y"]
    assert (str(result) if isinstance(result, Fraction) else None) == expected


def test_fractions_are_carried_from_step_to_step():
    problem = Problem(formula="w^2/7", at={"w": 1}, learning_rate=1, steps=30)
    assert solve(problem, exact=True).steps[-1]["w_new"] == Fraction(5, 7) ** 30


@settings(max_examples=60)
@given(network_keys())
def test_fractions_are_the_same_numbers(keys):
    exact, usual = (solve(Problem(**keys), exact=x).steps[-1] for x in (True, False))
    assert {name: float(x) for name, x in exact.items()} == pytest.approx(usual, nan_ok=True)


def test_exact_working_is_not_carried():
    with pytest.raises(InputError, match="not both"):
        solve(exact=True, carry=2)


@pytest.mark.parametrize(
    ("formula", "line"),
    [
        ("x*x + 3x", "dy/dx = 2 × x + 3"),
        ("x^2*y", "df/dy = x^2"),
        ("ln(x)/x", "dy/dx = 1 / x^2 - ln(x) / x^2"),
        ("z = w*x; a = tanh(z); L = a^2/2", "dL/dw = a × (1 - a^2) × x"),
    ],
)
def test_grad_with_no_values(command, formula, line):
    status, out, _ = command("grad", formula)
    assert status == 0
    assert f"  {line}\n" in out


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sinn(x)", "Did you mean sin"),
        ("sum(x)", "need their values"),
        ("x[1]*x[2]", "need their values"),
    ],
)
def test_a_formula_that_has_no_such_derivative(command, formula, message):
    status, _, err = command("grad", formula)
    assert status == 2
    assert message in err


@settings(max_examples=200)
@given(formulas)
def test_the_formulas_give_the_numbers_of_autodiff(formula):
    at = {"a": Decimal("0.37"), "b": Decimal("-1.21")}
    solution = solve(Problem(formula=f"{formula} + a*b", at=at))
    assert solution.ok
    for name, derivative in Derivatives(f"{formula} + a*b").formulas.items():
        assert float(calculate(derivative, at)) == pytest.approx(solution[name], abs=1e-25)
