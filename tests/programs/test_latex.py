"""The LaTeX view compiles with pdflatex, fits the page, and prints users' text as text."""

import base64
import re
import subprocess
from xml.etree import ElementTree

import pytest

from tinygrad221 import Problem, check, compare, prove, solve
from tinygrad221.marking.exercises import make_exercise
from tinygrad221.textbook.formulas.functions import FUNCTIONS
from tinygrad221.textbook.problems import example_names

WIDE = Problem(
    inputs=[[0.1 * k for k in range(12)]] * 6,
    targets=[[1] + [0] * 7] * 6,
    batch="mean",
    learning_rate=0.1,
    layers=[{"activation": "softmax", "weights": [[-0.25] * 12] * 8}],
)


@pytest.fixture
def typeset(tmp_path):
    def run(result):
        result.save(tmp_path / "page.tex")
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
        done = subprocess.run(
            latex, cwd=tmp_path, capture_output=True, errors="replace", check=False
        )
        assert done.returncode == 0, done.stdout[-1000:]
        assert "Overfull \\hbox" not in done.stdout
        return subprocess.check_output(["pdftotext", "page.pdf", "-"], cwd=tmp_path, text=True)

    return run


@pytest.mark.parametrize("problem", [*example_names(), WIDE])
def test_solutions(typeset, problem):
    assert "Autodiff agrees" in typeset(solve(problem)).replace("ﬀ", "ff")


def test_a_handout_carries_the_figure(typeset):
    assert "inputs" in typeset(solve("two-two-one")).split("A 2-2-1 network")[0]
    assert "?" in typeset(solve("baydin")).split("Forward trace")[0]


def test_markdown_carries_the_figure_but_a_notebook_does_not():
    solution = solve("two-two-one")
    (data,) = re.findall(r"!\[.*\]\(data:image/svg\+xml;base64,(.*)\)", solution.render("markdown"))
    words = "".join(ElementTree.fromstring(base64.b64decode(data)).itertext())
    assert ("= 0.7" in words, "0.555" in words) == (True, False)
    assert "![" not in solution._repr_markdown_()


def test_a_figure_too_small_to_read_is_left_out():
    chain = [f"v{k + 1} = sin(v{k})" for k in range(30)]
    assert "tikz" not in solve(Problem(formula=chain, at={"v0": 1})).render("latex")


def test_every_function(typeset):
    typed = [function for function in FUNCTIONS.values() if function.typed]
    lines = [f"f{k} = {f.name}({', '.join('abc'[: f.arity])})" for k, f in enumerate(typed)]
    lines = [line.replace("acosh(a)", "acosh(c)") for line in lines]
    total = " + ".join(f"f{k}" for k in range(len(typed)))
    problem = Problem(formula=[*lines, total], at={"a": 0.7, "b": 0.3, "c": 2})
    assert "Autodiff agrees" in typeset(solve(problem)).replace("ﬀ", "ff")


def test_other_results(typeset):
    assert "agree" in typeset(compare())
    assert "Proved" in typeset(prove())
    assert "slip" in typeset(check("two-two-one", "z_h1 = 0.3"))
    assert "Exercise 1-1" in typeset(make_exercise(1))


def test_users_text_stays_text(typeset):
    title = r"100% \input{x} $a_1$ & #2 ~ ^ [é] δ₁ 中"
    names = {"x": r"\end{x}%", "y": "w^(1)_a b", "v1": "θ₁'"}
    text = typeset(
        solve(Problem(title=title, formula="exp(x)*α", at={"x": 1, "α": 2}, names=names))
    )
    assert r"100% \input{x} $a_1$ & #2 ~ ^ [é]" in text


@pytest.mark.parametrize("problem", [*example_names(), WIDE])
def test_matrix_notation(typeset, problem):
    assert "Autodiff agrees" in typeset(solve(problem, notation="matrix")).replace("ﬀ", "ff")


def test_a_2_4_3_2_fits_on_two_pages(typeset):
    layers = [
        {"activation": "tanh", "weights": [[-0.25] * a] * b, "biases": [-0.15] * b}
        for a, b in [(2, 4), (4, 3), (3, 2)]
    ]
    problem = Problem(inputs=[0.5, -1], targets=[1, 0], learning_rate=0.5, layers=layers)
    assert typeset(solve(problem, notation="matrix")).count("\f") == 2
