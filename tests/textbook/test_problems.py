import math

import numpy as np
import pytest

from tinygrad221 import Problem, solve
from tinygrad221.errors import InputError
from tinygrad221.textbook.problems import example_text

REFERENCE = example_text("two-two-one")


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (path := tmp_path / "problem.toml").write_bytes(text.encode())
        return Problem.load(path)

    return write_and_load


def test_every_mistake_is_reported_at_once(load):
    text = REFERENCE.replace("learning_rate", "learning_rat").replace("half-squared", "half-square")
    text = text.replace('"sigmoid"', '"sigmod"', 1).replace("[[0.7, -0.5]]", "[[0.7], [-0.5]]")
    with pytest.raises(InputError) as error:
        load(text.replace("[0, 0.1]", "[0, 0.1, nan, true]"))
    for words in [
        "learning_rat: unknown key. Did you mean learning_rate?",
        "Did you mean half-squared?",
        "layer 1, activation: expected one of",
        "layer 1, biases: item 3",
        "layer 1, biases: item 4: expected a number",
        'layer 2, weights: expected 2 numbers a row, one per input of the layer, found 1. If the matrix is transposed, set weight_rows = "inputs".',  # noqa: E501
    ]:
        assert words in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.5\n", "0,5\n", "decimals with a point"),
        ("0.5\n", ".5\n", "digit on each side"),
        ("0.5\n", "-1\n", "0 or more"),
        ("0.5\n", '"1,234"\n', "decimal or thousands"),
        ("0.5\n", "1e999\n", "size from"),
        ("0.5\n", "9" * 5000 + "\n", "far too long"),
        ("-0.1", "−0.1", "plain minus"),
        ('"half-squared"', "squared", "words in quotes"),
        ("[0.6, 0.1]", "[0,6, 0,1]", "not a comma"),
        ("[0.6, 0.1]", "[[0.6, 0.1], [1, 2]]", "steps: is needed"),
        ("[0.6, 0.1]", "[" * 5000 + "]" * 5000, "too deeply"),
        ("title", "a" + ".b" * 5000, "too deeply"),
        ("[1]", "[1, 0]", "targets: expected 1"),
        ("targets = [1]", "", "targets: is missing"),
        ("half-squared", "cross-entropy", "needs a softmax"),
        ("title", "steps = 1000000\ntitle", "limit of 100,000"),
        ("title", "# " + "x" * 2_000_000 + "\ntitle", "limit of 2,000,000"),
        ("biases = [0.1]", "biases = [0.1]\nthresholds = [1]", "not both"),
        ("biases = [0.1]", '[names]\nv_x1h1 = "w1"', "Did you mean w_x1h1"),
        ("biases = [0.1]", '[names]\nw_x1h1 = "x1"', "both be called x1"),
        ("0.5\n", "\"__import__('os')\"\n", "expected a number"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_its_cause(load, old, new, words):
    with pytest.raises(InputError, match=words):
        load(REFERENCE.replace(old, new, 1))


@pytest.mark.parametrize(
    "untidy",
    [
        "\ufeff" + REFERENCE.replace("\n", "\r\n"),
        REFERENCE.upper(),
        REFERENCE.replace("learning_rate = 0.5", 'Learning-Rate = "0,5"'),
        REFERENCE.replace("half-squared", "Half Squared").replace("[1]", "1"),
        REFERENCE.replace("-0.1", '"−1/10"'),
    ],
)
def test_untidy_files_give_the_same_result(load, untidy):
    assert solve(load(untidy)).steps == solve().steps


def test_a_problem_from_numpy():
    layers = [{"activation": "linear", "weights": np.array([[1, 2]]), "biases": np.float32(0.5)}]
    assert solve(Problem(inputs=np.array([0.1, 0.2]), layers=layers))["y_hat"] == 1


def test_an_unknown_example_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean mazur"):
        Problem.load("masur")


@pytest.mark.parametrize(
    ("formula", "value", "slope"),
    [
        ("x^2 × 3 − 1", 11, 12),
        ("-x**2", -4, -4),
        ("2^-x", 0.25, -math.log(2) / 4),
        ("2^x^2", 16, 64 * math.log(2)),
        ("3x² + 2(x+1)", 18, 14),
        ("f(x) = e^x", math.exp(2), math.exp(2)),
        ("LN(x) ÷ log(x)", 1, 0),
        ("|1 - x| + √(2x)", 3, 1.5),
        ("tan(pi*x/8)", 1, math.pi / 4),
        ("8/x/2", 2, -1),
        ("u = x*x; u*x", 8, 12),
        ("x", 2, 1),
        ("sqrt(relu(1 - x))", 0, 0),
        ("relu(sqrt(x - 2) - 1)", 0, 0),
    ],
)
def test_formulas_as_people_type_them(formula, value, slope):
    problem = Problem(formula=formula, at={"x": 2})
    solution, output = solve(problem), problem.written.objective
    assert (solution[output], solution[f"d{output}/dx"]) == pytest.approx((value, slope))
    assert solution.ok


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("x +", "found the end"),
        ("sinn(x)", "Did you mean sin"),
        ("xx + 1", "xx has no value. Did you mean x"),
        ("1/2x", "a/bc"),
        ("0,5*x", "with a point"),
        ("max(x)", "takes 2"),
        ("x.real", "expected an operator"),
        ("(" * 500 + "x" + ")" * 500, "limit of 60"),
        ("-" * 500 + "x", "limit of 60"),
        ("x = x + 1", "already has a value"),
        ("ln(x - 2)", r"undefined: it is ln\(0\)"),
        ("1/(x - 2)", "undefined"),
        ("exp(1000x)", "too large"),
        ("9^9^9^x", "undefined|too large"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_names_its_cause(formula, words):
    with pytest.raises(InputError, match=words):
        solve(Problem(formula=formula, at={"x": 2}))
