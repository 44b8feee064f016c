import json
import math
import re
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest
from generated import formulas, network_keys, numbers
from hypothesis import given, settings

from tinygrad221 import Problem, Value, solve
from tinygrad221.errors import InputError
from tinygrad221.textbook.problems import example_names

EXAMPLES = Path(__file__).parents[1] / "examples"


def one_neuron(activation, weights, inputs, **keys):
    return Problem(inputs=inputs, layers=[{"activation": activation, "weights": [weights]}], **keys)


def test_the_thirty_figures_of_the_reference_example():
    figures = re.findall(r"(\S+) = (\S+)", (EXAMPLES / "two-two-one.answers.txt").read_text())
    solution = solve()
    text = re.sub(r"\n +=", " =", str(solution))
    assert len(figures) == 30
    for name, figure in figures:
        assert f"{solution[name]:.6f}" == figure
        assert re.search(rf"^  {re.escape(name)} +=.* = {figure}$", text, re.MULTILINE)
    assert "The loss falls from 0.098646 to 0.089413." in text


@pytest.mark.parametrize("name", example_names())
def test_examples_match_their_exact_values(name):
    expected = json.loads((EXAMPLES / f"{name}.exact.json").read_text())["steps"]
    printed = json.loads(solve(name).render("json"))
    assert printed["ok"]
    for exact, step in zip(expected, printed["steps"], strict=True):
        assert {name: step[name] for name in exact} == pytest.approx(exact, rel=0, abs=1e-12)


@settings(max_examples=200)
@given(network_keys())
def test_generated_networks_agree_with_autodiff(keys):
    solution = solve(Problem(**keys))
    assert solution.ok
    assert solution.working.checked > 0
    assert max(map(len, str(solution).splitlines())) <= 80


@settings(max_examples=200)
@given(formulas, numbers, numbers)
def test_generated_formulas_agree_with_autodiff(formula, a, b):
    assert solve(Problem(formula=formula, at={"a": a, "b": b})).ok
    assert solve(Problem(formula=[f"c = {formula}", f"c * ({formula})"], at={"a": a, "b": b})).ok


def test_a_wrong_derivative_shows_as_a_disagreement(monkeypatch, command):
    monkeypatch.setattr(Value, "sigmoid", lambda z: 1 / (1 + (-z).exp().data) + 0 * z)
    status, out, _ = command("solve")
    assert status == 1
    assert "DISAGREES" in out


def test_set_changes_any_given():
    problem = Problem.load("two-two-one")
    assert solve(problem.with_values(x2=0.2))["y_hat"] == pytest.approx(0.554158, abs=5e-7)
    changed = solve(problem.with_values({"B_O": "1/4", "y": 0, "learning_rate": 0}))
    assert (changed["b_o"], changed["y"], changed["b_o_new"]) == (0.25, 0, 0.25)
    assert solve(Problem.load("han-kamber").with_values(w_x3h1=0))["z_h1"] == pytest.approx(-0.2)
    assert solve(Problem.load("batch").with_values({"x1[2]": 4}))["z_o[2]"] == pytest.approx(0.2)
    with pytest.raises(InputError, match="Did you mean w_x1h1"):
        problem.with_values(wx1h1_=1)


def test_the_opposite_delta_sign_changes_only_the_deltas():
    keys = {"targets": [1], "learning_rate": 1}
    usual = solve(one_neuron("tanh", [0.5], [2], **keys)).steps[0]
    opposite = solve(one_neuron("tanh", [0.5], [2], delta_sign="y - y_hat", **keys)).steps[0]
    assert opposite == {**usual, "delta_o": -usual["delta_o"]}


@pytest.mark.parametrize("name", ["two-two-one", "hagan", "softmax", "momentum", "baydin", "batch"])
@pytest.mark.parametrize("carry", [2, 4])
def test_carried_lines_reproduce_on_a_calculator(name, carry):
    buttons = {"sigmoid": lambda z: 1 / (1 + math.exp(-z)), "ln": math.log, **vars(math)}
    text = re.sub(r"\n +(?=[-+=×] )", " ", str(solve(name, carry=carry)))
    lines = re.findall(
        r"^  \S+ +=.*? = ([^=\n]*\d[^=\n]*)(?: = [^=\n]+)? = (-?[\d.]+)$", text, re.MULTILINE
    )
    assert len(lines) > 4
    for keyed_in, result in lines:
        shown = eval(keyed_in.replace("×", "*").replace("^", "**"), buttons)
        assert Decimal(f"{shown:.12f}").quantize(Decimal(10) ** -carry, ROUND_HALF_UP) == Decimal(
            result
        )


def test_carrying_six_decimals_changes_a_last_digit():
    assert solve(carry=6)["dL/dv_h2o"] == -0.053734


@pytest.mark.parametrize(("x", "rounded"), [(1.005, 1.01), (-1.005, -1.01), (0.125, 0.13)])
def test_a_decimal_tie_rounds_away_from_zero(x, rounded):
    problem = one_neuron("linear", [1], [x])
    assert solve(problem, carry=2)["z_o"] == rounded
    assert f"= {rounded}\n" in str(solve(problem, digits=2))


def test_a_kink_on_paper_is_a_kink_here():
    solution = solve(one_neuron("relu", [0.1, 0.2, -0.3], [1, 1, 1], loss="output"))
    assert (solution["z_o"], solution["delta_o"], solution.ok) == (0, 0, True)
    assert "exactly at a kink" in str(solution)


@pytest.mark.parametrize("z", [40, 1000, 50_000])
def test_cross_entropy_of_a_confident_mistake(z):
    problem = one_neuron("sigmoid", [z], [1], targets=[0], loss="binary-cross-entropy")
    for solution in (solve(problem), solve(problem, carry=3)):
        assert (solution["L"], solution["delta_o"], solution.ok) == (pytest.approx(z), 1, True)


def test_a_saturated_slope_keeps_its_digits():
    solution = solve(one_neuron("sigmoid", [100], [1], loss="output"))
    assert solution["delta_o"] == pytest.approx(math.exp(-100), rel=1e-14, abs=0)


DEEP = [{"activation": "sigmoid", "weights": [[0.5]]}] * 4


@pytest.mark.parametrize(
    ("problem", "remark"),
    [
        (one_neuron("sigmoid", [9], [1], targets=[0]), "Saturated sigmoid at o"),
        (one_neuron("relu", [-1], [1], targets=[1]), "Dead ReLU at o"),
        (Problem(inputs=[1], targets=[1], layers=DEEP), "shrink layer by layer"),
        (one_neuron("linear", [1], [2], targets=[1], learning_rate=1), "rate is too large"),
    ],
)
def test_remarks_are_made_only_when_true(problem, remark):
    assert remark in str(solve(problem))
    assert "What the numbers show" not in str(solve())


def test_many_steps_are_summarised_with_any_open_to_view():
    problem = Problem.load("mazur").with_values(steps=200)
    solution = solve(problem, step=150)
    assert str(solution).count("Forward pass") == 1
    assert "Step 150 of 200" in str(solution)
    assert solution["w_x1h1"] == solution.steps[148]["w_x1h1_new"]
    with pytest.raises(InputError, match="no step 201"):
        solve(problem, step=201)


def test_divergence_names_the_step():
    with pytest.raises(InputError, match=r"step \d+: try a smaller learning rate"):
        solve(one_neuron("linear", [1], [10], targets=[0], learning_rate=10, steps=1000))


def test_each_path_of_a_reused_variable_is_shown():
    text = re.sub(r"\s+", " ", str(solve(Problem(formula="x*x + ln(x)", at={"x": 2}), digits=1)))
    assert "= 2.0 + 2.0 + 0.5 = 4.5" in text


def test_the_books_names_are_used():
    problem = one_neuron("tanh", [1], [2], targets=[0], names={"v_x1o": "w1", "L": "E"})
    assert "dE/dw1" in str(solve(problem))
    assert "v_x1o" not in str(solve(problem))
    assert solve(problem)["dE/dw1"] == solve(problem)["dL/dv_x1o"]
