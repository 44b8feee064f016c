import re

import pytest
from markdown_it import MarkdownIt

from tinygrad221 import Problem, check, draw, solve
from tinygrad221.documents.notation import symbol
from tinygrad221.errors import InputError
from tinygrad221.textbook.problems import example_names


def reference(**keys):
    return Problem.load("two-two-one").with_keys(**keys)


def flat(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("w^(1)_11", "w_{11}^{(1)}"),
        ("w_{11}^{(1)}", "w_{11}^{(1)}"),
        ("w^(1)_11_new", r"w_{11}^{(1),\mathrm{new}}"),
        ("W^[2]", r"W^{\lbrack 2\rbrack }"),
        ("delta_k", r"\delta_{k}"),
        (r"\hat{y}_k", r"\hat{y}_ {k}"),
        ("x1", "x_{1}"),
        ("dE/dw5", r"\frac{\partial E}{\partial w_{5}}"),
        ("a_b_c", r"\mathrm{a\_b\_c}"),
    ],
)
def test_names_are_typeset(name, latex):
    assert symbol(name) == latex


def test_a_name_is_typeset_in_pictures():
    source = draw(reference(names={"w_x1h1": "w_{11}^{(1)}"}), view="network").source
    assert re.search(r"w<font[^>]*><sub>11</sub></font><font[^>]*><sup>\(1\)</sup>", source)


@pytest.mark.parametrize("name", example_names())
@pytest.mark.parametrize("notation", ["scalar", "matrix"])
def test_github_finds_no_emphasis_in_the_mathematics(name, notation):
    markdown = solve(name, notation=notation).render("markdown")
    assert "<em>" not in MarkdownIt().render(markdown)
    assert "operatorname" not in markdown


def test_a_pattern_names_a_layer_and_derived_names_follow():
    problem = reference(
        names={"W1": "w^(1)_{to}{from}", "W2": "u{n}", "b1": "u{n}", "eta": "alpha"}
    )
    solution = solve(problem)
    assert (solution["w^(1)_12"], solution["w^(1)_21"], solution["u2"], solution["u4"]) == (
        -0.1,
        -0.3,
        -0.5,
        0.1,
    )
    assert "change_u1 = -alpha × dL/du1" in flat(solution)
    assert solve(problem.with_values(alpha=0))["u1_new"] == 0.7
    marking = check(problem, "dL/dw_{12}^{(1)} = -0.001913")
    assert [(x.name, x.verdict) for x in marking.lines] == [("dL/dw_x2h1", "right")]


def test_a_pattern_that_gives_one_name_twice_is_refused():
    with pytest.raises(InputError, match="w_x1h1 and w_x2h1 would both be called w1"):
        reference(names={"W1": "w{to}"})


def test_the_other_sign_reads_with_no_double_negative():
    text = flat(solve(reference(delta_sign="y - y_hat")))
    assert "delta_o = (y - y_hat) × y_hat × (1 - y_hat)" in text
    assert "delta_h1 = delta_o × v_h1o × a_h1 × (1 - a_h1)" in text
    assert "change_w_x1h1 = eta × delta_h1 × x1" in text
    assert "dL/da" not in text


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("mazur", "net_h1 = 0.3775\nout_h1 = 0.593269992\nE_total = 0.298371109\nw5+ = 0.35891648"),
        ("mazur", "∂E_total/∂w1 = 0.000438568"),
        ("han-kamber", "I4 = -0.7\nO6 = 0.474\nErr6 = 0.1311\nw46_new = -0.261"),
        ("hagan", "a^2 = 0.446\ns^2 = -2.522\ns^1_1 = -0.0495"),
        ("baydin", "v5 = 11.652\nx_bar2 = 1.716"),
    ],
)
def test_examples_take_their_sources_names(name, answers):
    assert check(name, answers).score == answers.count("=")


def test_an_inputs_gradient_can_be_asked_for():
    expected = -0.019132542860741713 * 0.2 + 0.013702002171661797 * -0.3
    assert "dL/dx1" not in str(solve())
    for keys in ({"ask": ["dL/dx1"]}, {"input_gradients": True}):
        assert solve(reference(**keys))["dL/dx1"] == pytest.approx(expected)
    assert check("two-two-one", "dL/dx1 = -0.00794").ok
    assert not check("two-two-one", "dL/dx1 = -0.00894").ok


def test_a_forward_pass_takes_each_sample():
    layers = [{"activation": "relu", "weights": [[1, -1]]}]
    solution = solve(Problem(inputs=[[0, 0], [0, 1], [1, 0], [3, 1]], layers=layers))
    assert [step["y_hat"] for step in solution.steps] == [0, 0, 1, 2]
    assert str(solution).count("Forward pass") == 4
